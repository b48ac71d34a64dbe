# Earful's pods may do only what is listed here. Where your servers are is not known, so egress is limited by port.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: earful}
spec:
  podSelector: {matchLabels: {app.kubernetes.io/name: earful}}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{namespaceSelector: {matchLabels: {earful/monitoring: "true"}}}]
      ports: [{port: 9400}]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: earful-http}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: earful}
    matchExpressions:
      - key: app.kubernetes.io/component
        operator: In
        values: [adapter, recommender, console]
  policyTypes: [Ingress]
  ingress:
    - from: [{namespaceSelector: {matchLabels: {earful/client: "true"}}}]
      ports: [{port: 8080}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: earful-kafka}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: earful}
    matchExpressions:
      - key: app.kubernetes.io/component
        operator: In
        values: [adapter, featurizer, scorer, recommender, archiver, trainer, console]
  policyTypes: [Egress]
  egress: [{ports: [{port: 9092}, {port: 9093}]}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: earful-redis}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: earful}
    matchExpressions:
      - key: app.kubernetes.io/component
        operator: In
        values: [scorer, recommender, trainer, console]
  policyTypes: [Egress]
  egress: [{ports: [{port: 6379}]}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: earful-postgresql}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: earful}
    matchExpressions:
      - key: app.kubernetes.io/component
        operator: In
        values: [archiver, trainer, console, migrate]
  policyTypes: [Egress]
  egress: [{ports: [{port: 5432}]}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: earful-imap}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: earful}
    matchExpressions:
      - key: app.kubernetes.io/component
        operator: In
        values: [adapter]
  policyTypes: [Egress]
  egress: [{ports: [{port: 993}]}]
