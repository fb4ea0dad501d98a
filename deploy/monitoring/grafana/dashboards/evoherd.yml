apiVersion: 1
providers:
  - name: evoherd
    type: file
    options: { path: /etc/grafana/provisioning/dashboards }
