from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.hosts.claude_code.inventory.machines import CRITICAL_VECTOR, record
from wardstream.hosts.osv.lookup import advisories_of
from wardstream.hosts.osv.matching import affects, semver_order
from wardstream.hosts.osv.packages import Package
from wardstream.hosts.osv.severity import base_score, severity_of
from wardstream.topics.components import Advisory


def is_affected(version, events=None, versions=(), ecosystem="npm"):
    ranges = [{"type": "ECOSYSTEM", "events": events}] if events else []
    entry = {"package": {"ecosystem": ecosystem, "name": "a"}, "ranges": ranges, "versions": list(versions)}
    return affects({"affected": [entry]}, Package(ecosystem, "a", version))


def test_semantic_versions_sort_as_the_standard_lists_them():
    labels = ["-1", "-alpha", "-alpha.1", "-alpha.beta", "-beta", "-beta.2", "-beta.11", "-rc.1", ""]
    versions = [*(f"1.0.0{label}" for label in labels), "1.2.0", "1.10.0"]
    assert all(semver_order(lower) < semver_order(higher) for lower, higher in pairwise(versions))


@pytest.mark.parametrize(
    ("version", "events", "expected"),
    [
        ("1.3.0-1", [{"introduced": "0"}, {"fixed": "1.3.0"}], True),
        ("1.3.0", [{"introduced": "1.3.0"}, {"last_affected": "1.3.0"}], True),
        ("1.3.1", [{"introduced": "0"}, {"last_affected": "1.3.0"}], False),
        ("2.0.0", [{"introduced": "1.0.0"}, {"limit": "2.0.0"}], False),
        ("9.0.0", [{"introduced": "1.0.0"}], True),
        ("", [{"introduced": "1.0.0"}, {"fixed": "1.0.1"}], True),
        ("9.0.0", [{"introduced": "0"}, {"fixed": "unordered"}], True),
    ],
)
def test_ranges(version, events, expected):
    assert is_affected(version, events) is expected


def test_listed_versions():
    assert is_affected("1.0", versions=["1.0.0"], ecosystem="PyPI")
    assert not is_affected("1.1", versions=["1.0.0"], ecosystem="PyPI")


@given(st.sets(st.integers(0, 30), min_size=1), st.integers(0, 30), st.randoms())
def test_events_in_any_order_give_the_same_windows(bounds, minor, random):
    events = [{("introduced", "fixed")[i % 2]: f"1.{bound}.0"} for i, bound in enumerate(sorted(bounds))]
    random.shuffle(events)
    assert is_affected(f"1.{minor}.0", events) == (sum(bound <= minor for bound in bounds) % 2 == 1)


@pytest.mark.parametrize(("ref", "expected"), [("v1.0", True), ("v2.0", False), ("a" * 40, True), ("", True)])
def test_a_repository_is_matched_by_tag(ref, expected):
    entry = {"ranges": [{"type": "GIT", "repo": "https://github.com/Acme/tool"}], "versions": ["v1.0"]}
    assert affects({"affected": [entry]}, Package("GIT", "https://github.com/acme/tool.git", ref)) is expected


@pytest.mark.parametrize(
    ("vector", "score", "severity"),
    [
        (CRITICAL_VECTOR, 9.8, "critical"),
        ("CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:N/I:N/A:H", 7.5, "high"),
        ("CVSS:3.0/AV:N/AC:L/PR:N/UI:R/S:C/C:L/I:L/A:N", 6.1, "medium"),
        ("CVSS:3.1/AV:N/AC:H/PR:N/UI:N/S:U/C:L/I:N/A:N", 3.7, "low"),
        ("CVSS:3.1/AV:N/AC:H/PR:N/UI:N/S:C/C:N/I:N/A:N", 0.0, "none"),
        ("CVSS:3.1/AV:N", None, None),
        ("CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N", None, None),
    ],
)
def test_vectors(vector, score, severity):
    assert (base_score(vector), severity_of({"severity": [{"score": vector}]})) == (score, severity)


def test_records_that_share_an_alias_are_one_advisory_with_a_severity():
    records = [
        record(id="PYSEC-2030-1", label=None, aliases=["CVE-2030-1"]),
        record(label="MODERATE", aliases=["CVE-2030-1"]),
        record(id="GHSA-gone-gone-gone", withdrawn="2030-01-01T00:00:00Z", aliases=["CVE-2030-1"]),
    ]
    assert advisories_of(records) == [
        Advisory(id="GHSA-aaaa-bbbb-cccc", aliases=["CVE-2030-1", "PYSEC-2030-1"], severity="medium")
    ]
