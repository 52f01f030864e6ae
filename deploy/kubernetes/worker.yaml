apiVersion: apps/v1
kind: Deployment
metadata: {name: pss-worker}
spec:
  selector: {matchLabels: {app: pss-worker}}
  template:
    metadata:
      labels: {app: pss-worker}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      containers:
        - name: pss
          image: pss
          args: [serve, --metrics-port, "9464"]
          # A worker starts one reading process for each core of its limit.
          # For a GPU, take the CUDA image and add nvidia.com/gpu: 1.
          resources:
            requests: {cpu: "4", memory: 2Gi}
            limits: {cpu: "4", memory: 6Gi}
          startupProbe: {httpGet: {path: /healthz, port: 9464}, periodSeconds: 2, failureThreshold: 60}
          readinessProbe: {httpGet: {path: /readyz, port: 9464}, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: 9464}, timeoutSeconds: 5}
