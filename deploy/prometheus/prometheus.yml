global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: revisor
    static_configs:
      - targets: ["revisor:7717"]
    # With `[tls]`:
    # scheme: https
    # tls_config: { ca_file: /etc/prometheus/revisor-ca.pem }
    # Unless `open_metrics` is set, a daemon on another address than loopback needs the read token:
    # authorization:
    #   credentials_file: /etc/prometheus/revisor-read-token
