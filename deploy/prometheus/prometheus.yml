global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: revisor
    static_configs:
      - targets: ["revisor:7717"]
    # Unless `open_metrics` is set, a daemon on another address than loopback needs the read token:
    # authorization:
    #   credentials_file: /etc/prometheus/revisor-read-token
