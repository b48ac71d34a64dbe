# Services that need the new schema wait for it, so the order in which these are applied does not matter.
apiVersion: batch/v1
kind: Job
metadata: {name: earful-migrate}
spec:
  backoffLimit: 6
  # A Job cannot be changed, so it makes way for the next release's.
  ttlSecondsAfterFinished: 300
  template:
    metadata: {labels: {app.kubernetes.io/component: migrate}}
    spec:
      restartPolicy: Never
      containers:
        - name: earful
          args: [migrate]
          env:
            - {name: EARFUL_DATABASE, valueFrom: {secretKeyRef: {name: earful, key: EARFUL_DATABASE}}}
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 512Mi}}
