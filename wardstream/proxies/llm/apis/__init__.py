"""The providers' APIs. Each module reads one's requests and replies, and does no I/O."""
