import errno
import fcntl
import os

import pytest

from wardstream.home import Home, write_private
from wardstream.hosts.claude_code.host import HOST
from wardstream.hosts.hook.arrears import Arrears
from wardstream.hosts.hook.options import Options
from wardstream.streams.signing.notary import KeyFile

FULL_SYNC = 51


@pytest.fixture
def synced(monkeypatch):
    """The inode of each, and the names in it at that moment if it is a folder."""
    seen = []

    def note(descriptor):
        names = sorted(os.listdir(descriptor)) if os.path.isdir(descriptor) else None  # noqa: PTH112, PTH208
        seen.append((os.fstat(descriptor).st_ino, names))

    monkeypatch.delattr(fcntl, "F_FULLFSYNC", raising=False)
    monkeypatch.setattr(os, "fsync", note)
    return seen


def failing(number):
    def fail(*_):
        raise OSError(number, os.strerror(number))

    return fail


def test_the_file_is_synced_and_then_the_folder_with_its_new_name(tmp_path, synced):
    write_private(tmp_path / "note", "text")
    assert synced == [((tmp_path / "note").stat().st_ino, None), (tmp_path.stat().st_ino, ["note"])]


def test_every_new_folder_above_the_signing_key_is_synced(tmp_path, synced):
    home = Home(tmp_path / "state" / "home")
    KeyFile(home).ensure()
    paths = (home.signing_key, *home.signing_key.parents[:4])
    assert {inode for inode, _ in synced} == {path.stat().st_ino for path in paths}


@pytest.mark.parametrize("note", [lambda one: one.note_unscanned("WebFetch"), Arrears.note_fork])
def test_a_hooks_note_of_what_went_unscanned_is_synced(tmp_path, synced, note):
    assert note(Arrears(Options(HOST, [HOST.name, "--home", str(tmp_path)]), "session"))
    (name,) = (path.name for path in (tmp_path / "hook").iterdir())
    assert ((tmp_path / "hook").stat().st_ino, [name]) in synced


def test_on_macos_the_drives_cache_is_flushed(tmp_path, synced, monkeypatch):
    commands = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", FULL_SYNC, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: commands.append(command))
    write_private(tmp_path / "note", "text")
    assert (commands, synced) == ([FULL_SYNC] * 2, [])

    monkeypatch.setattr(fcntl, "fcntl", failing(errno.ENOTSUP))
    write_private(tmp_path / "note", "text")
    assert len(synced) == 2

    monkeypatch.setattr(fcntl, "fcntl", failing(errno.EIO))
    with pytest.raises(OSError, match="Input/output"):
        write_private(tmp_path / "note", "lost")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["text"]
