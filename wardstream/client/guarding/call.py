"""The step round one tool call: gate it, wait for an approval, run it, and screen what comes back."""

import asyncio
import inspect
import json
import logging
import uuid
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Generic, NamedTuple, TypeVar, cast

from wardstream.client.asynchronous import AsyncClient
from wardstream.client.guarding.clients import AnyClient, Work, await_on, block_on
from wardstream.client.guarding.context import handovers, running_tool
from wardstream.client.guarding.long_results import parts_of
from wardstream.client.guarding.registering import register_new
from wardstream.client.values.cutting import cut_value
from wardstream.client.values.plain import text_of
from wardstream.errors import NoVerdict, Refusal, ShadowOutage, WardstreamError
from wardstream.topics import limits
from wardstream.topics.encoding import Json
from wardstream.topics.requests import TOOL_RESULT, UNLESS_ASKER_SPOKE
from wardstream.topics.spans import Span, merged
from wardstream.topics.verdicts import ApprovalState, ClassifyVerdict, GateVerdict

logger = logging.getLogger(__name__)

Output = TypeVar("Output")
OnPrompt = Callable[[GateVerdict], object] | None

UNTIL_IT_EXPIRES = float("inf")
_CANNOT_BE_JUDGED = ("invalid_request", "too_large")
WITHDRAWING_SECONDS = 2.0


class ActionDenied(WardstreamError):
    """The tool was not run. `status` is blocked, denied, expired, pending, or superseded by a later try.

    `advice` is the rules' word for the model, and `reason` that of whoever denied it. The message holds both.
    """

    def __init__(self, verdict: GateVerdict, status: str, reason: str | None = None) -> None:
        why = f" The reason given: {reason}" if reason else ""
        super().__init__(f"{verdict.explanation} The call was not run ({status}).{why}")
        self.verdict, self.status, self.advice, self.reason = verdict, status, verdict.advice, reason


class ResultBlocked(WardstreamError):
    """The tool ran, but what it gave back must not reach the model.

    Where that is because it could not be scanned, `verdict` is of the note that was recorded in its place.
    """

    def __init__(self, verdict: ClassifyVerdict, cause: str | None = None) -> None:
        super().__init__(cause or verdict.explanation)
        self.verdict = verdict


class Scanned(NamedTuple):
    """A text that the model may read, once `removed` is cut out of it."""

    text: str
    removed: list[Span]
    block: ClassifyVerdict | None
    """What stands if it cannot be cut."""


class GuardedCall(ABC, Generic[Output]):
    """A subclass says how its host's arguments and results are read, and how a refusal is shown.

    `run` and `run_async` take the whole step. Where the tool runs elsewhere, call `admit` and later `screen`.
    `fields` are `gate`'s, with `session_id` among them.
    """

    is_expected_back = False
    """Whether its prompt is left for another try when it stops waiting. With no wait at all, it always is."""
    outlives_process = False
    """Whether that try may come from another process, as it can where the caller chose the call's id."""

    def __init__(
        self, fields: Json, call_id: str | None, wait: float = UNTIL_IT_EXPIRES, on_prompt: OnPrompt = None
    ) -> None:
        self.fields, self._wait, self._on_prompt = fields, wait, on_prompt
        self.call_id = uuid.uuid4().hex if call_id is None else call_id
        self.borrowed_id: str | None = None
        """An earlier try's, under which the service knows this call."""
        self._handovers = handovers()

    @abstractmethod
    def arguments(self) -> Json:
        """As they are now. They are read again after the wait."""

    def definitions(self) -> list[Json]:
        """The tool's, as `register_tools` takes it, where the host has one."""
        return []

    def texts_of(self, result: Output) -> list[str]:
        """What the model would read."""
        return [text_of(result)]

    def cut(self, result: Output, scanned: list[Scanned]) -> Output:
        """The result without what was removed from each of its texts. It may raise anything if that cannot be."""
        ((text, removed, _),) = scanned
        return cast(Output, cut_value(result, text, removed))

    def instead_of_call(self, error: WardstreamError) -> Output:
        raise error

    def instead_of_result(self, error: WardstreamError) -> Output:
        raise error

    def is_pause(self, error: Exception) -> bool:
        """Whether a framework raised it to steer its run, so that no model will read it."""
        return False

    def set_aside(self) -> None:
        """The call has stopped with no result, and may be tried again."""

    def run(self, client: AnyClient, tool: Callable[[], Output]) -> Output:
        with self._resumable():
            if refusal := block_on(client, self._gating()):
                return refusal[0]
        try:
            with running_tool():
                result = tool()
        except Exception as error:
            if self.is_pause(error):
                self.set_aside()
            elif notice := block_on(client, self._screening_error(error)):
                return notice[0]
            raise
        return block_on(client, partial(self._screened, result))

    async def run_async(self, client: AnyClient, tool: Callable[[], Awaitable[Output]]) -> Output:
        with self._resumable():
            if refusal := await await_on(client, self._gating()):
                return refusal[0]
        try:
            with running_tool():
                result = await tool()
        except Exception as error:
            if self.is_pause(error):
                self.set_aside()
            elif notice := await await_on(client, self._screening_error(error)):
                return notice[0]
            raise
        return await await_on(client, partial(self._screened, result))

    async def admit(self, client: AsyncClient) -> None:
        """Returns only if the tool may run."""
        try:
            await self._admit(client)
        except Refusal as refusal:
            if refusal.code in _CANNOT_BE_JUDGED and self.fields.get("tool") is not None:
                await self._record_unjudged(client, refusal)
            raise

    async def _record_unjudged(self, client: AsyncClient, refusal: Refusal) -> None:
        """No gate can hold such a call, so a note stands for it, as one does for a result that cannot be read."""
        note = text_of({"error": f"The call was not run, since it cannot be judged ({refusal.code})."})
        tool = str(self.fields["tool"])[: limits.ID_LENGTH].strip() or None
        ids: Json = {name: self.fields.get(name) for name in ("session_id", "agent_id")}
        with suppress(WardstreamError):  # The call is refused all the same.
            await client.classify(note, channel_type=TOOL_RESULT, tool=tool, call_id=self.call_id, **ids)

    async def _admit(self, client: AsyncClient) -> None:
        arguments = self.arguments()
        with suppress(ShadowOutage):  # The gate meets it too, and counts the call.
            await register_new(client, self.definitions(), self.fields.get("agent_id"))
            for message in self._handovers:
                await message.submit(client, self.fields)
            # Tools that run side by side would otherwise hold each other for a result that is still being scanned.
            await client.wait_for_scans(self.fields["session_id"], agent_id=self.fields.get("agent_id"))
        # Where nobody submitted the asker's message, the agent's input may have been anyone's.
        fields: Json = self.fields | {"exposed": self.fields.get("exposed") or UNLESS_ASKER_SPOKE}
        try:
            verdict = await client.gate(
                arguments=arguments, call_id=self.borrowed_id or self.call_id, **fields
            )
        except ShadowOutage:
            return
        if verdict.recommendation != "allow":
            if verdict.approval_id is None:
                raise ActionDenied(verdict, "blocked")
            state = await self._wait_for_answer(client, verdict, verdict.approval_id)
            if _is_superseded(verdict, state):
                raise ActionDenied(verdict, "superseded")
            if state.status != "approved":
                raise ActionDenied(verdict, state.status, state.reason)
        if json.dumps(self.arguments()) != json.dumps(arguments):
            raise NoVerdict("the arguments changed while the call was being judged, so it was not run")

    async def screen(self, client: AsyncClient, result: Output) -> Output:
        """Returns what the model may read, which is the result or what is left of it."""
        scanned = await self._scan(client, lambda: self.texts_of(result))
        if not any(one.removed for one in scanned):
            return result
        try:
            return self.cut(result, scanned)
        except Exception as error:  # From a result's own code too. Its message could quote the passage.
            logger.warning("a result of %s cannot be cut (%s)", self.fields.get("tool"), type(error).__name__)
        _raise_if_blocked(scanned)
        return result

    async def screen_error(self, client: AsyncClient, message: str) -> None:
        """A model is shown a tool's error, which can quote a page. As `error`, it vouches for nothing."""
        _raise_if_blocked(await self._scan(client, lambda: [text_of({"error": message})]))

    async def _wait_for_answer(
        self, client: AsyncClient, verdict: GateVerdict, approval_id: str
    ) -> ApprovalState:
        withdraws = self._wait > 0 and not self.is_expected_back
        try:
            if not self.outlives_process:
                await client.lease(verdict)
            await self._announce(verdict)
            state = await client.approval(approval_id, wait=self._wait)
        except asyncio.CancelledError:
            if withdraws:
                await _withdraw(client, verdict, approval_id)
            raise
        if withdraws and state.status == "pending":
            return await _withdraw(client, verdict, approval_id) or state
        return state

    def _description(self) -> object:
        """All that makes a call the same call."""
        return [repr(sorted(self.fields.items())), self.arguments()]

    def _gating(self) -> Work[list[Output]]:
        return partial(_stand_in, self.admit, self.instead_of_call)

    async def _screened(self, result: Output, client: AsyncClient) -> Output:
        try:
            return await self.screen(client, result)
        except WardstreamError as error:
            return self.instead_of_result(error)

    def _screening_error(self, error: Exception) -> Work[list[Output]]:
        screen = partial(self.screen_error, message=f"{type(error).__name__}: {error}")
        return partial(_stand_in, screen, self.instead_of_result)

    @contextmanager
    def _resumable(self) -> Iterator[None]:
        """Round the wait for a verdict: a try that is given up leaves its prompt for the next."""
        try:
            yield
        except (ActionDenied, NoVerdict, asyncio.CancelledError, KeyboardInterrupt) as error:
            if not isinstance(error, ActionDenied) or error.status == "pending":
                self.set_aside()
            raise

    async def _scan(self, client: AsyncClient, read_texts: Callable[[], list[str]]) -> list[Scanned]:
        try:
            return await self._scan_each(client, read_texts)
        except ShadowOutage:
            return []

    async def _scan_each(self, client: AsyncClient, read_texts: Callable[[], list[str]]) -> list[Scanned]:
        ids: Json = {name: self.fields.get(name) for name in ("session_id", "agent_id", "tool")}
        classify = partial(
            client.classify, channel_type=TOOL_RESULT, call_id=self.borrowed_id or self.call_id, **ids
        )
        return await scan(classify, read_texts)

    async def _announce(self, verdict: GateVerdict) -> None:
        if inspect.iscoroutinefunction(self._on_prompt):
            await self._on_prompt(verdict)
        elif self._on_prompt is not None:
            # Off the client's loop, so that it may block on a person, or use the blocking client.
            await asyncio.to_thread(self._on_prompt, verdict)
        else:
            # Or the wait would look like a hang.
            logger.warning("%s", waiting_notice(verdict))


def waiting_notice(verdict: GateVerdict) -> str:
    return f"{verdict.explanation} Waiting for `wardstream approvals approve {verdict.approval_id}`."


def _is_superseded(verdict: GateVerdict, state: ApprovalState) -> bool:
    """Of several tries that wait on one prompt, only the latest may run."""
    return state.status in ("pending", "approved") and state.gate_event_id not in (None, verdict.event_id)


async def _withdraw(client: AsyncClient, verdict: GateVerdict, approval_id: str) -> ApprovalState | None:
    """How the prompt then stands, since an answer may have come first. If this fails, it expires in its time."""
    with suppress(WardstreamError, TimeoutError):
        async with asyncio.timeout(WITHDRAWING_SECONDS):
            state = await client.approval(approval_id)
            if state.status != "pending" or _is_superseded(verdict, state):
                return state
            with suppress(Refusal):
                await client.confirm(
                    "withdraw", approval_id=approval_id, session_id=state.session_id, agent_id=state.agent_id
                )
            return await client.approval(approval_id)
    return None


async def scan(
    classify: Callable[..., Awaitable[ClassifyVerdict]], read_texts: Callable[[], list[str]]
) -> list[Scanned]:
    """`classify` lacks only its `text`. Raises `ResultBlocked` for a text of which nothing can be kept."""
    try:
        texts = [(text, parts_of(text)) for text in read_texts()]
    except Refusal as refusal:
        # The note shows in the trail that the tool ran, and uses up its approval.
        cause = f"The result cannot be scanned: {refusal.message}."
        raise ResultBlocked(await classify(text=text_of({"error": cause})), cause) from None
    scanned = []
    for text, parts in texts:
        removed, block = [], None
        for part in parts:
            verdict = await classify(text=part.text)
            if verdict.decision != "pass" and verdict.remainder_passed:
                removed += part.in_whole(verdict.removed)
                block = verdict if verdict.decision == "block" else block
            elif verdict.decision == "block":
                raise ResultBlocked(verdict) from None
        if block and not merged(removed):
            raise ResultBlocked(block) from None
        scanned.append(Scanned(text, merged(removed), block))
    return scanned


def _raise_if_blocked(scanned: list[Scanned]) -> None:
    for one in scanned:
        if one.block:
            raise ResultBlocked(one.block) from None


async def _stand_in(
    check: Work[None], instead: Callable[[WardstreamError], Output], client: AsyncClient
) -> list[Output]:
    """Empty if the check passes. In a list, so that a stand-in which is None or empty still stops the call."""
    try:
        await check(client)
    except WardstreamError as error:
        return [instead(error)]
    return []
