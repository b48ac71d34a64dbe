# Merged into every Deployment.
apiVersion: apps/v1
kind: Deployment
metadata: {name: every-service}
spec:
  revisionHistoryLimit: 5
  minReadySeconds: 10
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    spec:
      terminationGracePeriodSeconds: 45
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/name: earful}}
          matchLabelKeys: [app.kubernetes.io/component]
      containers:
        - name: earful
          ports: [{name: metrics, containerPort: 9400}]
          # A processor that the image's kernels do not suit compiles its own first.
          startupProbe: {httpGet: {path: /livez, port: metrics}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {httpGet: {path: /livez, port: metrics}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 5, timeoutSeconds: 5}
