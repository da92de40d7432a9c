"""When an alert is sent again."""

from wardstream.sinks.webhook.attempts import Attempt, pause_after


def test_pauses_double_up_to_five_minutes_and_heed_retry_after():
    down = Attempt(503, "")
    assert [pause_after(down, failures) for failures in (1, 2, 3, 9, 10, 10**6)] == [1, 2, 4, 256, 300, 300]
    assert [pause_after(down._replace(retry_after=asked), 2) for asked in (1, 60, 1e9)] == [2, 60, 300]
