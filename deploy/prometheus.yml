global:
  scrape_interval: 15s

rule_files: [alerts.yml]

alerting:
  alertmanagers:
    - static_configs: [{ targets: ["alertmanager:9093"] }]

scrape_configs:
  - job_name: rifflebox
    dns_sd_configs:
      - { names: [worker], type: A, port: 9464 }
