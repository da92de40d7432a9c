"""What docs/public-api.md lists is there, and it lists what version 0.1.0's manual showed."""

import inspect
import json
import math
import re
from importlib import import_module

import click
import pytest
from pydantic import BaseModel

from tests.support.deployments import ROOT
from wardstream import client
from wardstream.cli.group import wardstream

PAGE = (ROOT / "docs" / "public-api.md").read_text()
METHODS, CLASSES = "Methods of both clients", "Results, errors and settings"

# Each name, with the parameters or attributes shown for it. Never take one out.
RELEASED = {
    "Client": "url token kafka agent_id timeout",
    "AsyncClient": "url token kafka agent_id timeout",
    "guard": "client wait on_prompt",
    "session": "session_id",
    "NoVerdict": "",
    "Refusal": "code",
    "ActionDenied": "",
    "ResultBlocked": "",
    "classify": "text session_id channel_type source_id tool",
    "gate": "session_id tool arguments action_type channel_type source_id agent_id workspace cwd after",
    "approval": "approval_id wait",
    "wait_for_scans": "session_id",
    "discard_unanswered": "session_id",
    "ClassifyVerdict": "decision",
    "GateVerdict": "recommendation approval_id",
    "ApprovalState": "status",
    "KafkaSettings": "bootstrap_servers topic_prefix security_protocol sasl_mechanism sasl_username sasl_password",
    "WardstreamMiddleware": "client session_id channel_type source_id agent_id workspace cwd on_prompt wait",
    "WardstreamMiddleware.message_node": "",
    "WardstreamMiddleware.tool_node": "tools",
}


def section(heading):
    return re.search(rf"(?ms)^#+ {re.escape(heading)}\n(.*?)(?=^#|\Z)", PAGE)[1]


def code_in(text):
    return re.findall(r"`([^`]+)`", text)


def rows(heading):
    """The code in each row's two cells."""
    lines = [line for line in section(heading).splitlines() if line.startswith("| ")][1:]
    assert lines
    return [tuple(map(code_in, line.split("|")[1:3])) for line in lines]


def signatures(heading):
    """Each name's signature, or None where the page gives only the name."""
    parts = (listed.partition("(") for (listed,), _ in rows(heading))
    return {
        name: inspect.signature(eval(f"lambda {rest[:-1]}: None", {"inf": math.inf})) if rest else None
        for name, _, rest in parts
    }


def positional(signature):
    return [one.name for one in signature.parameters.values() if one.kind <= one.POSITIONAL_OR_KEYWORD]


@pytest.mark.parametrize(
    ("heading", "owner"),
    [
        ("`wardstream`", import_module("wardstream")),
        ("`wardstream.hosts.langchain`", import_module("wardstream.hosts.langchain")),
        (METHODS, client.Client),
        (METHODS, client.AsyncClient),
    ],
)
def test_a_call_that_fits_a_listed_signature_fits_the_real_one(heading, owner):
    for name, listed in signatures(heading).items():
        found = owner
        for part in name.split("."):
            found = getattr(found, part)
        if listed is None:
            assert issubclass(found, client.WardstreamError)
            continue
        real = inspect.signature(found)
        real = real.replace(parameters=[one for one in real.parameters.values() if one.name != "self"])
        shapes = {one.name: (one.kind, one.default) for one in real.parameters.values()}
        for one in listed.parameters.values():
            assert shapes.pop(one.name, None) == (one.kind, one.default), f"{name}: {one}"
        assert positional(real)[: len(positional(listed))] == positional(listed), name
        assert inspect.Parameter.empty not in [default for _, default in shapes.values()], name


def test_every_exported_name_is_listed():
    assert set(import_module("wardstream").__all__) == set(signatures("`wardstream`"))
    assert set(client.__all__) == {*signatures("`wardstream`"), *(name for (name,), _ in rows(CLASSES))}


def test_the_listed_attributes_are_there():
    verdict = client.GateVerdict.model_construct(explanation="")
    errors = (client.Refusal("", ""), client.ActionDenied(verdict, ""), client.ResultBlocked(verdict))
    _, *of_every_verdict = code_in(section(CLASSES).partition("|")[0])
    for (name,), listed in rows(CLASSES):
        found = getattr(client, name)
        if issubclass(found, BaseModel):
            real = found.model_fields
        else:
            (real,) = (vars(error) for error in errors if type(error) is found)
        assert {*listed, *of_every_verdict * name.endswith("Verdict")} <= set(real), name


def test_the_released_names_are_listed():
    listed = {name: set(attributes) for (name,), attributes in rows(CLASSES)}
    for heading in ("`wardstream`", "`wardstream.hosts.langchain`", METHODS):
        for name, signature in signatures(heading).items():
            listed.setdefault(name, set()).update(signature.parameters if signature else ())
    for name, shown in RELEASED.items():
        assert set(shown.split()) <= listed[name], name


def test_the_listed_commands_take_their_arguments_and_options():
    for (listed,), options in rows("Commands"):
        command = wardstream
        for word in filter(str.islower, listed.split()):
            command = command.get_command(None, word)
            assert command is not None, listed
        arguments = [one for one in command.params if isinstance(one, click.Argument)]
        assert len(arguments) >= sum(map(str.isupper, listed.split())), listed
        assert set(options) <= {name for one in command.params for name in one.opts}, listed


def test_the_hook_command_takes_its_options(embedded, tmp_path):
    embedded.publish({})
    values = {
        "--on-failure": "block",
        "--send": "all",
        "--agent": "default",
        "--advisories": "none",
        "--home": str(tmp_path),
        "--url": embedded.url,
        "--token-file": str(embedded.home.token("agent")),
        "--seconds": "60",
    }
    (((command,), options),) = rows("The hook command")
    words = [*command.split(), *(word for option in options for word in (option, values[option]))]
    call = {"session_id": "public", "tool_name": "Bash", "tool_input": {"command": "ls"}}
    event = json.dumps({"hook_event_name": "PreToolUse", **call})
    assert embedded.succeed(*words, stdin=event) == ""
    assert "deny" in embedded.succeed(*words, "--unknown", "1", stdin=event)


def test_the_listed_routes_are_served(embedded):
    paths = embedded.http("GET", "/openapi.json").json()["paths"]
    served = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    assert {route for _, routes in rows("Routes") for route in routes} <= served


def test_the_listed_variables_are_those_that_the_source_names():
    source = "".join(file.read_text() for file in (ROOT / "wardstream").rglob("*.py"))
    listed = {name for (name,), _ in rows("Environment variables")}
    assert listed == set(re.findall(r'"(WARDSTREAM_[A-Z_]+)"', source))
