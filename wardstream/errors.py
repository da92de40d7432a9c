"""The base of every error that is meant for a person to read."""


class WardstreamError(Exception):
    """A failure whose message is one line that names the cause."""
