apiVersion: apps/v1
kind: Deployment
metadata: {name: earful-archiver}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: earful, app.kubernetes.io/component: archiver}}
  template:
    metadata: {labels: {app.kubernetes.io/component: archiver}}
    spec:
      containers:
        - name: earful
          args: [serve, archiver]
          env:
            - {name: EARFUL_KEY, valueFrom: {secretKeyRef: {name: earful, key: EARFUL_KEY}}}
            - {name: EARFUL_DATABASE, valueFrom: {secretKeyRef: {name: earful, key: EARFUL_DATABASE}}}
          resources: {requests: {cpu: 500m, memory: 512Mi}, limits: {memory: 1536Mi}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: earful-archiver}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: {matchLabels: {app.kubernetes.io/name: earful, app.kubernetes.io/component: archiver}}
