"""Where the archive is."""

from pydantic import Field

from wardstream.topics.validation import Strict

PASSWORD_VARIABLE = "WARDSTREAM_CLICKHOUSE_PASSWORD"


class ClickHouseSettings(Strict):
    dsn: str | None = Field(None, pattern=r"^(https?://|chdb:///)", repr=False)
    database: str = Field("wardstream", pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")

    @property
    def is_embedded(self) -> bool:
        return self.dsn is None or self.dsn.startswith("chdb:")
