"""The webhook stage: it follows the decision log, and never stands in a verdict's way."""
