"""Drives load through real Kafka and real workers, strikes them with faults, and audits what is left."""
