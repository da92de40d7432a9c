"""The wire: requests, verdicts, topic names and limits."""
