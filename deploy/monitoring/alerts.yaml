groups:
  - name: icefront
    rules:
      - alert: IcefrontDown
        expr: absent(up{job="icefront"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No replica answers scrapes.

      - alert: IcefrontReplicaDown
        expr: up{job="icefront"} == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A replica does not answer scrapes. Read its log.

      - alert: IcefrontIndexStale
        expr: icefront_index_staleness_seconds > 15
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The Index is silent. Changes fail, and reads stop at index.max_staleness.

      - alert: IcefrontIndexErrors
        expr: sum by (job) (rate(icefront_index_errors_total[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Index queries keep failing or timing out.

      - alert: IcefrontJournalBehind
        expr: max by (job) (icefront_journal_lag_seconds) > 600
        labels: { severity: warning }
        annotations:
          summary: The journal is over ten minutes behind, so a backup could not be brought up to date. Run `icefront doctor`.

      - alert: IcefrontServerErrors
        expr: |
          sum by (job) (rate(icefront_requests_total{status=~"5..", route!~"health|ready|metrics"}[5m]))
            / sum by (job) (rate(icefront_requests_total{route!~"health|ready|metrics"}[5m])) > 0.05
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Over 5% of requests get a 5xx answer.

      - alert: IcefrontSheddingLoad
        expr: sum by (job) (rate(icefront_requests_total{status="429", route!="get_token"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Requests keep getting 429. Add replicas or raise the limits.

      - alert: IcefrontUpstreamFailing
        expr: sum by (job) (rate(icefront_upstream_failures_total[5m])) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: Upstream requests keep getting no usable answer.

      - alert: IcefrontCommitsUnsettled
        expr: max by (job) (icefront_ledger_open) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Some commits still have no known outcome. Look in the ledger, and keep their files.

      - alert: IcefrontCommitUnverifiable
        expr: sum by (job) (increase(icefront_commits_total{status="unverifiable"}[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: Whether a commit landed can no longer be told. Compare its ledger entry with the table.

      - alert: IcefrontDatasetsOverdue
        expr: max by (job) (icefront_datasets_overdue) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The reconciler cannot finish some creates or drops. The log has the cause.

      - alert: IcefrontAccessEventsLost
        expr: sum by (job) (increase(icefront_access_events_lost_total[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: Some access decisions are missing from the Index. Keep the log, which has them.

      - alert: IcefrontWebhookBehind
        expr: max by (job) (icefront_webhook_lag_seconds) > 3600
        labels: { severity: warning }
        annotations:
          summary: A webhook is over an hour behind. `icefront webhook list` has its last error.

      - alert: IcefrontMaintenanceFailing
        expr: max by (job) (icefront_maintenance_failing_tables) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Maintenance keeps failing on some tables. `icefront usage --sort advice` has the cause.

      - alert: IcefrontJobsOverdue
        expr: max by (job, kind) (icefront_job_wait_seconds) > 3600
        labels: { severity: warning }
        annotations:
          summary: A job has waited for over an hour. No worker of its kind runs, or there are too few.
