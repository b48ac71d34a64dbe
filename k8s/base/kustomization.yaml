# Earful's own services. Kafka, Redis, PostgreSQL and the Secret `earful` are yours to provide: see docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - adapter.yaml
  - featurizer.yaml
  - scorer.yaml
  - recommender.yaml
  - archiver.yaml
  - trainer.yaml
  - console.yaml
  - migrate.yaml
  - network-policies.yaml

patches:
  - {path: every-pod.yaml, target: {kind: Deployment}}
  - {path: every-pod.yaml, target: {kind: Job}}
  - {path: every-service.yaml, target: {kind: Deployment}}

labels:
  - pairs: {app.kubernetes.io/name: earful}
    includeSelectors: false
    includeTemplates: true

images:
  - {name: earful, newTag: 0.1.0}

configMapGenerator:
  - name: earful-settings
    literals:
      - EARFUL_KAFKA=kafka:9092
      - EARFUL_PARTITIONS=6
      - EARFUL_MIGRATE=false
      - EARFUL_ORGANISATIONS=/etc/earful/organisations.toml
  # Its name stays the same, so that an edit reaches running pods and restarts none.
  - name: earful-organisations
    files: [organisations.toml]
    options: {disableNameSuffixHash: true}
