"""The archive in ClickHouse, and what is read out of it."""
