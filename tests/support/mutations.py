"""Valid JSON documents with one part replaced or removed."""

import copy

from hypothesis import strategies as st

ODD_TEXTS = ["", " ", "*", "[", "(", "\0", "\n", "\ud800", "\u0663", "a:b", "//[", "00" * 32, "x" * 600]
ODD_NUMBERS = [0, 1, -1, 2**31, 2**63, 10**400, 0.5, 1e308, float("inf"), float("nan")]
REMOVED = object()

odd_values = st.recursive(
    st.sampled_from([None, True, False, *ODD_NUMBERS, *ODD_TEXTS]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(ODD_TEXTS), inner, max_size=2)
    ),
    max_leaves=2,
)


def paths_in(value):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for step, child in children:
        yield (step,)
        yield from ((step, *path) for path in paths_in(child))


def mutated(document, path, value):
    parent = changed = copy.deepcopy(document)
    for step in path[:-1]:
        parent = parent[step]
    if value is REMOVED:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return changed


def mutations_of(document):
    paths = st.sampled_from(list(paths_in(document)))
    return st.builds(lambda *change: mutated(document, *change), paths, odd_values | st.just(REMOVED))
