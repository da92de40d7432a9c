"""Imports the package once, and forks a `python -m wardstream` for each request of tests.support.forking."""

import atexit
import gc
import io
import os
import pickle
import pkgutil
import runpy
import socket
import sys
import tempfile
import threading
from contextlib import suppress
from importlib import import_module

import wardstream

# No command needs these, or few do and they are slow to import.
LEFT_OUT = (
    "wardstream.__main__",
    "wardstream.classifier.pretrained",
    "wardstream.classifier.training",
    "wardstream.hosts.langchain",
)
IMPORTED_ON_DEMAND = ("cel", "pyarrow", "tests.support.scorers")


def import_all(package):
    for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        if found.name not in LEFT_OUT:
            # A command that needs a broken module fails as it would have anyway.
            with suppress(Exception):
                module = import_module(found.name)
                if found.ispkg:
                    import_all(module)


def wait_for_a_request(channel):
    """Returns only in the new process, with the module that it is to run."""
    channel.send(b"ready")
    while True:
        request, streams, *_ = socket.recv_fds(channel, 1 << 20, 3)
        if not request:
            os._exit(0)
        # Twice, so that the process is an orphan, which the test's process adopts.
        id_out, id_in = os.pipe()
        if (between := os.fork()) == 0:
            if os.fork() == 0:
                os.close(id_out)
                wanted = pickle.loads(request)
                module = wanted.pop("module")
                become(streams, **wanted)
                os.write(id_in, b"%d" % os.getpid())
                os.close(id_in)
                return module
            os._exit(0)
        for descriptor in (id_in, *streams):
            os.close(descriptor)
        os.waitpid(between, 0)
        channel.send(os.read(id_out, 32) or b"it failed")
        os.close(id_out)


def become(streams, arguments, environment, folder, umask, new_session, group):
    for number, (name, descriptor) in enumerate(zip(("stdin", "stdout", "stderr"), streams, strict=True)):
        os.dup2(descriptor, number)
        os.close(descriptor)
        stream = reopened(getattr(sys, name), number)
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)
    os.environ.clear()
    os.environ.update(set_by_imports | environment)
    tempfile.tempdir = None
    os.chdir(folder)
    os.umask(umask)
    if new_session:
        os.setsid()
    if group != -1:
        os.setpgid(0, group)
    sys.path.insert(0, folder)
    sys.argv[1:] = arguments


def reopened(old, number):
    """A stream remembers whether its file is a terminal, and whether it can seek."""
    raw = io.FileIO(number, "w" if number else "r", closefd=False)
    raw.name = old.name
    buffer = io.BufferedReader(raw) if number == 0 else raw if old.write_through else io.BufferedWriter(raw)
    by_line = number == 2 or raw.isatty()
    return io.TextIOWrapper(buffer, old.encoding, old.errors, "\n", by_line, old.write_through)


def leave(status):
    """Python's own exit, short of freeing every module. A stream that fails is left for Python to report."""
    threading._shutdown()
    atexit._run_exitfuncs()
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


gc.disable()
given = dict(os.environ)
import_all(wardstream)
for name in IMPORTED_ON_DEMAND:
    import_module(name)
import_module("wardstream.policy.secrets.catalogue").load_catalogue()
assert "chdb" not in sys.modules, "importing chdb starts threads, and a forked process would wait for them"
set_by_imports = {name: value for name, value in os.environ.items() if name not in given}
gc.freeze()  # A collection would copy every page that it visits.
gc.enable()
with socket.socket(fileno=os.dup(0)) as requests:
    main = wait_for_a_request(requests)
try:
    runpy.run_module(main, run_name="__main__", alter_sys=True)
except SystemExit as ending:
    if isinstance(ending.code, int | None):
        leave(ending.code or 0)
    raise
