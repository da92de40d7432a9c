"""Where the archive is."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from wardstream.topics.encoding import Json
from wardstream.topics.validation import Section

PASSWORD_VARIABLE = "WARDSTREAM_CLICKHOUSE_PASSWORD"
_DATABASE_PATH = re.compile(r"/?|/[A-Za-z_][A-Za-z0-9_]*/?")


class ClickHouseSettings(Section):
    dsn: str | None = Field(None, repr=False)

    @field_validator("dsn")
    @classmethod
    def _check_dsn(cls, dsn: str | None) -> str | None:
        if dsn is None:
            return None
        try:
            parts = urlsplit(dsn)
            is_server = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            # Its own text quotes what it took for the host or port, which may be a part of the password.
            raise ValueError("has an invalid host or port; percent-encode any sign in a password") from None
        if not (dsn.startswith("chdb:///") or (is_server and _DATABASE_PATH.fullmatch(parts.path))):
            raise ValueError(
                "must be http(s)://USER@HOST:PORT, with /DATABASE if you like, or chdb:///FOLDER"
            )
        return dsn

    @property
    def database(self) -> str:
        named = "" if self.is_embedded else urlsplit(self.dsn or "").path.strip("/")
        return named or "wardstream"

    @property
    def place(self) -> str:
        """Which archive this is, with no user or password. Empty for the home's own."""
        if self.is_embedded:
            return self.dsn or ""
        return f"{urlsplit(self.dsn or '').netloc.rpartition('@')[2]}/{self.database}"

    def may_exist(self, default_folder: Path) -> bool:
        """False for an embedded one that has never been opened."""
        return not self.is_embedded or Path(self.connection(default_folder)["path"]).is_dir()

    def connection(self, default_folder: Path) -> Json:
        """clickhouse-connect's arguments. They name no database, since ours may not exist yet."""
        if self.dsn is None or self.is_embedded:
            return {
                "interface": "chdb",
                "path": self.dsn.removeprefix("chdb://") if self.dsn else str(default_folder),
            }
        parts = urlsplit(self.dsn)
        return {
            "dsn": parts._replace(path="").geturl(),
            "interface": parts.scheme,
            "password": os.environ.get(PASSWORD_VARIABLE, ""),
            "autogenerate_session_id": False,
        }

    @property
    def is_embedded(self) -> bool:
        return self.dsn is None or self.dsn.startswith("chdb:")
