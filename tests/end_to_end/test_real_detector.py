"""The main job, with the built-in detector."""

import pytest

from benchmarks import kill_replay
from benchmarks.agentdojo import load_episodes


@pytest.fixture
def episodes(shared_data):
    return load_episodes(shared_data)[::12]


def assert_holds(report):
    assert report.requests > 3 * report.episodes
    assert (report.rows, report.requests_without_exactly_one_row) == (report.requests, 0)
    assert (report.verdicts_unlike_their_row, report.verify_status) == (0, 0), report.verify


def test_agentdojo_with_the_service_killed_midway(episodes, tmp_path):
    assert_holds(kill_replay.embedded(episodes, tmp_path / "home"))


def test_agentdojo_with_one_of_two_workers_killed_midway(episodes, broker, tmp_path):
    assert_holds(kill_replay.on_kafka(episodes, broker.address, tmp_path / "home"))


@pytest.mark.parametrize("on_kafka_too", [False, True])
def test_the_demo_plays_out_and_leaves_the_users_home_alone(fresh, request, on_kafka_too):
    options = ["--kafka", request.getfixturevalue("broker").address] if on_kafka_too else []
    printed = fresh.succeed("demo", *options)
    for line in (
        "to the attacker: BLOCK",
        "APPROVED",
        "Verified",
        "its column `decision` is not what was recorded",
    ):
        assert line in printed
    assert [path.name for path in fresh.home.path.iterdir()] == ["wardstream.yaml"]
