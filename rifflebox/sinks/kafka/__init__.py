"""Talking to Kafka through confluent-kafka. Only `broker` can be imported without it."""
