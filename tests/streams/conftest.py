from tests.support.logs import archive, clock, log, settings

__all__ = ["archive", "clock", "log", "settings"]
