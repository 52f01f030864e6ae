# Needs KEDA 2.13 or later. A broker with TLS or SASL also needs a TriggerAuthentication.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: pss-worker}
spec:
  scaleTargetRef: {name: pss-worker}
  minReplicaCount: 1  # One must run to close idle streams.
  maxReplicaCount: 8  # The partitions of pss.pages.
  triggers:
    - type: kafka
      metadata:
        bootstrapServersFromEnv: PSS_BROKER
        consumerGroup: pss
        topic: pss.pages
        lagThreshold: "1000"
        limitToPartitionsWithLag: "true"  # A stream lies in one partition, which one worker reads.
        offsetResetPolicy: earliest
