"""An embedded archive as it is now, for another process to open. The files are hard links, so it takes no room."""

import shutil
from pathlib import Path

from clickhouse_connect.driver.client import Client

from wardstream.sinks.clickhouse.schema import TABLES

_NAME = "sql"


def make(client: Client, database: str, folder: Path) -> Path:
    """ClickHouse links the data. The definitions are copied beside it."""
    copy = folder / "shadow" / _NAME
    for table in TABLES:
        client.command(f"ALTER TABLE {database}.{table} FREEZE WITH NAME '{_NAME}'")
    shutil.copytree(folder / "metadata", copy / "metadata", symlinks=True)
    for path in (*folder.glob("store/*/*/*.sql"), *folder.glob("store/*/*/format_version.txt")):
        target = copy / path.relative_to(folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)
    return copy


def remove(folder: Path) -> None:
    shutil.rmtree(folder / "shadow" / _NAME, ignore_errors=True)
