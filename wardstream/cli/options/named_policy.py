"""A running service decides by its own policy. Whoever names another must not be left to think that it counted."""

import asyncio
import logging
import os
from contextlib import aclosing

from wardstream.cli.options.config import config_option_given, config_path, current_config
from wardstream.cli.options.connection import is_service_named
from wardstream.client.http import HttpTransport, require_listener
from wardstream.errors import WardstreamError
from wardstream.home import Home
from wardstream.locks import is_served

logger = logging.getLogger(__name__)


def require_named_policy(*, warn_on_kafka: bool = False) -> None:
    home, is_remote = Home.from_environment(), is_service_named()
    # The variable describes this machine's deployment, and so says nothing of a service elsewhere.
    if config_option_given() is None and (is_remote or not os.environ.get("WARDSTREAM_CONFIG")):
        return
    if not is_remote and not is_served(home):
        if warn_on_kafka and (config := current_config()).uses_kafka and config.written_policy:
            logger.warning("on Kafka the published policy decides, whatever %s says", config_path())
        return
    from wardstream.policy.document import as_recorded, parse_policy
    from wardstream.streams.continuity import read_binding
    from wardstream.streams.decide.partition import meaning_of

    config, binding = current_config(), read_binding(home)
    if not config.written_policy or (binding is not None and binding.config == config.place(home)):
        return
    if asyncio.run(_meaning_in_force(home, is_remote)) not in (
        None,
        meaning_of(parse_policy(config.policy_document())),
        meaning_of(parse_policy(as_recorded(config.written_policy))),
    ):
        raise WardstreamError(
            f"the running service decides, and its policy is not that of {config_path()}: publish that file, "
            "try it with `wardstream policy replay`, or use it in another WARDSTREAM_HOME"
        )


async def _meaning_in_force(home: Home, is_remote: bool) -> str | None:
    """None if the service has stopped meanwhile."""
    from wardstream.service.local.home_lock import take_turn

    if is_remote:
        require_listener()
    elif turn := await take_turn(home):
        turn.close()
        return None
    async with aclosing(HttpTransport()) as transport:
        meaning: str | None = (await transport.call("GET", "/v1/policy", seconds=30))["policy_meaning"]
        return meaning
