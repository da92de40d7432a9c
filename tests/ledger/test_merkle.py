import json
from base64 import b64decode
from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wardstream.ledger.merkle import (
    BadProof,
    Tree,
    check_consistency,
    check_inclusion,
    consistency_spans,
    inclusion_spans,
    root_of,
    span_roots,
    whole_subtrees,
)

LEAVES = [sha256(bytes([number])).digest() for number in range(70)]
two_sizes = st.lists(st.integers(1, len(LEAVES)), min_size=2, max_size=2).map(sorted)


def by_the_definition(leaves):
    if len(leaves) == 1:
        return leaves[0]
    split = max(2**power for power in range(8) if 2**power < len(leaves))
    return sha256(b"\1" + by_the_definition(leaves[:split]) + by_the_definition(leaves[split:])).digest()


def proof_of(spans, size):
    roots = span_roots(LEAVES[:size], spans)
    return [roots[span] for span in spans]


def accepts(check, *arguments):
    try:
        check(*arguments)
    except BadProof:
        return False
    return True


def test_the_published_root_of_eight_leaves():
    data = [
        "",
        "00",
        "10",
        "2021",
        "3031",
        "40414243",
        "5051525354555657",
        "606162636465666768696a6b6c6d6e6f",
    ]
    root = root_of(sha256(b"\0" + bytes.fromhex(leaf)).digest() for leaf in data)
    assert root.hex() == "5dc9da79a70659a9ad559cb701ded9a2ab9d823aad2f4960cfe370eff4604328"


@pytest.mark.parametrize(
    ("kind", "check", "fields"),
    [
        ("inclusion", check_inclusion, ("leafHash", "leafIdx", "treeSize", "proof", "root")),
        ("consistency", check_consistency, ("size1", "root1", "size2", "root2", "proof")),
    ],
)
def test_the_public_vectors(shared_data, kind, check, fields):
    def decoded(value):
        if isinstance(value, int):
            return value
        return b64decode(value) if isinstance(value, str) else [b64decode(node) for node in value or ()]

    cases = [
        json.loads(line) for line in (shared_data / f"vectors/merkle-{kind}.jsonl").read_text().splitlines()
    ]
    wrong = [
        one["name"]
        for one in cases
        if accepts(check, *(decoded(one[name]) for name in fields)) == one["wantErr"]
    ]
    assert (len(cases), wrong) == (98, [])


@given(two_sizes)
def test_proofs_verify_and_stop_doing_so_when_any_hash_changes(sizes):
    old, size = sizes
    root, old_root = by_the_definition(LEAVES[:size]), by_the_definition(LEAVES[:old])
    checks = [
        (
            inclusion_spans(old - 1, size),
            lambda proof: check_inclusion(LEAVES[old - 1], old - 1, size, proof, root),
        ),
        (consistency_spans(old, size), lambda proof: check_consistency(old, old_root, size, root, proof)),
    ]
    for spans, check in checks:
        proof = proof_of(spans, size)
        assert accepts(check, proof)
        assert not accepts(check, [*proof, root])
        for changed in range(len(proof)):
            assert not accepts(check, [*proof[:changed], bytes(32), *proof[changed + 1 :]])


@given(two_sizes)
def test_subtree_roots_stand_in_for_any_run_of_leaves(sizes):
    start, stop = sizes
    tree = Tree()
    for leaf in LEAVES[:start]:
        tree.add(leaf)
    for span in whole_subtrees(range(start, stop)):
        tree.add(root_of(LEAVES[span.start : span.stop]), len(span))
    assert (tree.size, tree.root()) == (stop, by_the_definition(LEAVES[:stop]))
