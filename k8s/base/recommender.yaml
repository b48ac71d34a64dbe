apiVersion: apps/v1
kind: Deployment
metadata: {name: earful-recommender}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: earful, app.kubernetes.io/component: recommender}}
  template:
    metadata: {labels: {app.kubernetes.io/component: recommender}}
    spec:
      containers:
        - name: earful
          args: [serve, recommender]
          env:
            - {name: EARFUL_KEY, valueFrom: {secretKeyRef: {name: earful, key: EARFUL_KEY}}}
            - {name: EARFUL_REDIS, valueFrom: {secretKeyRef: {name: earful, key: EARFUL_REDIS}}}
            - {name: EARFUL_TOKEN, valueFrom: {secretKeyRef: {name: earful, key: EARFUL_TOKEN}}}
            - {name: EARFUL_TOKEN_SECRET, valueFrom: {secretKeyRef: {name: earful, key: EARFUL_TOKEN_SECRET}}}
          resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 3Gi}}
          ports: [{name: http, containerPort: 8080}]
          # It goes on answering until the Service has stopped sending requests.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
---
apiVersion: v1
kind: Service
metadata: {name: earful-recommender}
spec:
  selector: {app.kubernetes.io/name: earful, app.kubernetes.io/component: recommender}
  ports: [{name: http, port: 80, targetPort: http}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: earful-recommender}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: {matchLabels: {app.kubernetes.io/name: earful, app.kubernetes.io/component: recommender}}
