"""Reading a whole body, within limits."""

import asyncio
import gzip
import io
import sys
import zlib

from aiohttp import StreamReader

from wardstream.distributions import install_command
from wardstream.errors import Refusal
from wardstream.topics import limits

BODY_SIZE = 64 * limits.MIB


async def read_body(content: StreamReader, *, stall_seconds: float | None = None) -> bytes:
    body = bytearray()
    while not content.at_eof():
        async with asyncio.timeout(stall_seconds):
            body += await content.readany()
        check_size(len(body))
    return bytes(body)


def check_size(size: int) -> None:
    if size > BODY_SIZE:
        raise Refusal("too_large", f"the body is over the limit of {BODY_SIZE // limits.MIB} MiB")


def decompressed(body: bytes, encoding: str) -> bytes:
    try:
        whole = _decompressed(body, encoding.strip().lower())
    except Refusal:
        raise
    except Exception:  # Each library has errors of its own.
        raise Refusal("invalid_request", "the body is not compressed as its Content-Encoding says") from None
    check_size(len(whole))
    return whole


def _decompressed(body: bytes, encoding: str) -> bytes:
    """Never much more than the limit, however well it packs."""
    if encoding == "identity":
        return body
    if encoding in ("gzip", "x-gzip"):
        return gzip.GzipFile(fileobj=io.BytesIO(body)).read(BODY_SIZE + 1)
    if encoding == "deflate":
        return zlib.decompressobj().decompress(body, BODY_SIZE + 1)
    if encoding != "zstd":
        raise Refusal("invalid_request", "Content-Encoding must be gzip, deflate or zstd")
    try:
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
    except ImportError:
        raise Refusal("invalid_request", f"zstd needs the proxy extra: {install_command('proxy')}") from None
    return zstd.ZstdFile(io.BytesIO(body)).read(BODY_SIZE + 1)
