apiVersion: 1
providers:
  - {name: Earful, type: file, options: {path: /etc/grafana/dashboards}}
