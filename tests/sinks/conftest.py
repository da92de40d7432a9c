from tests.support.archives import archive, chdb, records

__all__ = ["archive", "chdb", "records"]
