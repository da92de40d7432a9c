"""Bytes that are too many for memory, in a file that has no name and goes with its last user.

So there is no local store to lose, or to find stale: each process copies its snapshot from the log.
"""

import logging
import os
import weakref
import zlib
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile
from typing import IO

from wardstream.ledger.log import Unreadable

logger = logging.getLogger(__name__)

CHUNK_SIZE = 1 << 20
KEPT_IN_MEMORY = 1 << 18


class Spool:
    def __init__(self, chunks: Iterable[bytes] = ()) -> None:
        self._file: IO[bytes] | None = None
        self._on_disk = 0
        self._tail = bytearray()
        self._checksum = 0
        self._has_room = True
        for chunk in chunks:
            self.write(chunk)

    def __len__(self) -> int:
        return self._on_disk + len(self._tail)

    def write(self, data: bytes) -> None:
        self._checksum = zlib.crc32(data, self._checksum)
        self._tail += data
        try:
            while self._has_room and len(self._tail) > KEPT_IN_MEMORY:
                written = os.pwrite(self._descriptor(), self._tail, self._on_disk)
                self._on_disk += written
                del self._tail[:written]
        except OSError as error:
            self._has_room = False
            logger.warning("a snapshot stays in memory, since TMPDIR has no place for it: %s", error)

    def read(self, start: int, size: int) -> bytes:
        """Whoever reads a part checks it."""
        on_disk = min(size, self._on_disk - start)
        if on_disk <= 0:
            return bytes(self._tail[start - self._on_disk : start - self._on_disk + size])
        try:
            return os.pread(self._descriptor(), on_disk, start) + self._tail[: size - on_disk]
        except OSError as error:
            raise Unreadable(error.strerror) from None

    def chunks(self) -> Iterator[bytes]:
        """It raises after the last one unless they were what was written."""
        checksum = 0
        for at in range(0, len(self), CHUNK_SIZE):
            checksum = zlib.crc32(chunk := self.read(at, CHUNK_SIZE), checksum)
            yield chunk
        if checksum != self._checksum:
            raise Unreadable

    def _descriptor(self) -> int:
        if self._file is None:
            self._file = TemporaryFile(buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        return self._file.fileno()
