"""Beside the standard library's own."""

import hashlib
import json
import socket
import subprocess
import sys

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from wardstream.hosts.hook import light

texts = st.text(st.characters() | st.just("\ud800"), max_size=8)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner) | st.dictionaries(texts, inner),
    max_leaves=8,
)


def outcome_of(loads, text):
    try:
        return repr(loads(text, object_pairs_hook=tuple))
    except ValueError as error:
        return str(error)


@given(values, st.booleans())
def test_it_writes_and_reads_the_same(value, ensure_ascii):
    text = light.dumps(value, ensure_ascii=ensure_ascii)
    assert text == json.dumps(value, ensure_ascii=ensure_ascii)
    assert repr(light.loads(f" {text}\n")) == repr(json.loads(text))


@given(st.text('{}[]":,1e-\\ \n\x0c\ufeff', max_size=6) | st.binary(max_size=4))
@example('{"a": 1, "a": 2} {}')
@example('{"a": 1}'.encode("utf-16"))
def test_it_refuses_the_same(text):
    assert outcome_of(light.loads, text) == outcome_of(json.loads, text)


def test_bad_text_is_a_value_error_before_json_is_loaded():
    script = "from wardstream.hosts.hook.light import loads; loads('[{\"a\" 1}]')"
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert ended.stderr.splitlines()[-1].startswith("json.decoder.JSONDecodeError: Expecting ':'")


def test_notes_keep_their_names():
    assert light.sha256(b"note").hexdigest() == hashlib.sha256(b"note").hexdigest()


def test_it_tries_each_address(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        found = [(socket.AF_INET, socket.SOCK_STREAM, 0, "", one.getsockname()) for one in (deaf, server)]
        monkeypatch.setattr(light._socket, "getaddrinfo", lambda *_: found)
        connection = light.connect("gateway", 80, 5)
        assert connection.getpeername() == server.getsockname()
        connection.close()
        del found[1]
        with pytest.raises(ConnectionRefusedError):
            light.connect("gateway", 80, 5)
