# Reach it with kubectl port-forward, or through an ingress whose name is in PSS_ALLOW_HOST.
apiVersion: apps/v1
kind: Deployment
metadata: {name: pss-review}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app: pss-review}}
  template:
    metadata:
      labels: {app: pss-review}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9467"}
    spec:
      containers:
        - name: pss
          image: pss
          args: [review, --host, 0.0.0.0, --port, "8470", --metrics-port, "9467"]
          resources: {requests: {cpu: 250m, memory: 512Mi}}
          readinessProbe: {tcpSocket: {port: 8470}}
          livenessProbe: {tcpSocket: {port: 8470}, initialDelaySeconds: 30}
          volumeMounts: [{name: data, mountPath: /data}]
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: pss-review}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: pss-review}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 50Gi}}}
---
apiVersion: v1
kind: Service
metadata: {name: pss-review}
spec: {selector: {app: pss-review}, ports: [{port: 8470}]}
