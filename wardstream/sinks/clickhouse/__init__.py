"""The archive in ClickHouse."""
