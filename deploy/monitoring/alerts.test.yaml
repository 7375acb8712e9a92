# Each alert fires in one test, and stays quiet in a near miss.
rule_files: [alerts.yaml]

tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="icefront",instance="a"}', values: 0x30 }
    alert_rule_test:
      - alertname: IcefrontDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No replica answers scrapes.
  - interval: 1m
    input_series:
      - { series: 'up{job="icefront",instance="a"}', values: 0x30 }
      - { series: 'up{job="icefront",instance="b"}', values: 1x30 }
    alert_rule_test:
      - alertname: IcefrontDown
        eval_time: 20m
        exp_alerts: []

  - interval: 1m
    input_series:
      - { series: 'up{job="icefront",instance="a"}', values: 0x30 }
    alert_rule_test:
      - alertname: IcefrontReplicaDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, job: icefront, instance: a }
            exp_annotations:
              summary: A replica does not answer scrapes. Read its log.
  - interval: 1m
    input_series:
      - { series: 'up{job="icefront",instance="a"}', values: 1x15 0x15 }
    alert_rule_test:
      - alertname: IcefrontReplicaDown
        eval_time: 20m
        exp_alerts: []

  - interval: 1m
    input_series:
      - { series: 'icefront_index_staleness_seconds{job="icefront",instance="a"}', values: 0+60x30 }
    alert_rule_test:
      - alertname: IcefrontIndexStale
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, job: icefront, instance: a }
            exp_annotations:
              summary: The Index is silent. Changes fail, and reads stop at index.max_staleness.
  - interval: 1m
    input_series:
      - { series: 'icefront_index_staleness_seconds{job="icefront",instance="a"}', values: 0.25x30 }
    alert_rule_test:
      - alertname: IcefrontIndexStale
        eval_time: 20m
        exp_alerts: []

  - interval: 1m
    input_series:
      - { series: 'icefront_index_errors_total{job="icefront",instance="a"}', values: 0+2x30 }
    alert_rule_test:
      - alertname: IcefrontIndexErrors
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, job: icefront }
            exp_annotations:
              summary: Index queries keep failing or timing out.
  - interval: 1m
    input_series:
      - { series: 'icefront_index_errors_total{job="icefront",instance="a"}', values: 0x16 1x14 }
    alert_rule_test:
      - alertname: IcefrontIndexErrors
        eval_time: 20m
        exp_alerts: []

  - interval: 1m
    input_series:
      - { series: 'icefront_requests_total{job="icefront",instance="a",route="load_table",status="503"}', values: 0+10x30 }
      - { series: 'icefront_requests_total{job="icefront",instance="a",route="load_table",status="200"}', values: 0+90x30 }
      - { series: 'icefront_requests_total{job="icefront",instance="a",route="health",status="200"}', values: 0+900x30 }
    alert_rule_test:
      - alertname: IcefrontServerErrors
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, job: icefront }
            exp_annotations:
              summary: Over 5% of requests get a 5xx answer.
  - interval: 1m
    input_series:
      - { series: 'icefront_requests_total{job="icefront",instance="a",route="load_table",status="503"}', values: 0+1x30 }
      - { series: 'icefront_requests_total{job="icefront",instance="a",route="load_table",status="200"}', values: 0+99x30 }
      - { series: 'icefront_requests_total{job="icefront",instance="a",route="ready",status="503"}', values: 0+30x30 }
    alert_rule_test:
      - alertname: IcefrontServerErrors
        eval_time: 20m
        exp_alerts: []

  - interval: 1m
    input_series:
      - { series: 'icefront_requests_total{job="icefront",instance="a",route="load_table",status="429"}', values: 0+5x30 }
    alert_rule_test:
      - alertname: IcefrontSheddingLoad
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, job: icefront }
            exp_annotations:
              summary: Requests keep getting 429. Add replicas or raise the limits.
  - interval: 1m
    input_series:
      - { series: 'icefront_requests_total{job="icefront",instance="a",route="get_token",status="429"}', values: 0+5x30 }
    alert_rule_test:
      - alertname: IcefrontSheddingLoad
        eval_time: 20m
        exp_alerts: []

  - interval: 1m
    input_series:
      - { series: 'icefront_upstream_failures_total{job="icefront",instance="a",kind="never_sent"}', values: 0+3x30 }
    alert_rule_test:
      - alertname: IcefrontUpstreamFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, job: icefront }
            exp_annotations:
              summary: Upstream requests keep getting no usable answer.
  - interval: 1m
    input_series:
      - { series: 'icefront_upstream_failures_total{job="icefront",instance="a",kind="maybe_sent"}', values: 0x16 3x14 }
    alert_rule_test:
      - alertname: IcefrontUpstreamFailing
        eval_time: 20m
        exp_alerts: []

  - interval: 1m
    input_series:
      - { series: 'icefront_ledger_open{job="icefront",instance="a"}', values: 1x30 }
    alert_rule_test:
      - alertname: IcefrontCommitsUnsettled
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, job: icefront }
            exp_annotations:
              summary: Some commits still have no known outcome. Look in the ledger, and keep their files.
  - interval: 1m
    input_series:
      - { series: 'icefront_ledger_open{job="icefront",instance="a"}', values: 0x15 1x15 }
    alert_rule_test:
      - alertname: IcefrontCommitsUnsettled
        eval_time: 20m
        exp_alerts: []

  - interval: 1m
    input_series:
      - { series: 'icefront_commits_total{job="icefront",instance="a",status="unverifiable"}', values: 0x10 1x20 }
    alert_rule_test:
      - alertname: IcefrontCommitUnverifiable
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, job: icefront }
            exp_annotations:
              summary: Whether a commit landed can no longer be told. Compare its ledger entry with the table.
  - interval: 1m
    input_series:
      - { series: 'icefront_commits_total{job="icefront",instance="a",status="unverifiable"}', values: 1x30 }
      - { series: 'icefront_commits_total{job="icefront",instance="a",status="committed"}', values: 0+9x30 }
    alert_rule_test:
      - alertname: IcefrontCommitUnverifiable
        eval_time: 20m
        exp_alerts: []

  - interval: 1m
    input_series:
      - { series: 'icefront_datasets_overdue{job="icefront",instance="a"}', values: 2x30 }
    alert_rule_test:
      - alertname: IcefrontDatasetsOverdue
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, job: icefront }
            exp_annotations:
              summary: The reconciler cannot finish some creates or drops. The log has the cause.
  - interval: 1m
    input_series:
      - { series: 'icefront_datasets_overdue{job="icefront",instance="a"}', values: 0x15 2x15 }
    alert_rule_test:
      - alertname: IcefrontDatasetsOverdue
        eval_time: 20m
        exp_alerts: []

  - interval: 1m
    input_series:
      - { series: 'icefront_access_events_lost_total{job="icefront",instance="a"}', values: 0x10 4x20 }
    alert_rule_test:
      - alertname: IcefrontAccessEventsLost
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, job: icefront }
            exp_annotations:
              summary: Some access decisions are missing from the Index. Keep the log, which has them.
  - interval: 1m
    input_series:
      - { series: 'icefront_access_events_lost_total{job="icefront",instance="a"}', values: 4x30 }
    alert_rule_test:
      - alertname: IcefrontAccessEventsLost
        eval_time: 20m
        exp_alerts: []

  - interval: 1m
    input_series:
      - { series: 'icefront_webhook_lag_seconds{job="icefront",instance="a"}', values: 3000+60x30 }
    alert_rule_test:
      - alertname: IcefrontWebhookBehind
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, job: icefront }
            exp_annotations:
              summary: A webhook is over an hour behind. `icefront webhook list` has its last error.
      - alertname: IcefrontWebhookBehind
        eval_time: 5m
        exp_alerts: []

  - interval: 1m
    input_series:
      - { series: 'icefront_journal_lag_seconds{job="icefront",instance="a"}', values: 0+60x30 }
    alert_rule_test:
      - alertname: IcefrontJournalBehind
        eval_time: 5m
        exp_alerts: []
      - alertname: IcefrontJournalBehind
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, job: icefront }
            exp_annotations:
              summary: The journal is over ten minutes behind, so a backup could not be brought up to date. Run `icefront doctor`.

  - interval: 1m
    input_series:
      - { series: 'icefront_maintenance_failing_tables{job="icefront",instance="a"}', values: 1x90 }
    alert_rule_test:
      - alertname: IcefrontMaintenanceFailing
        eval_time: 50m
        exp_alerts: []
      - alertname: IcefrontMaintenanceFailing
        eval_time: 70m
        exp_alerts:
          - exp_labels: { severity: warning, job: icefront }
            exp_annotations:
              summary: Maintenance keeps failing on some tables. `icefront usage --sort advice` has the cause.

  - interval: 1m
    input_series:
      - { series: 'icefront_job_wait_seconds{job="icefront",instance="a",kind="maintenance"}', values: 3000+60x30 }
    alert_rule_test:
      - alertname: IcefrontJobsOverdue
        eval_time: 5m
        exp_alerts: []
      - alertname: IcefrontJobsOverdue
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, job: icefront, kind: maintenance }
            exp_annotations:
              summary: A job has waited for over an hour. No worker of its kind runs, or there are too few.
