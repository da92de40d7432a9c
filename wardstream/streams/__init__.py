"""The three stages, and the two runtimes that carry events between them."""
