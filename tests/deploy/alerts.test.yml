# For `promtool test rules`. Samples are a minute apart.
rule_files: [../../deploy/prometheus/alerts.yml]

tests:
  - name: the scorer and the trainer go away, while the others stay
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="adapter"}', values: 1x30}
      - {series: 'process_start_time_seconds{job="featurizer"}', values: 1x30}
      - {series: 'process_start_time_seconds{job="archiver"}', values: 1x30}
      - {series: 'process_start_time_seconds{job="recommender"}', values: 1x30}
      - {series: 'process_start_time_seconds{job="console"}', values: 1x30}
      - {series: 'process_start_time_seconds{job="scorer"}', values: 1x4 stale}
      - {series: 'process_start_time_seconds{job="trainer"}', values: 1x4 stale}
    alert_rule_test:
      - {alertname: EarfulRoutingDown, eval_time: 6m, exp_alerts: []}
      - alertname: EarfulRoutingDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, job: scorer}
            exp_annotations: {summary: "No scorer is running."}
      - {alertname: EarfulServiceDown, eval_time: 8m, exp_alerts: []}
      - alertname: EarfulServiceDown
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: trainer}
            exp_annotations: {summary: "No trainer is running."}

  - name: the archiver crashes again and again, and the scorer restarts once
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="archiver"}', values: 1 1 2 2 3 3 4 4}
      - {series: 'process_start_time_seconds{job="scorer"}', values: 1 1 2x5}
    alert_rule_test:
      - {alertname: EarfulRestarting, eval_time: 4m, exp_alerts: []}
      - alertname: EarfulRestarting
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, job: archiver}
            exp_annotations: {summary: "The archiver keeps restarting."}

  - name: the archiver is stuck through restarts, the featurizer is idle, the scorer is busy and the recommender is slow
    interval: 1m
    input_series:
      - {series: 'earful_consumer_lag_records{service="archiver"}', values: 9 9 9 0 9 9 9 0 9x20}
      - {series: 'earful_records_total{service="archiver"}', values: 0x30}
      - {series: 'earful_consumer_lag_records{service="featurizer"}', values: 0x30}
      - {series: 'earful_records_total{service="featurizer"}', values: 5x30}
      - {series: 'earful_consumer_lag_records{service="scorer"}', values: 5000x30}
      - {series: 'earful_records_total{service="scorer"}', values: 0+6000x30}
      - {series: 'earful_consumer_lag_records{service="recommender"}', values: 5000x30}
      - {series: 'earful_records_total{service="recommender"}', values: 0+60x30}
    alert_rule_test:
      - {alertname: EarfulStalled, eval_time: 3m, exp_alerts: []}
      - alertname: EarfulStalled
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, service: archiver}
            exp_annotations: {summary: "The archiver has a backlog and makes no progress."}
      - {alertname: EarfulFallingBehind, eval_time: 10m, exp_alerts: []}
      - alertname: EarfulFallingBehind
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, service: recommender}
            exp_annotations: {summary: "The recommender has over ten minutes' work waiting."}

  - name: routing is quick for twenty minutes, then slow
    interval: 1m
    input_series:
      - {series: 'earful_pipeline_seconds_bucket{le="10.0"}', values: 0+10x19 200x20}
      - {series: 'earful_pipeline_seconds_bucket{le="60.0"}', values: 0+10x40}
      - {series: 'earful_pipeline_seconds_bucket{le="+Inf"}', values: 0+10x40}
    alert_rule_test:
      - {alertname: EarfulSlowRouting, eval_time: 20m, exp_alerts: []}
      - alertname: EarfulSlowRouting
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Comments wait over ten seconds for a decision."}

  - name: the database stays away, and Kafka has only a blip
    interval: 1m
    input_series:
      - {series: 'earful_retries_total{service="archiver"}', values: 0+6x20}
      - {series: 'earful_retries_total{service="scorer"}', values: 0 3x20}
    alert_rule_test:
      - {alertname: EarfulRetrying, eval_time: 5m, exp_alerts: []}
      - alertname: EarfulRetrying
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, service: archiver}
            exp_annotations: {summary: "The archiver cannot reach something that it needs."}

  - name: one record cannot be read
    interval: 1m
    input_series:
      - {series: 'earful_dead_letters_total{service="featurizer"}', values: 0x4 1x60}
    alert_rule_test:
      - alertname: EarfulDeadLetters
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, service: featurizer}
            exp_annotations: {summary: "The featurizer has set records aside."}
      - {alertname: EarfulDeadLetters, eval_time: 45m, exp_alerts: []}

  - name: the adapter fails, and the console only refuses wrong tokens
    interval: 1m
    input_series:
      - {series: 'earful_http_request_seconds_count{service="adapter", code="202"}', values: 0+90x20}
      - {series: 'earful_http_request_seconds_count{service="adapter", code="503"}', values: 0+10x20}
      - {series: 'earful_http_request_seconds_count{service="console", code="401"}', values: 0+50x20}
    alert_rule_test:
      - {alertname: EarfulHttpErrors, eval_time: 3m, exp_alerts: []}
      - alertname: EarfulHttpErrors
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, service: adapter}
            exp_annotations: {summary: "The adapter fails over 5% of requests."}

  - name: one scorer loses Redis, and then lacks a model
    interval: 1m
    input_series:
      - {series: 'earful_registry_up{service="scorer", instance="a"}', values: 1x30}
      - {series: 'earful_registry_up{service="scorer", instance="b"}', values: 1 0x30}
      - {series: 'earful_comments_without_model_total', values: 0x9 0+5x20}
      - {series: 'earful_model_swaps_total{job="scorer", outcome="failed"}', values: 0x9 0+2x20}
      - {series: 'earful_model_swaps_total{job="recommender", outcome="loaded"}', values: 0+2x30}
    alert_rule_test:
      - {alertname: EarfulRegistryDown, eval_time: 3m, exp_alerts: []}
      - alertname: EarfulRegistryDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, service: scorer}
            exp_annotations: {summary: "The scorer cannot reach Redis."}
      - {alertname: EarfulCommentsWithoutModel, eval_time: 8m, exp_alerts: []}
      - alertname: EarfulCommentsWithoutModel
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Comments go to review because their model cannot be had."}
      - {alertname: EarfulModelNotLoading, eval_time: 15m, exp_alerts: []}
      - alertname: EarfulModelNotLoading
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, job: scorer}
            exp_annotations: {summary: "The scorer cannot load a model."}

  - name: training fails once and later again, while the gate refuses many challengers
    interval: 1m
    input_series:
      - {series: 'earful_trainings_total{outcome="failed"}', values: 0x9 1x49 2x20}
      - {series: 'earful_trainings_total{outcome="refused"}', values: 0+1x80}
    alert_rule_test:
      - {alertname: EarfulTrainingFailing, eval_time: 50m, exp_alerts: []}
      - alertname: EarfulTrainingFailing
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Training jobs keep failing."}

  - name: the airline's comments mostly go to review, the bank's seldom do, and the clinic has too few to tell
    interval: 1m
    input_series:
      - {series: 'earful_routed_comments_total{org="airline", route="review"}', values: 0+6x90}
      - {series: 'earful_routed_comments_total{org="airline", route="baggage"}', values: 0+4x90}
      - {series: 'earful_routed_comments_total{org="bank", route="review"}', values: 0+1x90}
      - {series: 'earful_routed_comments_total{org="bank", route="cards"}', values: 0+9x90}
      - {series: 'earful_routed_comments_total{org="clinic", route="review"}', values: 0+1x90}
    alert_rule_test:
      - {alertname: EarfulReviewShareHigh, eval_time: 20m, exp_alerts: []}
      - alertname: EarfulReviewShareHigh
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: info, org: airline}
            exp_annotations: {summary: "Over half of airline's comments go to review."}

  - name: people correct most departments and confirm most complaints
    interval: 1m
    input_series:
      - {series: 'earful_checked_decisions_total{org="airline", head="department", outcome="corrected"}', values: 0+3x90}
      - {series: 'earful_checked_decisions_total{org="airline", head="department", outcome="confirmed"}', values: 0+1x90}
      - {series: 'earful_checked_decisions_total{org="airline", head="complaint", outcome="corrected"}', values: 0+1x90}
      - {series: 'earful_checked_decisions_total{org="airline", head="complaint", outcome="confirmed"}', values: 0+3x90}
    alert_rule_test:
      - {alertname: EarfulOftenCorrected, eval_time: 10m, exp_alerts: []}
      - alertname: EarfulOftenCorrected
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: info, org: airline, head: department}
            exp_annotations: {summary: "Over half of airline's checked department decisions were corrected."}

  - name: the airline's words change, the bank's do not, and the global model's always differ
    interval: 1m
    input_series:
      - {series: 'earful_word_drift_ratio{org="airline"}', values: 0.2x70}
      - {series: 'earful_word_drift_ratio{org="bank"}', values: 0.02x70}
      - {series: 'earful_word_drift_ratio{org="global"}', values: 0.2x70}
    alert_rule_test:
      - {alertname: EarfulDrift, eval_time: 30m, exp_alerts: []}
      - alertname: EarfulDrift
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: info, org: airline}
            exp_annotations: {summary: "airline's comments no longer look like those that its model learnt from."}

  - name: the clinic's scores move
    interval: 1m
    input_series:
      - {series: 'earful_score_drift_ratio{org="clinic"}', values: 0.4x70}
      - {series: 'earful_score_drift_ratio{org="bank"}', values: 0.1x70}
    alert_rule_test:
      - alertname: EarfulDrift
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: info, org: clinic}
            exp_annotations: {summary: "clinic's comments no longer look like those that its model learnt from."}
