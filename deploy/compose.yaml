# One machine, for a trial or as a pattern: a single broker keeps one copy of each topic, and nothing uses TLS.
#   echo "POSTGRES_PASSWORD=$(openssl rand -hex 16)" >> deploy/.env
#   echo "ALERTS_URL=https://YOUR-PAGER/WEBHOOK" >> deploy/.env
#   docker compose -f deploy/compose.yaml up --build
name: rifflebox

x-rifflebox: &rifflebox
  image: rifflebox
  pull_policy: never
  environment:
    RIFFLEBOX_BROKER: kafka:19092
    RIFFLEBOX_STORE: postgresql://rifflebox@postgres/rifflebox
    RIFFLEBOX_QDRANT: http://qdrant:6333
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password}
  volumes:
    - ./policy.toml:/etc/rifflebox/policy.toml:ro
    - journal:/var/lib/rifflebox
    - home:/home/rifflebox
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  kafka:
    image: apache/kafka:4.1.2
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 10s
      timeout: 20s
      retries: 12

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: rifflebox
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, rifflebox]
      interval: 5s
      retries: 12

  # It has no volume: the workers rebuild it from the ledger.
  qdrant:
    image: qdrant/qdrant:v1.21.0
    restart: unless-stopped
    environment:
      QDRANT__TELEMETRY_DISABLED: "true"

  # This alone builds the image, and every other service that uses the image waits for it.
  migrate:
    <<: *rifflebox
    pull_policy: build
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [store, migrate]
    depends_on:
      postgres: { condition: service_healthy }

  topics:
    <<: *rifflebox
    command: [topics, create, --policy, /etc/rifflebox/policy.toml]
    depends_on:
      migrate: { condition: service_completed_successfully }
      kafka: { condition: service_healthy }

  worker:
    <<: *rifflebox
    command: [worker, --policy, /etc/rifflebox/policy.toml]
    restart: unless-stopped
    stop_grace_period: 30s
    deploy:
      replicas: 2
    depends_on:
      topics: { condition: service_completed_successfully }
      qdrant: { condition: service_started }

  # Its log has the first sign-in link.
  console:
    <<: *rifflebox
    command: [serve, --listen, "0.0.0.0:8470", --url, "http://127.0.0.1:8470", --policy, /etc/rifflebox/policy.toml]
    restart: unless-stopped
    stop_grace_period: 30s
    ports: ["127.0.0.1:8470:8470"]
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8470/healthz', timeout=5)"]
    depends_on:
      migrate: { condition: service_completed_successfully }
      qdrant: { condition: service_started }

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./alerts.yml:/etc/prometheus/alerts.yml:ro

  alertmanager:
    image: prom/alertmanager:v0.28.1
    restart: unless-stopped
    command: [--config.file=/etc/alertmanager/rifflebox.yml, --storage.path=/alertmanager, --cluster.listen-address=]
    ports: ["127.0.0.1:9093:9093"]
    configs: [{ source: alertmanager, target: /etc/alertmanager/rifflebox.yml }]
    volumes: ["alertmanager:/alertmanager"]

configs:
  # For Slack, e-mail or a pager's own API, put Alertmanager's settings for it in place of webhook_configs.
  alertmanager:
    content: |
      route:
        receiver: operators
        group_by: [alertname]
      receivers:
        - name: operators
          webhook_configs:
            - url: "${ALERTS_URL:?set it to the webhook that takes alerts about Rifflebox itself}"

volumes:
  alertmanager:
  home:
  journal:
  kafka:
  postgres:
