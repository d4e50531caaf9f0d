global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml
  # - kafka-alerts.yml

scrape_configs:
  - job_name: weekboard
    authorization:
      # One of the keys in WEEKBOARD_METRICS_KEY.
      credentials_file: metrics.key
    static_configs:
      # Every instance, and not the load balancer.
      - targets: ["127.0.0.1:8080"]
