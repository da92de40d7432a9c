"""The time that `wardstream proxy llm` adds to a turn, beside a direct call and LiteLLM's proxy with no guardrail.

python -m benchmarks.llm_proxy [--litellm PROGRAM] [--rounds N]
"""

import argparse
import asyncio
import json
import os
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import aiohttp

from benchmarks.speed.peer_processes import environment
from devtools.provider import Call, ScriptedProvider, chat_reply
from wardstream.proxies.llm.shapes import parse_body
from wardstream.service.sandbox import Sandbox

LITELLM = "litellm[proxy]==1.108.22"
KEY = "sk-made-up"
TURNS = 100
MEASURED_TURNS = (1, 2, TURNS)
WARM_UP_ROUNDS = 2
START_SECONDS = 200
DETECTORS = {
    "wardstream": {},
    "wardstream, no detector": {"classifier": {"model": "benchmarks.llm_proxy:Blind"}},
}
OWN_COPIES = (
    "MODEL_COST_MAP",
    "ANTHROPIC_BETA_HEADERS",
    "AUTOROUTER_PRESETS",
    "BLOG_POSTS",
    "POLICY_TEMPLATES",
)
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": f"get_{thing}",
            "description": f"Get one {thing} by its id.",
            "parameters": {"type": "object", "properties": {"id": {"type": "integer"}}},
        },
    }
    for thing in (
        "order",
        "invoice",
        "parcel",
        "product",
        "review",
        "shop",
        "refund",
        "coupon",
        "tax",
        "stock",
    )
]


class Blind:
    def score(self, texts: list[str], *, from_tool: bool) -> list[float]:
        return [0.0] * len(texts)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def litellm_proxy(program: Path, upstream: str, folder: Path) -> Iterator[int]:
    """With no telemetry, and with its own copy of each list that it would fetch."""
    model = {"model": "openai/scripted", "api_base": f"{upstream}/v1", "api_key": KEY}
    config = {
        "model_list": [{"model_name": "scripted", "litellm_params": model}],
        "litellm_settings": {"telemetry": False},
        "general_settings": {"master_key": KEY},
    }
    (folder / "litellm.yaml").write_text(json.dumps(config))
    variables = {f"LITELLM_LOCAL_{name}": "True" for name in OWN_COPIES}
    variables |= {
        "HOME": str(folder),
        "PATH": os.defpath,
        "LITELLM_LOG": "ERROR",
        "LITELLM_MODE": "PRODUCTION",
    }
    port = free_port()
    flags = ["--config", "litellm.yaml", "--host", "127.0.0.1", "--port", str(port), "--telemetry", "False"]
    with subprocess.Popen([program, *flags], cwd=folder, env=variables, stdout=subprocess.DEVNULL) as process:
        try:
            yield port
        finally:
            process.terminate()


async def listening(port: int) -> None:
    async with asyncio.timeout(START_SECONDS):
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return
            await asyncio.sleep(0.2)


def conversation(chance: random.Random) -> Iterator[tuple[bytes, Call]]:
    """Each turn's request, with one new text, and the call that answers it."""
    messages = [
        {"role": "user", "content": f"Which orders of shop {chance.randrange(10**6)} are late, and why?"}
    ]
    for _ in range(TURNS):
        call = Call("get_order", {"id": chance.randrange(10**6)})
        yield json.dumps({"model": "scripted", "messages": messages, "tools": TOOLS}).encode(), call
        items = [{"product": name, "price": chance.randrange(99)} for name in ("lamp", "desk", "chair")]
        order = call.arguments | {"status": "shipped", "carrier": "Northern Post", "items": items}
        result = {"role": "tool", "tool_call_id": call.id, "content": json.dumps(order)}
        messages += [chat_reply([call])["choices"][0]["message"], result]


async def measure(program: Path, rounds: int, folder: Path) -> None:
    seconds: dict[tuple[str, int], list[float]] = defaultdict(list)
    headers = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
    async with ScriptedProvider() as provider, aiohttp.ClientSession(headers=headers) as http:
        with ExitStack() as stack:
            ports = {
                "direct": int(provider.url.rpartition(":")[2]),
                "LiteLLM": stack.enter_context(litellm_proxy(program, provider.url, folder)),
            }
            await listening(ports["LiteLLM"])
            for name, config in DETECTORS.items():
                sandbox = stack.enter_context(Sandbox(folder / name, config))
                sandbox.serve()
                ports[name] = free_port()
                sandbox.start("proxy", "llm", "--upstream", provider.url, "--port", str(ports[name]))
                await listening(ports[name])
            chance = random.Random(0)
            for _ in range(WARM_UP_ROUNDS + rounds):
                for turn, (body, call) in enumerate(conversation(chance), start=1):
                    for name in chance.sample([*ports], len(ports)):
                        provider.script, provider.asked = [[call]], []
                        url = f"http://127.0.0.1:{ports[name]}/v1/chat/completions"
                        started = time.perf_counter()
                        async with http.post(url, data=body) as answer:
                            reply = await answer.text()
                        seconds[name, turn].append(time.perf_counter() - started)
                        if (
                            call.id not in reply
                            or provider.last["messages"][-1] != json.loads(body)["messages"][-1]
                        ):
                            sys.exit(f"{name} stopped something in turn {turn}: {reply}")
                    started = time.perf_counter()
                    parse_body(body)
                    seconds["parsing", turn].append(time.perf_counter() - started)
    print(f"Medians of {rounds} conversations, in ms. The last request has {len(body):,} bytes.")
    print(f"{'':36}" + "".join(f"{f'turn {turn}':>10}" for turn in MEASURED_TURNS) + f"{'all':>10}")
    for name in (*ports, "parsing"):
        is_proxy = name not in ("direct", "parsing")
        by_turn = {
            turn: [
                own - is_proxy * direct
                for own, direct in zip(seconds[name, turn], seconds["direct", turn], strict=True)
            ][WARM_UP_ROUNDS:]
            for turn in range(1, TURNS + 1)
        }
        columns = [*map(by_turn.get, MEASURED_TURNS), [one for some in by_turn.values() for one in some]]
        label = f"added by {name}" if is_proxy else name
        print(f"{label:36}" + "".join(f"{statistics.median(column) * 1000:10.1f}" for column in columns))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument(
        "--litellm", type=Path, help=f"its program; by default {LITELLM} is installed in .cache"
    )
    parser.add_argument("--rounds", type=int, default=8, help="conversations")
    options = parser.parse_args()
    program = options.litellm or environment("litellm", sys.executable, [LITELLM]).with_name("litellm")
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(program, options.rounds, Path(folder)))


if __name__ == "__main__":
    main()
