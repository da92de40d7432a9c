from tests.support.logs import archive, clock, log, settings, spools

__all__ = ["archive", "clock", "log", "settings", "spools"]
