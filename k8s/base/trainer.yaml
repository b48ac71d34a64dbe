apiVersion: apps/v1
kind: Deployment
metadata: {name: earful-trainer}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: earful, app.kubernetes.io/component: trainer}}
  template:
    metadata: {labels: {app.kubernetes.io/component: trainer}}
    spec:
      containers:
        - name: earful
          args: [serve, trainer]
          env:
            - {name: EARFUL_KEY, valueFrom: {secretKeyRef: {name: earful, key: EARFUL_KEY}}}
            - {name: EARFUL_REDIS, valueFrom: {secretKeyRef: {name: earful, key: EARFUL_REDIS}}}
            - {name: EARFUL_DATABASE, valueFrom: {secretKeyRef: {name: earful, key: EARFUL_DATABASE}}}
          # Room for both of its training processes at their limits, EARFUL_TRAINING_MEGABYTES and 1024.
          resources: {requests: {cpu: "2", memory: 2Gi}, limits: {memory: 6Gi}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: earful-trainer}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: {matchLabels: {app.kubernetes.io/name: earful, app.kubernetes.io/component: trainer}}
