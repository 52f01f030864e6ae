# What all the deployments share.
- {op: add, path: /spec/template/spec/automountServiceAccountToken, value: false}
- {op: add, path: /spec/template/spec/enableServiceLinks, value: false}
- op: add
  path: /spec/template/spec/securityContext
  value: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
- op: add
  path: /spec/template/spec/containers/0/securityContext
  value: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
- op: add
  path: /spec/template/spec/containers/0/envFrom
  value: [{configMapRef: {name: pss}}, {secretRef: {name: pss}}]
