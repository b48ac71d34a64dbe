"""The local stack that `earful up` runs: Apache Kafka, Redis and every service, on loopback."""
