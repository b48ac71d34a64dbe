global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # Compose gives a service's name one address for each replica. The rules and the dashboard need `job` to be that name.
  - job_name: earful
    dns_sd_configs:
      - {names: [adapter, featurizer, scorer, archiver, trainer, recommender, console], type: A, port: 9400}
    relabel_configs:
      - {source_labels: [__meta_dns_name], regex: (.+), target_label: job}
