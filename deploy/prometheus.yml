global:
  scrape_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: rifflebox
    dns_sd_configs:
      - { names: [worker], type: A, port: 9464 }
