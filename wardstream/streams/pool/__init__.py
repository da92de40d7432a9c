"""Processes for the work on large events, which would hold up every agent if the event loop did it."""
