apiVersion: v1
kind: Namespace
metadata:
  name: earful
  labels: {pod-security.kubernetes.io/enforce: restricted}
