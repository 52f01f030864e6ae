groups:
  - name: pss
    rules:
      - alert: PssServiceDown
        expr: up{job=~"pss.*"} == 0 or absent(pss_pages_total)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: A service does not answer}
      - alert: PssStalled
        expr: pss_lag_records > 0 and rate(pss_pages_total[5m]) == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: Pages wait and none is decided}
      - alert: PssLagGrowing
        expr: sum(pss_lag_records) > 1000 and sum(deriv(pss_lag_records[15m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: Scanners outrun the workers}
      - alert: PssSplitRateDrifting
        expr: |
          abs(
            sum(rate(pss_documents_total[1h])) / sum(rate(pss_pages_total[1h]))
            - sum(rate(pss_documents_total[7d] offset 1h)) / sum(rate(pss_pages_total[7d] offset 1h))
          ) > 0.2 and sum(increase(pss_pages_total[1h])) > 500
        for: 30m
        labels: {severity: warning}
        annotations: {summary: Documents per page differ from the last week's}
      - alert: PssPagesCloseToExpiry
        expr: pss_backlog_age_seconds > 0.5 * pss_retention_seconds
        labels: {severity: critical}
        annotations: {summary: Undecided pages have used up half of Kafka's retention}
      - alert: PssTargetUnavailable
        expr: rate(pss_delivery_failures_total{cause="unavailable"}[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: Documents wait for the target}
      - alert: PssSetAside
        expr: |
          increase(pss_delivery_failures_total{cause!="unavailable"}[1h]) > 0
          or increase(pss_files_set_aside_total[1h]) > 0
        labels: {severity: critical}
        annotations: {summary: A file or a document was set aside}
      - alert: PssEventsLost
        # The loss is often found as a service starts, before its first scrape.
        expr: |
          increase(pss_events_lost_total[1h]) > 0
          or (pss_events_lost_total > 0 and on (instance) time() - process_start_time_seconds < 3600)
        labels: {severity: critical}
        annotations: {summary: Events expired before a service read them}
      - alert: PssAnalysisFailing
        expr: increase(pss_pages_unanalysed_total[1h]) > 0
        labels: {severity: warning}
        annotations: {summary: A page was kept without being analysed}
