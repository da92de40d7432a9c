apiVersion: 1
datasources:
  - name: wardstream
    uid: wardstream
    type: grafana-clickhouse-datasource
    isDefault: true
    editable: false
    jsonData:
      host: clickhouse
      port: 9000
      protocol: native
      username: grafana_reader
      # No defaultDatabase: the queries name theirs, which does not exist until the sink first connects.
      queryTimeout: "60"
    secureJsonData:
      # Without braces, Grafana leaves a dollar sign in the password alone.
      password: $GRAFANA_READER_PASSWORD
