# The certificate authority that Kafka's, Redis's and PostgreSQL's certificates are checked against.
apiVersion: apps/v1
kind: Deployment
metadata: {name: every-pod}
spec:
  template:
    spec:
      containers:
        - name: earful
          volumeMounts: [{name: authority, mountPath: /etc/earful-tls, readOnly: true}]
      volumes: [{name: authority, secret: {secretName: earful-authority}}]
