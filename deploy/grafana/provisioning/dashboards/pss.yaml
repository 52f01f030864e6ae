apiVersion: 1
providers:
  - {name: pss, type: file, options: {path: /etc/grafana/dashboards}}
