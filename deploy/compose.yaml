# GRAFANA_PASSWORD=... docker compose -f deploy/compose.yaml up
name: revisor

services:
  revisor:
    build:
      context: ..
      dockerfile: deploy/Containerfile
    environment:
      REVISOR_OPEN_METRICS: "true"
    ports: ["127.0.0.1:7717:7717"]
    volumes: ["data:/data"]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 15s
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v2.53.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:11.2.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set a password for Grafana's admin}
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasources.yml:/etc/grafana/provisioning/datasources/revisor.yml:ro
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/revisor.yml:ro
      - ./grafana/dashboard.json:/var/lib/grafana/dashboards/revisor.json:ro
    restart: unless-stopped

volumes:
  data:
  prometheus:
