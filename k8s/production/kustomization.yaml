# An example to copy: TLS and SCRAM to Kafka, KEDA, and the Prometheus Operator. Every example.com is to be replaced.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: earful

resources: [../base, namespace.yaml, scaling.yaml, monitoring.yaml]

images:
  - {name: earful, newName: images.example.com/earful, newTag: 0.1.0}

# The others are KEDA's to scale, but for the trainer, whose work waits safely while it restarts.
replicas:
  - {name: earful-adapter, count: 2}
  - {name: earful-console, count: 2}

configMapGenerator:
  - name: earful-settings
    behavior: merge
    literals:
      - EARFUL_KAFKA=kafka.example.com:9093
      - EARFUL_KAFKA_CA=/etc/earful-tls/ca.crt
      - EARFUL_REDIS_CA=/etc/earful-tls/ca.crt
      - EARFUL_REPLICATION=3

patches:
  - {path: authority.yaml, target: {kind: Deployment}}
  - {path: authority.yaml, target: {kind: Job}}
  - {path: kafka-user.yaml, target: {kind: Deployment}}

# KEDA follows the settings: it asks the same brokers, and adds no replica that would get no partition.
replacements:
  - source: {kind: ConfigMap, name: earful-settings, fieldPath: data.EARFUL_KAFKA}
    targets: [{select: {kind: ScaledObject}, fieldPaths: [spec.triggers.0.metadata.bootstrapServers]}]
  - source: {kind: ConfigMap, name: earful-settings, fieldPath: data.EARFUL_PARTITIONS}
    targets: [{select: {kind: ScaledObject}, fieldPaths: [spec.maxReplicaCount]}]
