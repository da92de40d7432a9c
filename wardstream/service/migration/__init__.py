"""`wardstream migrate`: from one decision log to a new one on Kafka."""
