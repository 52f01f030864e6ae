apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [worker.yaml, scaling.yaml, watch.yaml, deliver.yaml, review.yaml]
images:
  - {name: pss, newName: pss, newTag: latest}  # Name the image that you pushed.
# Any PSS_* setting goes here, and PSS_TOKEN and passwords in a secret named pss.
configMapGenerator:
  - name: pss
    literals:
      # KEDA runs in a namespace of its own, so it needs the broker's full name.
      - PSS_BROKER=kafka.default.svc.cluster.local:9092
      - PSS_METRICS_HOST=0.0.0.0
      - PSS_TO=/out
patches:
  - {path: hardening.yaml, target: {kind: Deployment}}
