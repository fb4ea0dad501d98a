# As prometheus.yml, for a coordinator that other machines reach. The scrape itself stays on the
# stack's own network, so the certificate is not checked.
global:
  scrape_interval: 5s

scrape_configs:
  - job_name: evoherd
    scheme: https
    tls_config: { insecure_skip_verify: true }
    authorization:
      credentials_file: /tmp/token
    static_configs:
      - targets: ["coordinator:7433"]
