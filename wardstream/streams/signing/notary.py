"""A signer's two files: its key, and the newest checkpoint that it signed for each chain."""

import json
import logging
import os
from base64 import b64decode
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from wardstream.errors import WardstreamError
from wardstream.home import Home, make_folder, write_private
from wardstream.ledger.checkpoints import Checkpoint
from wardstream.ledger.keys import Keyring
from wardstream.ledger.log import WAY_BACK, LostState
from wardstream.ledger.notes import BadNote, SigningKey, VerifierKey, base64_text

logger = logging.getLogger(__name__)


class KeyFile:
    def __init__(self, home: Home) -> None:
        self.path = home.signing_key
        self._home = home

    def read(self) -> Keyring | None:
        try:
            stored = json.loads(self.path.read_bytes())
            keyring = Keyring(
                SigningKey(b64decode(stored["private"])), stored["successions"], stored.get("revoked", [])
            )
            keyring.verifiers()
            list(map(VerifierKey.parse, keyring.revoked))
        except FileNotFoundError:
            return None
        except OSError as error:
            raise WardstreamError(f"cannot read {self.path}: {error.strerror}") from None
        except (ValueError, KeyError, TypeError, AttributeError, BadNote):
            raise LostState(f"the signing key {self.path} is damaged: {WAY_BACK}") from None
        return keyring

    def ensure(self) -> Keyring:
        if keyring := self.read():
            return keyring
        with self._editing():
            return self.read() or self._write(Keyring(SigningKey(os.urandom(32))))

    def rotate(self) -> Keyring:
        with self._editing():
            if (keyring := self.read()) is None:
                raise WardstreamError(f"there is no key at {self.path} to hand over from")
            return self._write(keyring.rotated(SigningKey(os.urandom(32))))

    def revoke(self, key: VerifierKey) -> Keyring:
        with self._editing():
            if (keyring := self.read()) is None:
                raise WardstreamError(f"there is no key at {self.path} to sign the revocation")
            if key == keyring.key.verifier:
                raise WardstreamError("that key is still in use: run `wardstream keys rotate` first")
            return self._write(keyring._replace(revoked=[*dict.fromkeys([*keyring.revoked, str(key)])]))

    def _write(self, keyring: Keyring) -> Keyring:
        stored = {"v": 1, "private": base64_text(keyring.key.seed), "successions": keyring.successions}
        stored |= {"revoked": keyring.revoked} if keyring.revoked else {}
        write_private(self.path, json.dumps(stored, indent=1) + "\n")
        return keyring

    @contextmanager
    def _editing(self) -> Iterator[None]:
        self._home.create()
        make_folder(self.path.parent)
        with FileLock(self.path.with_suffix(".lock"), mode=0o600):
            yield


class Notary:
    """Its folder of checkpoints is apart from the log and the archive, so it shows when both have lost records."""

    def __init__(self, home: Home) -> None:
        self._folder = home.checkpoints
        self._key_file = KeyFile(home)
        self._keyring: Keyring | None = None
        self._read_at: tuple[int, int] | None = None

    def keyring(self) -> Keyring | None:
        """Read again when the file changes, so that a rotation needs no restart. It never stops verdicts."""
        try:
            status = self._key_file.path.stat()
            if (version := (status.st_ino, status.st_mtime_ns)) != self._read_at:
                self._read_at = version
                self._keyring = self._key_file.read()
        except WardstreamError as error:
            logger.error("the signing key is not taken up: %s", error)
        except OSError:
            pass
        return self._keyring

    def file_of(self, log_id: str, chain: int) -> Path:
        return self._folder / f"{log_id}-{chain}.txt"

    def kept(self, log_id: str, chain: int) -> Checkpoint | None:
        path = self.file_of(log_id, chain)
        return _read_checkpoint(path) if path.exists() else None

    def all_kept(self) -> list[Checkpoint]:
        return [_read_checkpoint(path) for path in sorted(self._folder.glob("*.txt"))]

    def keep(self, note: str) -> None:
        new = Checkpoint.in_note(note)
        # Workers may share the folder, and a deposed one may be late.
        if (old := self.kept(new.log_id, new.chain)) is None or old.size < new.size:
            make_folder(self._folder)
            write_private(self.file_of(new.log_id, new.chain), note)


def _read_checkpoint(path: Path) -> Checkpoint:
    try:
        return Checkpoint.in_note(path.read_text(encoding="utf-8-sig", errors="replace"))
    except BadNote as error:
        raise LostState(f"{path} is damaged ({error}): {WAY_BACK}") from None
