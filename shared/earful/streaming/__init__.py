"""Kafka in whole batches: fetch, process, deliver, and only then commit."""
