# Merged into every Deployment and into the migration Job.
apiVersion: apps/v1
kind: Deployment
metadata: {name: every-pod}
spec:
  template:
    spec:
      automountServiceAccountToken: false
      # Kubernetes would set EARFUL_<NAME>_PORT for each Service named earful-<name>, and could overwrite a setting.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: earful
          image: earful
          envFrom: [{configMapRef: {name: earful-settings}}]
          env:
            # Numerical libraries would start a thread for each of the node's cores.
            - {name: OMP_NUM_THREADS, valueFrom: {resourceFieldRef: {resource: requests.cpu}}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: state, mountPath: /var/lib/earful}
            - {name: organisations, mountPath: /etc/earful, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: state, emptyDir: {}}
        - {name: organisations, configMap: {name: earful-organisations}}
