"""An export's files under a prefix in object storage. boto3 finds the endpoint and the credentials."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from wardstream.errors import WardstreamError
from wardstream.ledger.exports import FILES, MANIFEST

SCHEME = "s3://"
_URL = re.compile(r"s3://([A-Za-z0-9][A-Za-z0-9._-]{1,254})(?:/([^\x00-\x1f]*))?")
_MANIFEST_LAST = sorted(FILES, key=lambda name: name == MANIFEST)
CONNECT_SECONDS = 10
PARTS_AT_ONCE = 4


class S3Folder:
    def __init__(self, url: str) -> None:
        parts = _URL.fullmatch(url)
        names = (parts[2] or "").removesuffix("/").split("/") if parts and parts[2] else []
        if parts is None or not {"", ".", ".."}.isdisjoint(names):
            # It is not shown, since it may hold a password.
            raise ValueError(
                "must be s3://BUCKET/PREFIX; the credentials and the endpoint go in AWS_ variables"
            )
        self._bucket, self._prefix = parts[1], "".join(f"{name}/" for name in names)

    def __str__(self) -> str:
        return f"{SCHEME}{self._bucket}/{self._prefix}".removesuffix("/")

    def check_unused(self) -> None:
        """What an upload left when it was killed has no manifest, and may be written over."""
        with self._failures("write"):
            found = self._client.list_objects_v2(
                Bucket=self._bucket, Prefix=self._prefix, MaxKeys=len(FILES) + 1
            )
        for name in (one["Key"].removeprefix(self._prefix) for one in found.get("Contents", ())):
            if name not in ("", *_MANIFEST_LAST[:-1]):
                raise WardstreamError(f"{self} is not empty: it holds {name}")

    def upload(self, folder: Path) -> None:
        """An object appears only whole, and the manifest goes last. So with a manifest, all of it is there."""
        from boto3.s3.transfer import TransferConfig

        self.check_unused()
        begun, transfer = [], TransferConfig(max_concurrency=PARTS_AT_ONCE)
        try:
            with self._failures("write"):
                for name in _MANIFEST_LAST:
                    begun.append(name)
                    self._client.upload_file(
                        str(folder / name), self._bucket, self._prefix + name, Config=transfer
                    )
        except BaseException:
            with suppress(WardstreamError), self._failures("write"):
                for name in reversed(begun):
                    self._client.delete_object(Bucket=self._bucket, Key=self._prefix + name)
            raise

    def download(self, names: Sequence[str], folder: Path) -> None:
        """One that is missing is left out, for the reader to name."""
        from botocore.exceptions import ClientError

        with self._failures("read"):
            for name in names:
                try:
                    self._client.download_file(self._bucket, self._prefix + name, str(folder / name))
                except ClientError as error:
                    if error.response["Error"].get("Code") != "404":
                        raise

    @cached_property
    def _client(self) -> Any:
        import boto3  # It is slow to import, and wardstream-client lacks it.
        from botocore.config import Config

        return boto3.Session().client("s3", config=Config(connect_timeout=CONNECT_SECONDS))

    @contextmanager
    def _failures(self, verb: str) -> Iterator[None]:
        from boto3.exceptions import Boto3Error
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield
        except (Boto3Error, BotoCoreError, ClientError, ValueError) as error:
            cause = re.sub(r"//[^/\s]*@", "//", str(error))  # An endpoint's URL may hold a password.
            raise WardstreamError(f"cannot {verb} {self}: {cause}") from None
