"""RFC 6962 trees and proofs. A proof is the roots of some spans of leaves, and which spans follows from the sizes."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256

from wardstream.errors import WardstreamError

HASH_SIZE = 32
_NODE_PREFIX = b"\x01"


class BadProof(WardstreamError):
    """The hashes do not show what they are said to."""


class Tree:
    """Keeps only the roots of its largest whole subtrees, left to right, so it takes logarithmic memory."""

    __slots__ = ("peaks", "size")

    def __init__(self, size: int = 0, peaks: Iterable[bytes] = ()) -> None:
        self.size = size
        self.peaks = list(peaks)

    def add(self, node: bytes, leaves: int = 1) -> None:
        """Append a leaf's hash, or the root of one of `whole_subtrees`."""
        neighbours = self.size // leaves
        self.size += leaves
        while neighbours & 1:
            node = sha256(_NODE_PREFIX + self.peaks.pop() + node).digest()
            neighbours >>= 1
        self.peaks.append(node)

    def root(self) -> bytes:
        return _joined(self.peaks) if self.peaks else sha256().digest()


def root_of(leaves: Iterable[bytes]) -> bytes:
    tree = Tree()
    for leaf in leaves:
        tree.add(leaf)
    return tree.root()


def whole_subtrees(span: range) -> Iterator[range]:
    """The fewest pieces of a span that are each 2^k leaves long and start at a multiple of that."""
    start = span.start
    while start < span.stop:
        fitting = 1 << (span.stop - start).bit_length() - 1
        leaves = min(start & -start, fitting) if start else fitting
        yield range(start, start + leaves)
        start += leaves


def span_roots(leaves: Iterable[bytes], spans: Iterable[range]) -> dict[range, bytes]:
    """For the spans of any number of proofs, in one pass over the leaves."""
    pieces = {span: list(whole_subtrees(span)) for span in spans}
    ending_at: dict[int, set[range]] = {}
    for piece in (piece for of_span in pieces.values() for piece in of_span):
        ending_at.setdefault(piece.stop, set()).add(piece)
    tree, roots = Tree(), {}
    for leaf in leaves:
        for piece in ending_at.get(tree.size + 1, ()):
            height = len(piece).bit_length() - 1
            roots[piece] = _joined([*tree.peaks[len(tree.peaks) - height :], leaf])
        tree.add(leaf)
    return {span: _joined([roots[piece] for piece in of_span]) for span, of_span in pieces.items()}


def inclusion_spans(index: int, size: int) -> list[range]:
    if not 0 <= index < size:
        raise BadProof(f"a tree of {size} has no leaf {index}")
    spans, around = [], range(size)
    while around.stop - around.start > 1:
        left, right = _halves(around)
        around, beside = (left, right) if index in left else (right, left)
        spans.append(beside)
    return spans[::-1]


def consistency_spans(old_size: int, size: int) -> list[range]:
    if not 0 < old_size <= size:
        raise BadProof(f"a tree of {size} cannot extend one of {old_size}")
    spans, around = [], range(size)
    while around.stop != old_size:
        left, right = _halves(around)
        around, beside = (left, right) if old_size <= left.stop else (right, left)
        spans.append(beside)
    # Where the old tree is itself a subtree of the new, the verifier has its root already.
    return ([around] if around.start else []) + spans[::-1]


def check_inclusion(leaf: bytes, index: int, size: int, proof: Sequence[bytes], root: bytes) -> None:
    node = leaf
    for span, beside in _paired(inclusion_spans(index, size), proof, leaf):
        node = _joined([beside, node] if span.start < index else [node, beside])
    if node != root:
        raise BadProof("the proof leads to another root")


def check_consistency(old_size: int, old_root: bytes, size: int, root: bytes, proof: Sequence[bytes]) -> None:
    steps = _paired(consistency_spans(old_size, size), proof)
    old = new = steps.pop(0)[1] if steps and steps[0][0].stop == old_size else old_root
    for span, beside in steps:
        if span.start < old_size:
            old, new = _joined([beside, old]), _joined([beside, new])
        else:
            new = _joined([new, beside])
    if (old, new) != (old_root, root):
        raise BadProof("the proof leads to another root")


def _paired(spans: Sequence[range], proof: Sequence[bytes], *others: bytes) -> list[tuple[range, bytes]]:
    if len(proof) != len(spans) or any(len(node) != HASH_SIZE for node in (*proof, *others)):
        raise BadProof(f"the proof is not {len(spans)} hashes of {HASH_SIZE} bytes")
    return list(zip(spans, proof, strict=True))


def _halves(span: range) -> tuple[range, range]:
    middle = span.start + (1 << (span.stop - span.start - 1).bit_length() - 1)
    return range(span.start, middle), range(middle, span.stop)


def _joined(nodes: Sequence[bytes]) -> bytes:
    root = nodes[-1]
    for node in reversed(nodes[:-1]):
        root = sha256(_NODE_PREFIX + node + root).digest()
    return root
