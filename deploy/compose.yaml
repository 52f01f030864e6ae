# PSS_INBOX and PSS_OUT are folders that user 1000 can write to. Ports open on loopback only.
x-pss: &pss
  image: pss
  restart: unless-stopped
  init: true
  depends_on:
    kafka: {condition: service_healthy}
  environment:
    PSS_BROKER: kafka:19092
    PSS_METRICS_HOST: 0.0.0.0

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_NUM_PARTITIONS: 8
      KAFKA_MESSAGE_MAX_BYTES: 33619968
      KAFKA_LOG_MESSAGE_TIMESTAMP_TYPE: LogAppendTime
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/19092"]
      interval: 5s
      retries: 30

  worker:
    <<: *pss
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [serve]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:9464/healthz')"]
      start_period: 60s

  watch:
    <<: *pss
    command: [watch, /inbox]
    volumes: ["${PSS_INBOX:?the folder that the scanner writes to}:/inbox"]

  deliver:
    <<: *pss
    command: [deliver, --to, /out]
    volumes: ["${PSS_OUT:?the folder for the PDFs}:/out", "deliver:/data"]

  review:
    <<: *pss
    command: [review, --host, 0.0.0.0, --port, "8470"]
    ports: ["127.0.0.1:8470:8470"]
    volumes: ["review:/data"]
    environment:
      PSS_BROKER: kafka:19092
      PSS_METRICS_HOST: 0.0.0.0
      PSS_TOKEN: ${PSS_TOKEN:?a secret for the review page}

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?a password for the admin of Grafana}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro

volumes: {kafka: {}, deliver: {}, review: {}, prometheus: {}}
