# One host, one broker. Start it as docs/kafka.md and docs/grafana.md say: no password has a default.
name: wardstream

x-wardstream: &wardstream
  build: .
  init: true
  restart: unless-stopped
  environment:
    WARDSTREAM_CONFIG: /etc/wardstream/wardstream.yaml
    WARDSTREAM_CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?choose a password and put it in .env}
    # With no value here, each is passed on only if it is set.
    WARDSTREAM_WEBHOOK_SECRET:
    WARDSTREAM_OIDC_CLIENT_SECRET:

x-after-setup: &after-setup
  topics: {condition: service_completed_successfully}
  clickhouse: {condition: service_healthy}

services:
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    # This listener has no authentication: whoever can reach it can write every topic.
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 15s
      timeout: 15s
      start_period: 60s

  clickhouse:
    image: clickhouse/clickhouse-server:25.8.28.1
    restart: unless-stopped
    entrypoint: [sh, /hash-reader-password.sh, /entrypoint.sh]
    ports: ["127.0.0.1:8123:8123"]
    environment:
      CLICKHOUSE_USER: wardstream
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?choose a password and put it in .env}
      GRAFANA_READER_PASSWORD: ${GRAFANA_READER_PASSWORD:?choose a password and put it in .env}
    ulimits:
      nofile: {soft: 262144, hard: 262144}
    volumes:
      - clickhouse:/var/lib/clickhouse
      # Single files, since the image has files of its own in both folders.
      - ./deploy/clickhouse/constraints.xml:/etc/clickhouse-server/config.d/constraints.xml:ro
      - ./deploy/clickhouse/grafana-reader.xml:/etc/clickhouse-server/users.d/grafana-reader.xml:ro
      - ./deploy/clickhouse/hash-reader-password.sh:/hash-reader-password.sh:ro
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://clickhouse:8123/ping"]
      interval: 5s
      timeout: 5s
      start_period: 60s

  topics:
    <<: *wardstream
    command: [topics, create]
    restart: "no"
    volumes:
      - ./deploy:/etc/wardstream:ro
      - keys:/var/lib/wardstream/keys
    healthcheck: {disable: true}
    depends_on:
      kafka: {condition: service_healthy}

  worker:
    <<: *wardstream
    command: [worker, --monitor, "0.0.0.0:8020"]
    volumes:
      - ./deploy:/etc/wardstream:ro
      - keys:/var/lib/wardstream/keys
      - checkpoints:/var/lib/wardstream/checkpoints
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8020/health', timeout=10)"]
      interval: 15s
      timeout: 15s
      start_period: 60s
    depends_on: *after-setup

  gateway:
    <<: *wardstream
    command: [serve, --host, 0.0.0.0]
    ports: ["127.0.0.1:8019:8019"]
    volumes:
      - ./deploy:/etc/wardstream:ro
      - gateway:/var/lib/wardstream
      - keys:/var/lib/wardstream/keys
      - checkpoints:/var/lib/wardstream/checkpoints
    healthcheck:
      test: [CMD, wardstream, health]
      interval: 15s
      timeout: 15s
      start_period: 60s
    depends_on: *after-setup

  grafana:
    image: grafana/grafana:12.3.3
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_ADMIN_PASSWORD:?choose a password and put it in .env}
      GRAFANA_READER_PASSWORD: ${GRAFANA_READER_PASSWORD:?choose a password and put it in .env}
      # Before provisioning, which needs the plugin.
      GF_PLUGINS_PREINSTALL_SYNC: grafana-clickhouse-datasource@4.20.0
      GF_PLUGINS_PREINSTALL_AUTO_UPDATE: "false"
      GF_AUTH_ANONYMOUS_ENABLED: "false"
      GF_USERS_ALLOW_SIGN_UP: "false"
      # Either would show the trail to someone who has not signed in.
      GF_SNAPSHOTS_ENABLED: "false"
      GF_PUBLIC_DASHBOARDS_ENABLED: "false"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/wardstream-overview.json
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 15s
      timeout: 5s
      start_period: 120s
    depends_on:
      clickhouse: {condition: service_healthy}

volumes:
  kafka:
  clickhouse:
  gateway:
  keys:
  checkpoints:
  grafana:
