"""Puts the stages together, for `serve`, `worker` and one-shot commands."""
