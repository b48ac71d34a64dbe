# Each service signs in to Kafka under its own name, and is shown only its own password.
apiVersion: apps/v1
kind: Deployment
metadata: {name: every-service}
spec:
  template:
    spec:
      containers:
        - name: earful
          env:
            - name: EARFUL_KAFKA_USERNAME
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['app.kubernetes.io/component']"}}
            - {name: EARFUL_KAFKA_PASSWORD_FILE, value: /etc/earful-kafka-password}
          volumeMounts:
            - {name: kafka, mountPath: /etc/earful-kafka-password, subPathExpr: $(EARFUL_KAFKA_USERNAME), readOnly: true}
      volumes: [{name: kafka, secret: {secretName: earful-kafka}}]
