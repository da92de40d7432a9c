"""The connection to ClickHouse: a server, or chDB in this process. Calls block, so use a thread."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import clickhouse_connect
from clickhouse_connect.driver import options
from clickhouse_connect.driver.client import Client
from clickhouse_connect.driver.exceptions import ClickHouseError

from wardstream.errors import WardstreamError
from wardstream.home import Home
from wardstream.ledger.records import Record
from wardstream.sinks.clickhouse import chdb_writes, definitions, frozen_copy
from wardstream.sinks.clickhouse.rows import COLUMNS, row_of
from wardstream.sinks.clickhouse.schema import MIGRATIONS, VERSION_TABLE
from wardstream.sinks.clickhouse.settings import ClickHouseSettings
from wardstream.sinks.clickhouse.views import VIEWS
from wardstream.topics.encoding import Json

if TYPE_CHECKING:
    import pyarrow

logger = logging.getLogger(__name__)

# Or the first insert imports pandas, only to see that its rows are no DataFrame.
options.pd = None


class ArchiveError(WardstreamError):
    """ClickHouse failed or cannot be reached. The decision log keeps what it has not taken."""


class ChainEnd(NamedTuple):
    log_id: str
    chain: int
    seq: int
    log_offset: int


class Archive:
    """Connects at first use and again after a failure, so that an outage never stops verdicts."""

    def __init__(self, settings: ClickHouseSettings, home: Home) -> None:
        self.database = settings.database
        self.table = f"{settings.database}.stored_records"
        self.state_table = f"{settings.database}.stored_state"
        self._options = settings.connection(home.archive)
        self._is_embedded = settings.is_embedded
        self._client: Client | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def insert(self, records: Sequence[Record]) -> None:
        self.insert_rows(self.table, [list(row_of(record).values()) for record in records], COLUMNS)

    def insert_rows(self, table: str, rows: Sequence[Sequence[object]], columns: Sequence[str]) -> None:
        with self._connection() as client:
            client.insert(table, rows, column_names=columns)
            self._check_writes(client)

    def query(self, sql: str, parameters: Json | None = None) -> list[Json]:
        """Times come back as microseconds."""
        with self._connection() as client:
            result = client.query(sql, parameters=parameters, query_formats={"DateTime64": "int"})
            return list(result.named_results())

    def query_arrow(self, sql: str, parameters: Json) -> "pyarrow.Table":
        """Texts come back as bytes."""
        with self._connection() as client:
            plain = {"output_format_arrow_compression_method": "none"} if self._is_embedded else None
            return client.query_arrow(sql, parameters, plain, use_strings=False)

    def command(self, sql: str, parameters: Json | None = None) -> None:
        with self._connection() as client:
            client.command(sql, parameters)
            self._check_writes(client)

    @contextmanager
    def for_another_process(self) -> Iterator[Json]:
        """Its arguments for connecting. Only one can open an embedded archive, so it gets a copy of hard links."""
        if not self._is_embedded:
            self.query("SELECT 1")  # So that the schema is current.
            yield self._options
            return
        folder = self._folder.absolute()
        try:
            with self._connection() as client:
                copy = frozen_copy.make(client, self.database, folder)
            yield self._options | {"path": str(copy)}
        finally:
            frozen_copy.remove(folder)

    def chain_ends(self) -> list[ChainEnd]:
        rows = self.query(
            f"SELECT log_id, chain, max(seq), argMax(log_offset, seq) FROM {self.table} "
            "GROUP BY log_id, chain ORDER BY log_id, chain"
        )
        return [ChainEnd(*row.values()) for row in rows]

    def hash_at(self, end: ChainEnd) -> str:
        place = "log_id = {log_id:String} AND chain = {chain:UInt32} AND seq = {seq:UInt64}"
        return str(self.query(f"SELECT hash FROM {self.table} WHERE {place}", end._asdict())[0]["hash"])

    @property
    def _folder(self) -> Path:
        """Of an embedded archive."""
        return Path(self._options["path"])

    @contextmanager
    def _connection(self) -> Iterator[Client]:
        with self._lock:
            try:
                yield self._client or self._connect()
            except ArchiveError:
                raise
            except (ClickHouseError, OSError, WardstreamError) as error:
                cause = str(error).strip().partition("\n")[0][:300]
                if "Cannot lock file" in cause:
                    cause = "another process has the embedded ClickHouse open"
                raise ArchiveError(f"ClickHouse: {cause}") from error

    def _connect(self) -> Client:
        if self._is_embedded:
            chdb_writes.remove_empty_mutations(self._folder)
            definitions.undo_unfinished(self._folder)
        client = self._client = clickhouse_connect.get_client(**self._options)
        try:
            self._check_writes(client)
            self._migrate(client)
        except BaseException:
            self._disconnect()
            raise
        if self._is_embedded:
            frozen_copy.remove(self._folder)  # A crash may have left one.
            threading.Thread(target=self._watch_merges, args=(client,), daemon=True).start()
        return client

    def _disconnect(self) -> None:
        if self._client is not None:
            self._client.close()
            self._client = None

    def _check_writes(self, client: Client) -> None:
        if not self._is_embedded:
            return
        if chdb_writes.are_new(client.query(chdb_writes.FAILED_WRITES).result_rows[0][0]):
            self._disconnect()
            raise ArchiveError("the embedded ClickHouse could not write to its disk, which may be full")

    def _watch_merges(self, client: Client) -> None:
        while self._client is client:
            time.sleep(chdb_writes.CHECK_SECONDS)
            try:
                with self._lock:
                    if self._client is client:
                        self._check_writes(client)
            except (ArchiveError, ClickHouseError) as error:
                logger.error("%s", error)

    def _migrate(self, client: Client) -> None:
        """Runs no DDL when the schema is current, so that a reader needs no right to it."""
        versions = f"{self.database}.schema_version"
        version = 0
        if client.query(f"EXISTS TABLE {versions}").result_rows[0][0]:
            version = client.query(f"SELECT max(version) FROM {versions}").result_rows[0][0]
        if version > len(MIGRATIONS):
            raise ArchiveError(f"the archive has schema version {version}, which needs a newer wardstream")
        for number in range(version + 1, len(MIGRATIONS) + 1):
            with definitions.changing(self._folder) if self._is_embedded else nullcontext():
                for statement in self._statements(number):
                    client.command(statement)
                    self._check_writes(client)
            client.insert(versions, [[number]], column_names=["version"])
            self._check_writes(client)

    def _statements(self, version: int) -> list[str]:
        """Each of them can be repeated."""
        first = ["CREATE DATABASE IF NOT EXISTS {db}", VERSION_TABLE] if version == 1 else []
        views = [f"CREATE OR REPLACE VIEW {{db}}.{name} AS {select}" for name, select in VIEWS.items()]
        statements = [*first, *MIGRATIONS[version - 1], *(views if version == len(MIGRATIONS) else [])]
        return [statement.format(db=self.database) for statement in statements]
