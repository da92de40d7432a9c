"""The runtime on Kafka. Start at `agents/`, where each stage is a Faust agent."""
