# Earful on one host. First run `deploy/secrets.sh .env`. See docs/deploy.md.
name: earful

x-container: &container
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

x-earful: &earful
  <<: *container
  image: ${EARFUL_IMAGE:-earful:0.1.0}
  pull_policy: never
  init: true
  read_only: true
  cap_drop: [ALL]
  tmpfs: [/tmp]
  volumes: ["./deploy/config:/etc/earful:ro", "state:/var/lib/earful"]
  stop_grace_period: 45s
  healthcheck:
    test: [CMD, python, -Ic, "import sys, urllib.request; urllib.request.urlopen(sys.argv[1])", "http://127.0.0.1:9400/readyz"]
    interval: 10s
    start_period: 5m

x-settings:
  common: &common
    EARFUL_KAFKA: kafka:9092
    EARFUL_ORGANISATIONS: /etc/earful/organisations.toml
  tokens: &tokens
    EARFUL_TOKEN: ${EARFUL_TOKEN:?run deploy/secrets.sh .env}
    EARFUL_TOKEN_SECRET: ${EARFUL_TOKEN_SECRET:?run deploy/secrets.sh .env}
  key: &key
    EARFUL_KEY: ${EARFUL_KEY:?run deploy/secrets.sh .env}
  redis: &redis
    EARFUL_REDIS: redis://redis:6379/0
    EARFUL_REDIS_PASSWORD: ${EARFUL_REDIS_PASSWORD:?run deploy/secrets.sh .env}
  database: &database
    EARFUL_DATABASE: postgresql://earful:${POSTGRES_PASSWORD:?run deploy/secrets.sh .env}@postgres:5432/earful
    EARFUL_MIGRATE: "false"

x-needs:
  kafka: &needs-kafka {kafka: {condition: service_healthy}}
  redis: &needs-redis {redis: {condition: service_healthy}}
  schema: &needs-schema {migrate: {condition: service_completed_successfully}}

services:
  adapter:
    <<: *earful
    command: [serve, adapter]
    environment: {<<: [*common, *tokens]}
    depends_on: *needs-kafka
    ports: ["127.0.0.1:8080:8080"]

  featurizer:
    <<: *earful
    command: [serve, featurizer]
    environment: *common
    depends_on: *needs-kafka

  scorer:
    <<: *earful
    command: [serve, scorer]
    environment: {<<: [*common, *key, *redis]}
    depends_on: {<<: [*needs-kafka, *needs-redis]}

  recommender:
    <<: *earful
    command: [serve, recommender]
    environment: {<<: [*common, *key, *redis, *tokens]}
    depends_on: {<<: [*needs-kafka, *needs-redis]}
    ports: ["127.0.0.1:8082:8080"]

  archiver:
    <<: *earful
    command: [serve, archiver]
    environment: {<<: [*common, *key, *database]}
    depends_on: {<<: [*needs-kafka, *needs-schema]}

  trainer:
    <<: *earful
    command: [serve, trainer]
    environment: {<<: [*common, *key, *redis, *database]}
    depends_on: {<<: [*needs-kafka, *needs-redis, *needs-schema]}

  console:
    <<: *earful
    command: [serve, console]
    environment: {<<: [*common, *key, *redis, *database, *tokens]}
    depends_on: {<<: [*needs-kafka, *needs-redis, *needs-schema]}
    ports: ["127.0.0.1:8081:8080"]

  # It also builds the image that the others run.
  migrate:
    <<: *earful
    build: {context: ., dockerfile: deploy/Dockerfile}
    command: [migrate]
    environment: *database
    depends_on: {postgres: {condition: service_healthy}}
    restart: "no"
    healthcheck: {disable: true}

  kafka:
    <<: *container
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://0.0.0.0:9092,CONTROLLER://localhost:9093,OUTSIDE://0.0.0.0:9094
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:9092,OUTSIDE://127.0.0.1:9094
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT,OUTSIDE:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    volumes: ["kafka:/var/lib/kafka/data"]
    ports: ["127.0.0.1:9094:9094"]
    healthcheck:
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/9092"]
      interval: 5s
      start_period: 2m

  # It saves nothing: the trainer refills it from the database.
  redis:
    <<: *container
    image: redis:8
    user: redis
    environment:
      REDISCLI_AUTH: ${EARFUL_REDIS_PASSWORD:?run deploy/secrets.sh .env}
    command: [sh, -c, 'exec redis-server --port 6379 --save "" --requirepass "$$REDISCLI_AUTH"']
    healthcheck:
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]
      interval: 5s

  postgres:
    <<: *container
    image: postgres:17
    environment:
      POSTGRES_USER: earful
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run deploy/secrets.sh .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256m
    healthcheck:
      # Over TCP, because the first start's temporary server listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=earful]
      interval: 5s
      start_period: 1m

  prometheus:
    <<: *container
    image: prom/prometheus:v3.5.0
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    <<: *container
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run deploy/secrets.sh .env}
      GF_SECURITY_SECRET_KEY: ${GRAFANA_SECRET_KEY:?run deploy/secrets.sh .env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/earful.json
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    depends_on: [prometheus]
    ports: ["127.0.0.1:3000:3000"]

volumes: {kafka: {}, postgres: {}, state: {}, prometheus: {}, grafana: {}}
