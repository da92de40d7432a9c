"""Loaded by the schemathesis command."""

import json
import math
from contextlib import suppress

import schemathesis

CLOSING = {"position", "summary", "verified", "exported", "signed", "erased", "error"}
CLOSING |= {"suggested", "holds", "hold", "released"}
FAILURES = {"unavailable", "internal_error"}


@schemathesis.check
def a_stream_ends_well(ctx, response, case):
    """Its status is sent before the work is done, so its 5xx is in the last line."""
    if response.headers.get("content-type") == ["application/x-ndjson"]:
        last = json.loads(response.content.splitlines()[-1])
        assert last.keys() & CLOSING, f"it was cut short after {last}"
        assert last.get("error", {}).get("code") not in FAILURES, last


@schemathesis.hook
def before_call(ctx, case, kwargs):
    """Asked to, the service rightly keeps a caller waiting for a minute."""
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        if 0.1 < float(case.query["wait"]) < math.inf:
            case.query["wait"] = 0.1
