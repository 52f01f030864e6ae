# pss-inbox is your claim on the scanners' share.
apiVersion: apps/v1
kind: Deployment
metadata: {name: pss-watch}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app: pss-watch}}
  template:
    metadata:
      labels: {app: pss-watch}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9466"}
    spec:
      containers:
        - name: pss
          image: pss
          args: [watch, /inbox, --metrics-port, "9466"]
          resources: {requests: {cpu: 250m, memory: 512Mi}}
          readinessProbe: {httpGet: {path: /readyz, port: 9466}}
          livenessProbe: {httpGet: {path: /healthz, port: 9466}, initialDelaySeconds: 30, timeoutSeconds: 5}
          volumeMounts: [{name: inbox, mountPath: /inbox}]
      volumes:
        - {name: inbox, persistentVolumeClaim: {claimName: pss-inbox}}
