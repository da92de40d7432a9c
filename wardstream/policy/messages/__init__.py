"""Messages: what is taken from a text, and the verdict on it."""
