"""Having Linux keep a process to a few files. chDB's function `file` heeds neither `readonly` nor grants."""

import ctypes
import os
import struct
import sys
from collections.abc import Iterable
from pathlib import Path

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION, _PATH_BENEATH, _NO_NEW_PRIVILEGES = 1, 1, 38
_READ_FILE, _READ_FOLDER = 1 << 2, 1 << 3
_RIGHTS_IN_VERSION = {1: 13, 2: 14}
_RIGHTS_SINCE = 15


def keep_to(own: Path, readable: Iterable[Path]) -> None:
    """It binds this thread and those that it starts later. Where there is no Landlock, it does nothing."""
    if (version := version_here()) < 1:
        return
    every_right = (1 << _RIGHTS_IN_VERSION.get(version, _RIGHTS_SINCE)) - 1
    ruleset = _checked(_syscall(_CREATE_RULESET, struct.pack("=Q", every_right), 8, 0))
    rights = {path: _READ_FILE | _READ_FOLDER * path.is_dir() for path in readable if path.exists()}
    for path, allowed in (rights | {own: every_right}).items():
        opened = os.open(path, getattr(os, "O_PATH", 0))
        _checked(_syscall(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", allowed, opened), 0))
        os.close(opened)
    _checked(_call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0))
    _checked(_syscall(_RESTRICT_SELF, ruleset, 0))
    os.close(ruleset)


def version_here() -> int:
    return max(_syscall(_CREATE_RULESET, 0, 0, _ASK_VERSION), 0) if sys.platform == "linux" else 0


def _syscall(*arguments: int | bytes) -> int:
    return _call("syscall", *arguments)


def _call(name: str, *arguments: int | bytes) -> int:
    function = getattr(ctypes.CDLL(None, use_errno=True), name)
    return int(function(*(ctypes.c_long(one) if isinstance(one, int) else one for one in arguments)))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"Landlock: {os.strerror(ctypes.get_errno())}")
    return result
