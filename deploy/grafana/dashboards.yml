apiVersion: 1
providers:
  - name: revisor
    type: file
    options:
      path: /var/lib/grafana/dashboards
