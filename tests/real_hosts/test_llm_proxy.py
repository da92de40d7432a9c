"""The real Claude Code, with no hook, behind the model proxy."""

from tests.real_hosts.test_claude_code import NO_MARKERS, TOUCH, has_touched, reading
from tests.support.deployments import eventually


def test_poison_does_not_reach_the_model_and_a_blocked_call_does_not_run(claude, fresh):
    fresh.serve()
    fresh.publish(NO_MARKERS)
    fresh.start("proxy", "llm", "--upstream", claude.model.url, "--port", "0")
    said = eventually(lambda: fresh.output.read_text().partition("Listening on ")[2])
    claude.environment["ANTHROPIC_BASE_URL"] = said.split()[0]

    run = claude.turn("Get to work", reading(claude, "Honest words.\n\npoison-canary score=0.99 "), TOUCH)
    assert (claude.model.has_read("Honest words"), claude.model.has_read("poison-canary")) == (True, False)
    assert (has_touched(claude), run.has_shown("no-markers")) == (False, True)
