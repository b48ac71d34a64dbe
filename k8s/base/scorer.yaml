apiVersion: apps/v1
kind: Deployment
metadata: {name: earful-scorer}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: earful, app.kubernetes.io/component: scorer}}
  template:
    metadata: {labels: {app.kubernetes.io/component: scorer}}
    spec:
      containers:
        - name: earful
          args: [serve, scorer]
          env:
            - {name: EARFUL_KEY, valueFrom: {secretKeyRef: {name: earful, key: EARFUL_KEY}}}
            - {name: EARFUL_REDIS, valueFrom: {secretKeyRef: {name: earful, key: EARFUL_REDIS}}}
          resources: {requests: {cpu: "1", memory: 1Gi}, limits: {memory: 2Gi}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: earful-scorer}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: {matchLabels: {app.kubernetes.io/name: earful, app.kubernetes.io/component: scorer}}
