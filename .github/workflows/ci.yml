name: CI

on:
  push: {branches: [main]}
  pull_request:

permissions: {contents: read}

concurrency: {group: "${{ github.workflow }}-${{ github.ref }}", cancel-in-progress: true}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}
      - uses: actions/setup-java@v5
        with: {distribution: temurin, java-version: "17"}
      # As root, because it installs system packages.
      - run: sudo --preserve-env env "PATH=$PATH" bash .ci/run

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - name: Build the image and start the stack
        run: |
          deploy/secrets.sh .env
          docker compose build
          docker compose up --wait
      - name: Route a comment
        run: |
          # shellcheck source=/dev/null
          source .env
          curl --fail-with-body --oauth2-bearer "$EARFUL_TOKEN" --json '{"id": "smoke", "text": "My bag was lost."}' \
            http://127.0.0.1:8080/comments
          docker compose exec -T kafka /opt/kafka/bin/kafka-console-consumer.sh --bootstrap-server kafka:9092 \
            --include 'earful\.routed\..+' --from-beginning --max-messages 1 --timeout-ms 120000 \
            --consumer-property metadata.max.age.ms=1000 | grep '"id":"smoke"'
      - if: failure()
        run: docker compose logs --tail 100
