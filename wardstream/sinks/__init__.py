"""Where records are written to: the archive, and a webhook."""
