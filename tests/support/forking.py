"""`python -m wardstream` without the wait for its imports, which is most of what a command takes.

The process is forked from tests.support.fork_server and then adopted by the test's own. So it is a real child, with
its own id, streams, environment and exit. Adoption needs Linux. `pytest --cold` starts each process anew.
"""

import ctypes
import inspect
import os
import pickle
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
_PR_SET_CHILD_SUBREAPER = 36
# These are read before or during the imports, so a process that changes one starts anew.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "SSL_", "LD_", "TEST_LATER_RELEASE")
_SCRIPT = str(Path(sys.executable).with_name("wardstream"))
_MODULES = ("wardstream", "tests.support.altered", "chaos.launcher")
_UNSUPPORTED = ("executable", "preexec_fn", "pass_fds", "shell", "gid", "gids", "uid")


def _start_settings(environment):
    named = {name: str(value) for name, value in environment.items() if name.startswith(_READ_AT_START)}
    return {"PYTHONPATH": str(ROOT)} | named


def _module_and_arguments(command):
    match command:
        case [sys.executable, "-m", module, *arguments] if module in _MODULES:
            return module, arguments
        case [program, *arguments] if program == _SCRIPT:
            return "wardstream", arguments
    return None, []


class ForkServer:
    def __init__(self):
        self._environment = os.environ | {"PYTHONPATH": str(ROOT)}
        self._process = None
        self._one_at_a_time = threading.Lock()

    def can_start(self, module, arguments, environment):
        return (
            module is not None
            and arguments[:1] != ["hook"]  # It imports little, and what it imports when is part of its job.
            and _start_settings(environment) == _start_settings(self._environment)
        )

    def start(self, streams, **request):
        """The id of the new child."""
        with self._one_at_a_time:
            if self._process is None:
                self._launch()
            with _adopting_orphans():
                socket.send_fds(self._channel, [pickle.dumps(request)], streams)
                return int(self._channel.recv(32))

    def stop(self):
        if self._process is not None:
            self._channel.close()
            self._process.wait()

    def _launch(self):
        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            command = [sys.executable, "-P", "-m", "tests.support.fork_server"]
            self._process = subprocess.Popen(command, stdin=theirs, env=self._environment)
        assert self._channel.recv(32) == b"ready", "the fork server did not start"


@contextmanager
def _adopting_orphans():
    """Only for a moment: nobody here would wait for the orphans of other processes."""
    prctl = ctypes.CDLL(None).prctl
    assert prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1)) == 0
    try:
        yield
    finally:
        prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(0))


def _umask():
    return int(Path("/proc/self/status").read_text().partition("Umask:")[2].split()[0], 8)


@contextmanager
def forking_commands():
    """Meanwhile `subprocess`, and all that is built on it, takes what it can from a fork server."""
    server, start_anew = ForkServer(), subprocess.Popen._execute_child
    signature = inspect.signature(start_anew)

    def start(process, *options):
        given = signature.bind(process, *options).arguments
        words = given["args"] if isinstance(given["args"], list | tuple) else []
        module, arguments = _module_and_arguments([os.fsdecode(word) for word in words])
        environment = dict(os.environ if given["env"] is None else given["env"])
        if any(given[name] for name in _UNSUPPORTED) or not server.can_start(module, arguments, environment):
            return start_anew(process, *options)
        ends = [given[name] for name in ("p2cread", "c2pwrite", "errwrite")]
        process.pid = server.start(
            [number if end == -1 else end for number, end in enumerate(ends)],
            module=module,
            arguments=arguments,
            environment={name: os.fspath(value) for name, value in environment.items()},
            folder=str(Path(given["cwd"] or os.curdir).resolve()),
            umask=_umask() if given["umask"] == -1 else given["umask"],
            new_session=given["start_new_session"],
            group=given["process_group"],
        )
        process._child_created = True
        pipes = ("p2cread", "p2cwrite", "c2pread", "c2pwrite", "errread", "errwrite")
        return process._close_pipe_fds(*(given[name] for name in pipes))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(subprocess.Popen, "_execute_child", start)
        try:
            yield
        finally:
            server.stop()
