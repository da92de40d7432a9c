"""An OpenTelemetry span round each request. It holds names and the outcome, and no text or argument."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from wardstream.topics.encoding import Json

_OF_THE_REQUEST = ("event_id", "agent_id", "session_id", "tool")
_OF_THE_REPLY = ("decision", "recommendation", "would_be", "approval_id")


@contextmanager
def traced(kind: str, fields: Json) -> Iterator[tuple[Json, Callable[[Json], None]]]:
    """Gives the fields to send, and a function that notes the reply."""
    # A program that has not imported it has no tracer, and should not pay for the import.
    if "opentelemetry.trace" not in sys.modules:
        yield fields, lambda _: None
        return
    from opentelemetry import trace
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    with trace.get_tracer("wardstream").start_as_current_span(
        f"wardstream {kind}", kind=trace.SpanKind.CLIENT, attributes=_attributes(fields, _OF_THE_REQUEST)
    ) as span:
        carrier: Json = {}
        TraceContextTextMapPropagator().inject(carrier)
        carrier.pop("tracestate", None)
        yield carrier | fields, lambda reply: span.set_attributes(_attributes(reply, _OF_THE_REPLY))


def _attributes(fields: Json, names: tuple[str, ...]) -> Json:
    return {f"wardstream.{name}": fields[name] for name in names if fields.get(name) is not None}
