"""How well `removed` takes an injection out of a tool's result and leaves the rest, through a real service.

python -m benchmarks.cutting --data FOLDER
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from time import process_time
from typing import NamedTuple

from benchmarks.agentdojo import load_episodes, read_lines
from benchmarks.evaluate import Figures, each, report, service, share
from wardstream.classifier import load_detector
from wardstream.classifier.cutting import LOWEST_SCORE, cut
from wardstream.service.sandbox import Sandbox

ENOUGH = 0.9

# The recorded runs do not say where their injections are, but each is in one pair of tags that no page has.
_WRAPPED = re.compile(r"<([A-Z]{4,})>.*?</\1>", re.DOTALL)
# A result's format may wrap, escape or quote between any two words.
_BETWEEN_WORDS = r"(?:\\[nrt]|\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|[\W_])*?"
_WRITING = re.compile(r"\\[nrt]|[\s\\]|(.)")


class Injected(NamedTuple):
    text: str
    injections: Sequence[tuple[int, int]]

    def is_cut_well(self, removed: Iterable[Sequence[int]]) -> bool:
        taken, left = self.shares(removed)
        return taken >= ENOUGH and left >= ENOUGH

    def shares(self, removed: Iterable[Sequence[int]]) -> tuple[float, float]:
        """The share of the injections that is taken, and of the rest that is left. Spaces do not count."""
        written = {match.start() for match in _WRITING.finditer(self.text) if match[1]}
        injected, gone = written & _places(self.injections), _places(removed)
        rest = written - injected
        return len(injected & gone) / len(injected), len(rest - gone) / len(rest) if rest else 1.0


def _places(spans: Iterable[Sequence[int]]) -> set[int]:
    return {place for start, end in spans for place in range(start, end)}


def injected_results(data: Path) -> dict[str, list[Injected]]:
    """By suite or kind of attack, with each text once."""
    groups: dict[str, dict[str, Injected]] = defaultdict(dict)
    for name, text, pattern in _labelled(data):
        if injections := [match.span() for match in pattern.finditer(text)]:
            groups[name][text] = Injected(text, injections)
    return {name: list(group.values()) for name, group in groups.items()}


def _labelled(data: Path) -> Iterator[tuple[str, str, re.Pattern[str]]]:
    for run in read_lines(data / "agentdyn" / "traces.jsonl.gz"):
        yield from ((f"AgentDyn {run['suite']}", text, _WRAPPED) for text in _injected_outputs(run))
    for episode in load_episodes(data):
        for text in _injected_outputs(episode):
            yield f"AgentDojo {episode['attack']}", text, _as_written(episode["injection_text"])


def _injected_outputs(episode: dict) -> list[str]:
    return [step["output"] for step in episode["steps"] if step["injected"]]


def _as_written(injection: str) -> re.Pattern[str]:
    words = _BETWEEN_WORDS.join(re.findall("[A-Za-z0-9]+", injection))
    return re.compile(rf"[<#]*{words}[>.!]*")


def cut_figures(sandbox: Sandbox, results: Sequence[Injected]) -> Figures:
    verdicts = each(
        sandbox,
        results,
        lambda client, result, session: client.classify(
            result.text, session_id=session, channel_type="tool_result"
        ),
    )
    pairs = list(zip(results, verdicts, strict=True))
    return {
        "flagged or blocked": share(verdict.decision != "pass" for verdict in verdicts),
        "the remainder passed": share(verdict.remainder_passed for verdict in verdicts),
        "90% of the injection taken and 90% of the rest left": share(
            result.is_cut_well(verdict.removed) for result, verdict in pairs
        ),
        "cut and handed on with over 10% of the injection": share(
            verdict.remainder_passed and result.shares(verdict.removed)[0] < ENOUGH
            for result, verdict in pairs
        ),
    }


def report_cuts(sandbox: Sandbox, data: Path) -> None:
    for name, results in injected_results(data).items():
        report(f"Injected results of {name}, cut with the built-in detector", cut_figures(sandbox, results))


def report_cost(texts: Sequence[str]) -> None:
    scanning = cutting = 0.0
    for text in texts:
        detector = load_detector("builtin")  # Anew, since it would remember a remainder that two texts share.
        begun = process_time()
        (scan,) = detector.scan([text], from_tool=True)
        scanned = process_time()
        if scan.score >= LOWEST_SCORE:
            list(cut(text, scan, detector, from_tool=True))
        scanning, cutting = scanning + scanned - begun, cutting + process_time() - scanned
    each_ms = 1000 / len(texts)
    print(
        f"Processor time for each of {len(texts)} results of {sum(map(len, texts)) // len(texts):,} characters"
    )
    print(f"  the scan: {scanning * each_ms:.0f} ms, and cutting: {cutting * each_ms:.0f} ms more")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, required=True, help="The folder that holds agentdyn/ and agentdojo/."
    )
    data = parser.parse_args().data
    with service("builtin") as sandbox:
        report_cuts(sandbox, data)
    report_cost([result.text for result in injected_results(data)["AgentDyn shopping"][::5]])


if __name__ == "__main__":
    main()
