"""A real S3 server on loopback: SeaweedFS, whose `weed` has to be on the PATH."""

import json
import os
import secrets
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from devtools.broker import free_ports

BUCKET = "audit"
START_SECONDS = 60
NO_AMBIENT_AWS = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "BOTO_CONFIG": os.devnull,
}
"""So that boto3 finds no credentials of the machine, and asks no other host for any."""


class NoS3(Exception):
    pass


class S3Server(NamedTuple):
    environment: dict[str, str]
    client: Any
    process: subprocess.Popen


@contextmanager
def running_s3(folder: Path) -> Iterator[S3Server]:
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError

    if (weed := shutil.which("weed")) is None:
        raise NoS3("needs SeaweedFS: put `weed` on the PATH")
    key, secret = "tester", secrets.token_hex(16)
    user = {"name": key, "credentials": [{"accessKey": key, "secretKey": secret}], "actions": ["Admin"]}
    (folder / "users.json").write_text(json.dumps({"identities": [user]}))
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    options = ports | {
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "dir": folder,
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 1024,
        "volume.max": 32,
        "filer.localSocket": "filer.sock",
        "s3": "true",
        "s3.config": folder / "users.json",
        "s3.localSocket": "s3.sock",
        "s3.port.iceberg": 0,
    }
    environment = NO_AMBIENT_AWS | {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_ACCESS_KEY_ID": key,
        "AWS_SECRET_ACCESS_KEY": secret,
    }
    client = boto3.Session(key, secret, region_name="us-east-1").client(
        "s3",
        endpoint_url=environment["AWS_ENDPOINT_URL"],
        config=Config(retries={"total_max_attempts": 1}, proxies={}),
    )
    command = [weed, "server", *(f"-{name}={value}" for name, value in options.items())]
    with (
        (folder / "weed.log").open("wb") as log,
        subprocess.Popen(command, cwd=folder, env=NO_AMBIENT_AWS, stdout=log, stderr=log) as process,
    ):
        try:
            deadline = time.monotonic() + START_SECONDS
            while process.poll() is None and time.monotonic() < deadline:
                with suppress(BotoCoreError, ClientError):
                    if not client.list_buckets()["Buckets"]:
                        client.create_bucket(Bucket=BUCKET)
                    client.put_object(Bucket=BUCKET, Key="ready", Body=b"x" * 4096)
                    break
                time.sleep(0.2)
            else:
                raise RuntimeError(f"SeaweedFS did not start: {(folder / 'weed.log').read_text()[-2000:]}")
            yield S3Server(environment, client, process)
        finally:
            process.kill()
