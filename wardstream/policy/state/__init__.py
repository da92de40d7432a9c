"""The tables that verdicts depend on, and the changes that come from no verdict."""
