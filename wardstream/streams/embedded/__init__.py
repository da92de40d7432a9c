"""The stages in one process, on SQLite."""
