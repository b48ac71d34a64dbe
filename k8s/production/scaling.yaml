# bootstrapServers and maxReplicaCount are filled in from the settings: see `replacements` in kustomization.yaml.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: earful-kafka}
spec:
  secretTargetRef:
    - {parameter: username, name: earful-keda, key: username}
    - {parameter: password, name: earful-keda, key: password}
    - {parameter: ca, name: earful-authority, key: ca.crt}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: earful-featurizer}
spec:
  scaleTargetRef: {name: earful-featurizer}
  minReplicaCount: 2
  maxReplicaCount: 0
  triggers:
    - type: kafka
      authenticationRef: {name: earful-kafka}
      metadata:
        bootstrapServers: ""
        consumerGroup: earful.featurizer
        topic: earful.comments
        lagThreshold: "50000"
        offsetResetPolicy: earliest
        sasl: scram_sha512
        tls: enable
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: earful-scorer}
spec:
  scaleTargetRef: {name: earful-scorer}
  minReplicaCount: 2
  maxReplicaCount: 0
  triggers:
    - type: kafka
      authenticationRef: {name: earful-kafka}
      metadata:
        bootstrapServers: ""
        consumerGroup: earful.scorer
        topic: earful.signatures
        # A record here holds a whole batch of comments.
        lagThreshold: "200"
        offsetResetPolicy: earliest
        sasl: scram_sha512
        tls: enable
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: earful-archiver}
spec:
  scaleTargetRef: {name: earful-archiver}
  minReplicaCount: 1
  maxReplicaCount: 0
  triggers:
    - type: kafka
      authenticationRef: {name: earful-kafka}
      metadata:
        bootstrapServers: ""
        consumerGroup: earful.archiver
        # With no topic named, the lag is that of every topic that the group reads.
        lagThreshold: "50000"
        offsetResetPolicy: earliest
        sasl: scram_sha512
        tls: enable
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: earful-recommender}
spec:
  scaleTargetRef: {name: earful-recommender}
  minReplicaCount: 2
  maxReplicaCount: 0
  triggers:
    - type: kafka
      authenticationRef: {name: earful-kafka}
      metadata:
        bootstrapServers: ""
        consumerGroup: earful.recommender
        lagThreshold: "5000"
        offsetResetPolicy: earliest
        sasl: scram_sha512
        tls: enable
