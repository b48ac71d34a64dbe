# Each alert has an entry in docs/runbook.md and a test in tests/deploy/alerts.test.yml. `job` is the service's name.
groups:
  - name: earful-pipeline
    rules:
      - alert: EarfulRoutingDown
        expr: >-
          absent(process_start_time_seconds{job="adapter"})
          or absent(process_start_time_seconds{job="featurizer"})
          or absent(process_start_time_seconds{job="scorer"})
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No {{ $labels.job }} is running."}

      - alert: EarfulServiceDown
        expr: >-
          absent(process_start_time_seconds{job="archiver"})
          or absent(process_start_time_seconds{job="trainer"})
          or absent(process_start_time_seconds{job="recommender"})
          or absent(process_start_time_seconds{job="console"})
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "No {{ $labels.job }} is running."}

      - alert: EarfulRestarting
        expr: >-
          max by (job) (changes(process_start_time_seconds{job=~"adapter|featurizer|scorer|archiver|trainer|recommender|console"}[30m])) > 2
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.job }} keeps restarting."}

      # Over a window, so that it holds while the liveness probe restarts the replica.
      - alert: EarfulStalled
        expr: >-
          sum by (service) (max_over_time(earful_consumer_lag_records[5m])) > 0
          and sum by (service) (rate(earful_records_total[5m])) == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The {{ $labels.service }} has a backlog and makes no progress."}

      - alert: EarfulFallingBehind
        expr: sum by (service) (earful_consumer_lag_records) / (sum by (service) (rate(earful_records_total[5m])) > 0) > 600
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.service }} has over ten minutes' work waiting."}

      - alert: EarfulSlowRouting
        expr: histogram_quantile(0.99, sum by (le) (rate(earful_pipeline_seconds_bucket[5m]))) > 10
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Comments wait over ten seconds for a decision.}

      - alert: EarfulRetrying
        expr: sum by (service) (rate(earful_retries_total[2m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.service }} cannot reach something that it needs."}

      - alert: EarfulDeadLetters
        expr: sum by (service) (increase(earful_dead_letters_total[30m])) > 0
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.service }} has set records aside."}

      - alert: EarfulHttpErrors
        expr: >-
          sum by (service) (rate(earful_http_request_seconds_count{code=~"5.."}[5m]))
          / sum by (service) (rate(earful_http_request_seconds_count[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The {{ $labels.service }} fails over 5% of requests."}

  - name: earful-models
    rules:
      - alert: EarfulCommentsWithoutModel
        expr: sum(rate(earful_comments_without_model_total[5m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: Comments go to review because their model cannot be had.}

      - alert: EarfulRegistryDown
        expr: min by (service) (earful_registry_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.service }} cannot reach Redis."}

      - alert: EarfulModelNotLoading
        expr: sum by (job) (rate(earful_model_swaps_total{outcome="failed"}[2m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.job }} cannot load a model."}

      - alert: EarfulTrainingFailing
        expr: sum(increase(earful_trainings_total{outcome="failed"}[3h])) >= 2
        labels: {severity: warning}
        annotations: {summary: Training jobs keep failing.}

      - alert: EarfulReviewShareHigh
        expr: >-
          sum by (org) (increase(earful_routed_comments_total{route="review"}[1h]))
          / (sum by (org) (increase(earful_routed_comments_total[1h])) >= 100) > 0.5
        for: 30m
        labels: {severity: info}
        annotations: {summary: "Over half of {{ $labels.org }}'s comments go to review."}

      - alert: EarfulOftenCorrected
        expr: >-
          sum by (org, head) (increase(earful_checked_decisions_total{outcome="corrected", head!="topics"}[1d]))
          / (sum by (org, head) (increase(earful_checked_decisions_total[1d])) >= 50) > 0.5
        for: 30m
        labels: {severity: info}
        annotations: {summary: "Over half of {{ $labels.org }}'s checked {{ $labels.head }} decisions were corrected."}

      # The global model is trained on nobody's comments, so everybody's differ from its training.
      - alert: EarfulDrift
        expr: >-
          max by (org) (earful_word_drift_ratio{org!="global"}) > 0.1
          or max by (org) (earful_score_drift_ratio{org!="global"}) > 0.3
        for: 1h
        labels: {severity: info}
        annotations: {summary: "{{ $labels.org }}'s comments no longer look like those that its model learnt from."}
