global:
  scrape_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: pss-worker
    # One target for each copy that `docker compose up --scale worker=N` starts.
    dns_sd_configs: [{names: [worker], type: A, port: 9464}]
  - job_name: pss-deliver
    static_configs: [{targets: ["deliver:9465"]}]
  - job_name: pss-watch
    static_configs: [{targets: ["watch:9466"]}]
  - job_name: pss-review
    static_configs: [{targets: ["review:9467"]}]
