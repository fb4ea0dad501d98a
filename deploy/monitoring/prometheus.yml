global:
  scrape_interval: 5s

# The coordinator reports for the whole cluster: workers open no port.
scrape_configs:
  - job_name: evoherd
    authorization:
      credentials_file: /tmp/token
    static_configs:
      - targets: ["coordinator:7433"]
