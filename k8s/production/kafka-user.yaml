apiVersion: apps/v1
kind: Deployment
metadata: {name: every-service}
spec:
  template:
    spec:
      containers:
        - name: earful
          env:
            - {name: EARFUL_KAFKA_USERNAME, valueFrom: {secretKeyRef: {name: earful, key: EARFUL_KAFKA_USERNAME}}}
            - {name: EARFUL_KAFKA_PASSWORD, valueFrom: {secretKeyRef: {name: earful, key: EARFUL_KAFKA_PASSWORD}}}
