rule_files: [../deploy/prometheus/alerts.yml]
evaluation_interval: 1m
tests:
  - name: a busy day and an idle night raise nothing
    interval: 1m
    input_series:
      - {series: pss_pages_total, values: 0+100x200 20000x200}
      - {series: pss_documents_total, values: 0+40x200 8000x200}
      - {series: pss_lag_records, values: 5x200 0x200}
      - {series: pss_backlog_age_seconds, values: 1x400}
      - {series: pss_retention_seconds, values: 604800x400}
      - {series: 'up{job="pss-worker"}', values: 1x400}
    promql_expr_test:
      - {expr: "count_over_time(ALERTS{alertstate='firing'}[7h])", eval_time: 400m, exp_samples: []}
  - name: a stall under a growing, ageing backlog
    interval: 1m
    input_series:
      - {series: pss_pages_total, values: 70x60}
      - {series: pss_lag_records, values: 2000+100x60}
      - {series: pss_backlog_age_seconds, values: 0+60x60}
      - {series: pss_retention_seconds, values: 3600x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - {labels: '{alertname="PssStalled"}', value: 1}
          - {labels: '{alertname="PssLagGrowing"}', value: 1}
          - {labels: '{alertname="PssPagesCloseToExpiry"}', value: 1}
  - name: every page becomes a document, and deliveries fail
    interval: 1m
    input_series:
      - {series: pss_pages_total, values: 0+100x400}
      - {series: pss_documents_total, values: 0+40x300 12100+100x99}
      - {series: 'pss_delivery_failures_total{cause="unavailable"}', values: 0+4x400}
      - {series: 'pss_delivery_failures_total{cause="expired"}', values: 0x380 1x20}
      - {series: 'up{job="pss-watch"}', values: 0x400}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 390m
        exp_samples:
          - {labels: '{alertname="PssSplitRateDrifting"}', value: 1}
          - {labels: '{alertname="PssTargetUnavailable"}', value: 1}
          - {labels: '{alertname="PssSetAside"}', value: 1}
          - {labels: '{alertname="PssServiceDown"}', value: 1}
  - name: a service finds a loss as it starts, and a page cannot be analysed
    interval: 1m
    input_series:
      - {series: pss_pages_total, values: 0+100x200}
      - {series: pss_pages_unanalysed_total, values: 0x5 1x195}
      - {series: 'pss_events_lost_total{instance="a"}', values: 3x200}
      - {series: 'process_start_time_seconds{instance="a"}', values: 0x200}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="PssEventsLost"}', value: 1}
          - {labels: '{alertname="PssAnalysisFailing"}', value: 1}
      - {expr: ALERTS, eval_time: 190m, exp_samples: []}
