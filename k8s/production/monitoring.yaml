apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {name: earful}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: earful}}
  # The rules and the dashboard need `job` to be the service's name.
  jobLabel: app.kubernetes.io/component
  podMetricsEndpoints: [{port: metrics, interval: 15s}]
