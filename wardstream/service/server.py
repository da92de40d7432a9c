"""`wardstream serve`: the embedded pipeline, or a gateway to the workers."""

import asyncio
import logging
import socket
import threading
from collections.abc import Coroutine
from contextlib import AsyncExitStack
from functools import partial
from typing import TYPE_CHECKING, Any

from starlette.types import ASGIApp

from wardstream.classifier import load_detector
from wardstream.config import Config, warn_of_flaws
from wardstream.gateway.app import build_app
from wardstream.gateway.catching_up import CatchingUp
from wardstream.gateway.exchange import Service
from wardstream.gateway.overload import Shedding
from wardstream.gateway.shortcut import Shortcut
from wardstream.gateway.stopping import Stopping
from wardstream.gateway.token_records import keep_recording_token_changes
from wardstream.gateway.token_sharing import TokenSharing
from wardstream.gateway.tokens import Tokens
from wardstream.home import Home, write_private
from wardstream.listening.server import Server, listen
from wardstream.locks import serving
from wardstream.policy.secrets.catalogue import load_catalogue
from wardstream.service.adoption import Reader
from wardstream.service.alerting import alerting
from wardstream.service.embedded import EmbeddedStages
from wardstream.service.process import run_until_signalled
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.streams.continuity import bind
from wardstream.streams.embedded.pipeline import EmbeddedPipeline
from wardstream.streams.kafka.pipeline import KafkaPipeline
from wardstream.streams.signing.notary import Notary
from wardstream.topics.limits import CONNECTIONS
from wardstream.trail.reader import Trail

if TYPE_CHECKING:
    from wardstream.gateway.console.provider import Provider

logger = logging.getLogger(__name__)


def serve(config: Config, home: Home, host: str, port: int) -> None:
    # Few verdicts need it, so the start does not wait for it.
    threading.Thread(target=load_catalogue, name="secret-rules", daemon=True).start()
    if config.uses_kafka:
        warn_of_flaws(config, config.file or home.config)
    run_until_signalled(partial(_serve, config, home, host, port))


async def _serve(config: Config, home: Home, host: str, port: int, stop: asyncio.Event) -> None:
    async with AsyncExitStack() as stack:
        provider = _provider_of(config)
        stack.enter_context(serving(home))
        tokens = Tokens(home)
        tokens.write_first_tokens()
        listener = stack.enter_context(listen(host, port))
        url = _url_of(listener)
        write_private(home.service_url, url + "\n")
        archive = stack.enter_context(Archive(config.clickhouse, home))

        background: list[Coroutine[Any, Any, None]] = []
        pipeline: KafkaPipeline | EmbeddedPipeline
        every = config.storage.snapshot_every
        footprint = config.footprint(home, listener.getsockname()[1])
        sharing = None
        if config.uses_kafka:
            pipeline = await stack.enter_async_context(
                KafkaPipeline.open(config.kafka, home, config.clickhouse)
            )
            log_id = pipeline.log_id
            sharing = await TokenSharing.begun(tokens, pipeline.cluster)
            background.append(sharing.keep_sharing())
        else:
            detector = load_detector(config.classifier.model)
            stages = await stack.enter_async_context(
                EmbeddedStages.open(home, config, detector, footprint, snapshot_every=every, is_service=True)
            )
            pipeline, log_id = stages.pipeline, stages.log_id
            policy_file = stages.policy_file(Reader.SERVICE)
            await policy_file.adopt_if_changed(config)
            background += [policy_file.watch(config), stages.keep_noting_length()]
        # Only now, since the last one may have been revoked in another home.
        if name := tokens.restore_admin():
            logger.warning("no admin's token was left, so %s has a new one, %s", home.token("admin"), name)
        bind(
            home,
            log_id,
            is_on_kafka=config.uses_kafka,
            config=config.place(home),
            archive=config.clickhouse.place,
        )
        trail = Trail(
            pipeline.logs,
            archive,
            runs_sink=config.serve_runs_sink,
            trim_every=every,
            notary=Notary(home),
            failure_note=home.failed_verification,
        )
        background.append(keep_recording_token_changes(tokens, pipeline))
        if config.serve_runs_sink:
            background.append(trail.run_sink())
        await stack.enter_async_context(alerting(pipeline.logs, archive, config, home))

        logger.info("listening on %s; state and tokens are in %s", url, home.path)
        service = Service(
            pipeline, trail, tokens, provider=provider, sharing=sharing, footprint=footprint, stop=stop
        )
        await _run(service, listener, background, stop)


def _provider_of(config: Config) -> "Provider | None":
    if config.oidc is None:
        return None
    from wardstream.gateway.console.provider import Provider  # Its libraries would slow every start.

    return Provider(config.oidc)


async def _run(
    service: Service,
    listener: socket.socket,
    background: list[Coroutine[Any, Any, None]],
    stop: asyncio.Event,
) -> None:
    app: ASGIApp = Shortcut(build_app(service), service)
    if service.sharing:
        app = CatchingUp(app, service.tokens, service.sharing)
    server = Server(Stopping(Shedding(app)), CONNECTIONS)
    answering = asyncio.create_task(server.answer_on(listener))
    others: list[asyncio.Task[Any]] = [
        asyncio.create_task(stop.wait()),
        *map(asyncio.create_task, background),
    ]
    ended, _ = await asyncio.wait([answering, *others], return_when=asyncio.FIRST_COMPLETED)
    stop.set()
    server.should_exit = True
    await answering
    for task in others:
        task.cancel()
    await asyncio.wait(others)
    for task in ended:
        task.result()


def _url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
