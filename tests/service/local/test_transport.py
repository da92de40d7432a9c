"""Who answers: the home's service, or the command itself in its turn."""

import json
import math
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing

import pytest

from tests.support.deployments import eventually
from wardstream.client import AsyncClient
from wardstream.client.http import HttpTransport
from wardstream.config import load_config
from wardstream.locks import HomeBusy, holding_data, is_served
from wardstream.service.local.transport import LocalTransport

READ = json.dumps({"session_id": "s", "action_type": "read"})


def test_parallel_commands_and_a_service_that_starts_meanwhile_each_get_a_turn(fresh):
    with ThreadPoolExecutor(6) as pool:
        early = list(pool.map(lambda _: fresh.succeed("gate", "--json", READ), range(4)))
        with holding_data(fresh.home, 0):
            waiting = [pool.submit(fresh.succeed, "gate", "--json", READ) for _ in range(2)]
            service = fresh.start("serve", "--port", "0")
            eventually(lambda: is_served(fresh.home))
        verdicts = [json.loads(text) for text in early + [command.result() for command in waiting]]
    assert len({verdict["record"]["seq"] for verdict in verdicts}) == 6
    assert service.poll() is None
    assert fresh.verified() == 8


def test_a_command_that_gets_no_turn_gives_no_verdict(fresh):
    with holding_data(fresh.home, 0):
        assert "no turn in 0.2 s" in fresh.fail("gate", "--timeout", "0.2", "--json", READ)


@pytest.fixture
def transport_to(fresh):
    def transport_to(**options):
        http = HttpTransport(token_file="admin")
        return LocalTransport(fresh.home, lambda: load_config(None, fresh.home), http, **options)

    return transport_to


async def every_kind_of_request(transport):
    """How many sessions are listed and how many gates are in the trail, after one more gate in a new session."""
    await AsyncClient(transport=transport).gate(session_id=uuid.uuid4().hex, action_type="read")
    listed = await transport.call("GET", "/v1/sessions", seconds=60)
    pages = transport.pages("POST", "/v1/records/search", {"event_type": "action_gate"})
    return len(listed["sessions"]), len([line async for page in pages for line in page if "row" in line])


async def test_one_transport_goes_on_while_a_service_starts_and_stops(fresh, transport_to):
    async with aclosing(transport_to()) as transport:
        assert await every_kind_of_request(transport) == (1, 1)
        fresh.serve()
        assert await every_kind_of_request(transport) == (2, 2)
        fresh.stop()
        assert await every_kind_of_request(transport) == (3, 3)


async def test_requests_of_every_kind_share_a_held_turn_until_it_is_closed(fresh, transport_to):
    async with aclosing(transport_to(hold_seconds=math.inf)) as transport:
        assert [await every_kind_of_request(transport) for _ in range(2)] == [(1, 1), (2, 2)]
        with pytest.raises(HomeBusy), holding_data(fresh.home, 0):
            pass
    assert fresh.verified() == 4 + 2  # The searches.


async def test_a_stream_that_is_left_half_way_frees_the_home(fresh, transport_to):
    fresh.succeed("gate", "--json", READ)
    async with aclosing(transport_to().pages("POST", "/v1/records/search", {})) as pages:
        assert "row" in (await anext(pages))[0]
    fresh.succeed("gate", "--timeout", "20", "--json", READ)


@pytest.mark.parametrize("command", [["gate", "--json", READ], ["sessions", "list"], ["verify"]])
@pytest.mark.parametrize("is_named", [True, False])
def test_a_command_that_a_service_answers_imports_no_stage(embedded, command, is_named):
    embedded.publish({})
    environment = embedded.environment | ({"WARDSTREAM_URL": embedded.url} if is_named else {})
    arguments = [sys.executable, "-X", "importtime", "-m", "wardstream", *command]
    result = subprocess.run(arguments, env=environment, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "wardstream.client.http" in imported
    assert not imported & {"wardstream.streams", "wardstream.classifier", "fastapi", "clickhouse_connect"}
