apiVersion: apps/v1
kind: Deployment
metadata: {name: earful-adapter}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: earful, app.kubernetes.io/component: adapter}}
  template:
    metadata: {labels: {app.kubernetes.io/component: adapter}}
    spec:
      containers:
        - name: earful
          args: [serve, adapter]
          env:
            - {name: EARFUL_TOKEN, valueFrom: {secretKeyRef: {name: earful, key: EARFUL_TOKEN}}}
            - {name: EARFUL_TOKEN_SECRET, valueFrom: {secretKeyRef: {name: earful, key: EARFUL_TOKEN_SECRET}}}
          resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 1Gi}}
          ports: [{name: http, containerPort: 8080}]
          # It goes on answering until the Service has stopped sending requests.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
---
apiVersion: v1
kind: Service
metadata: {name: earful-adapter}
spec:
  selector: {app.kubernetes.io/name: earful, app.kubernetes.io/component: adapter}
  ports: [{name: http, port: 80, targetPort: http}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: earful-adapter}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: {matchLabels: {app.kubernetes.io/name: earful, app.kubernetes.io/component: adapter}}
