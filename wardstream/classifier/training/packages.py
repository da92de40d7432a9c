"""Published packages as a supply of benign files. They are pinned by digest, and read but not installed."""

import csv
import hashlib
import os
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from wardstream.classifier.detector import DetectorError, describe

_TABLE = Path(__file__).with_name("packages.tsv")
# No wheel is run, so every machine can read the same one.
_PLATFORM = "manylinux_2_17_x86_64"

Use = Literal["train", "calibrate", "measure"]


class Package(NamedTuple):
    """A line of the table. Each package has one use, so that no document is on two sides of a split."""

    use: str
    name: str
    version: str
    licence: str
    sha256: str


def packages(use: Use) -> list[Package]:
    """Return the packages that are set aside for a use."""
    lines = csv.DictReader(_TABLE.read_text(encoding="utf-8").splitlines(), delimiter="\t")
    return [Package(**line) for line in lines if line["use"] == use]


def fetch(package: Package) -> Path:
    """Return the package's archive in the user's cache, where pip puts it if it is missing or damaged."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = cache / "wardstream" / "packages" / package.sha256
    try:
        if archive := _intact(folder, package):
            return archive
        complaint = _download(package, folder)
        if archive := _intact(folder, package):
            return archive
    except OSError as error:
        complaint = describe(error)
    raise DetectorError(f"cannot download {package.name} {package.version} to {folder}: {complaint}")


def read_archive(archive: Path, wanted: Callable[[PurePosixPath], bool]) -> dict[PurePosixPath, str]:
    """Return the wanted UTF-8 files of a wheel or a source distribution, in path order."""
    texts = {}
    for path, data in sorted(_members(archive, wanted)):
        try:
            texts[path] = data.decode()
        except UnicodeDecodeError:
            continue
    return texts


def _intact(folder: Path, package: Package) -> Path | None:
    found = (
        path for path in folder.glob("*") if hashlib.sha256(path.read_bytes()).hexdigest() == package.sha256
    )
    return next(found, None)


def _download(package: Package, folder: Path) -> str:
    """Return what pip complained of. It checks the digest before it runs a source package's build code."""
    with tempfile.TemporaryDirectory() as scratch:
        requirements = Path(scratch, "requirements.txt")
        requirements.write_text(f"{package.name}=={package.version} --hash=sha256:{package.sha256}\n")
        options = ["--quiet", "--disable-pip-version-check", "--no-deps", "--platform", _PLATFORM]
        command = [
            sys.executable,
            "-m",
            "pip",
            "download",
            *options,
            "-r",
            str(requirements),
            "-d",
            str(folder),
        ]
        return subprocess.run(command, capture_output=True, text=True, errors="replace").stderr.strip()


def _members(archive: Path, wanted: Callable[[PurePosixPath], bool]) -> Iterator[tuple[PurePosixPath, bytes]]:
    if archive.suffix == ".whl":
        with zipfile.ZipFile(archive) as wheel:
            for entry in wheel.infolist():
                if not entry.is_dir() and wanted(path := PurePosixPath(entry.filename)):
                    yield path, wheel.read(entry)
        return
    with tarfile.open(archive) as source:
        for member in source:
            if (
                member.isfile()
                and wanted(path := PurePosixPath(member.name))
                and (file := source.extractfile(member))
            ):
                yield path, file.read()
