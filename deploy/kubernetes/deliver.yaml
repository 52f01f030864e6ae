# pss-out is your claim on the folder for the PDFs. Remove it if PSS_TO is a URL.
apiVersion: apps/v1
kind: Deployment
metadata: {name: pss-deliver}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app: pss-deliver}}
  template:
    metadata:
      labels: {app: pss-deliver}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9465"}
    spec:
      containers:
        - name: pss
          image: pss
          args: [deliver, --metrics-port, "9465"]
          resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {cpu: "2"}}
          readinessProbe: {httpGet: {path: /readyz, port: 9465}}
          livenessProbe: {httpGet: {path: /healthz, port: 9465}, initialDelaySeconds: 30, timeoutSeconds: 5}
          volumeMounts: [{name: data, mountPath: /data}, {name: out, mountPath: /out}]
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: pss-deliver}}
        - {name: out, persistentVolumeClaim: {claimName: pss-out}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: pss-deliver}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 50Gi}}}
