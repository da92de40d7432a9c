# The configuration of compose.yaml. After a change to the policy keys:
#   docker compose exec gateway wardstream policy publish /etc/wardstream/wardstream.yaml
kafka:
  bootstrap_servers: ["kafka:19092"]
clickhouse:
  dsn: http://wardstream@clickhouse:8123
