"""The Kafka side: wire format, the Faust worker, publishing and metrics."""
