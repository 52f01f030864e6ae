"""Talking to Kafka: the connection, topics, records, and publishing and reading them."""
