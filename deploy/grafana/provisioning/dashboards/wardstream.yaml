apiVersion: 1
providers:
  - name: wardstream
    folder: wardstream
    type: file
    allowUiUpdates: false
    options:
      path: /etc/grafana/dashboards
