apiVersion: apps/v1
kind: Deployment
metadata: {name: earful-featurizer}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: earful, app.kubernetes.io/component: featurizer}}
  template:
    metadata: {labels: {app.kubernetes.io/component: featurizer}}
    spec:
      containers:
        - name: earful
          args: [serve, featurizer]
          resources: {requests: {cpu: "1", memory: 512Mi}, limits: {memory: 1Gi}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: earful-featurizer}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: {matchLabels: {app.kubernetes.io/name: earful, app.kubernetes.io/component: featurizer}}
