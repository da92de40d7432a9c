"""The tables, listed for an operator."""
