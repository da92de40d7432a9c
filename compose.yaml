# One host, one broker. Start it as docs/kafka.md says: CLICKHOUSE_PASSWORD has no default.
name: wardstream

x-wardstream: &wardstream
  build: .
  init: true
  restart: unless-stopped
  environment:
    WARDSTREAM_CONFIG: /etc/wardstream/wardstream.yaml
    WARDSTREAM_CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?choose a password and put it in .env}
  volumes:
    - ./deploy:/etc/wardstream:ro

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
    ports: ["127.0.0.1:8123:8123"]
    environment:
      CLICKHOUSE_USER: wardstream
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?choose a password and put it in .env}
    ulimits:
      nofile: {soft: 262144, hard: 262144}
    volumes: ["clickhouse:/var/lib/clickhouse"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://clickhouse:8123/ping"]
      interval: 5s
      timeout: 5s
      start_period: 60s

  topics:
    <<: *wardstream
    command: [topics, create]
    restart: "no"
    healthcheck: {disable: true}
    depends_on:
      kafka: {condition: service_healthy}

  worker:
    <<: *wardstream
    command: [worker]
    healthcheck: &answers
      test: [CMD, wardstream, health]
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
    healthcheck: *answers
    depends_on: *after-setup

volumes:
  kafka:
  clickhouse:
  gateway:
