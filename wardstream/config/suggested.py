"""The answer of `policy suggest`, as YAML for a person to read and merge into the policy."""

from collections.abc import Iterator

from wardstream.config.drafts import flow_mapping, scalar
from wardstream.topics.encoding import Json


def suggested_text(found: Json) -> str:
    body = [*_proposed(found)]
    if body and found["section"] is not None:
        body = ["agents:", f"  {scalar(found['section'])}:", *(f"    {line}" for line in body)]
    return "".join(f"{line}\n" for line in (*_head(found), *body, *_left(found)))


def _head(found: Json) -> Iterator[str]:
    yield f"# This would remove {found['removed']:,} of {_holds(found['holds'])}."
    if found["not_replayed"]:
        yield f"# {found['not_replayed']:,} could not be replayed; `wardstream policy replay` says why."
    if found["suspect"]:
        yield f"# {found['suspect']:,} came after a mark, and nothing is proposed for those."
    if found["profiles"]:
        yield "# Each profile is inferred from names alone, and a written one is taken at its word: check it."


def _proposed(found: Json) -> Iterator[str]:
    if found["profiles"]:
        yield "tools:"
    for one in found["profiles"]:
        added = f", adds {one['new_holds']:,}" * bool(one["new_holds"])
        yield f"  {scalar(one['tool'])}: {flow_mapping(one['profile'])}  # removes {_holds(one['holds'])}{added}"
    if found["destinations"]:
        yield from ("action_gating:", "  allowed_destinations:")
        yield from (f"    - {scalar(one)}  # in force" for one in found["allowed_destinations"])
    for one in found["destinations"]:
        yield f"    - {scalar(one['destination'])}  # removes {_holds(one['holds'])}"


def _left(found: Json) -> Iterator[str]:
    if found["unconfirmed"]:
        yield f"\n# Not proposed: the destinations of {_holds(found['unconfirmed'])}. Nobody trusted gave them,"
        yield "# so an injection that was missed may have. `--unconfirmed` lists them, for you to find out who did."
    for one in found["unconfirmed_destinations"]:
        yield f"#   {scalar(one['destination'])}: {_holds(one['holds'])}"
    if found["unprofiled_tools"]:
        yield "\n# Not proposed. These have no profile, and none that is safe and helps follows from the trail."
    for one in found["unprofiled_tools"]:
        yield f"#   {scalar(one['tool'])}: {_holds(one['holds'])}"


def _holds(count: int) -> str:
    return f"{count:,} hold{'s' * (count != 1)}"
