"""Tests of `pss` as users run it, with real Kafka, Prometheus and a browser."""
