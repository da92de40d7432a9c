"""Replaying the archive until every suggestion that is left has been tried with the others."""

from collections.abc import Callable, Iterator

from wardstream.policy.document import Policy
from wardstream.policy.replay import Result
from wardstream.policy.suggestions.survey import Survey
from wardstream.policy.suggestions.trial import Trial, can_be_written, with_profiles
from wardstream.topics.body import Body
from wardstream.topics.encoding import Json
from wardstream.trail.replay import History, Replayed, newest_policy


def suggestions_from(history: History, *, lists_unconfirmed: bool) -> Iterator[Json]:
    """Lines of `progress`, then `suggested`."""
    in_force, survey = newest_policy(history.archive), Survey()
    section = history.agents and history.agents.name
    yield from _played(history, in_force, survey.note)
    profiles = {tool: profile for tool, profile in survey.profiles().items() if can_be_written(tool)}
    while True:
        trial = Trial(survey, profiles)
        yield from _played(history, with_profiles(in_force, profiles, section), trial.note)
        if (worthwhile := trial.profiles_worth_having()) == profiles:
            break
        profiles = worthwhile
    # A section's list replaces the one below it, so it has to repeat that.
    below = in_force.for_agent(section) if section else in_force
    place = {"section": section, "allowed_destinations": below.action_gating.allowed_destinations}
    yield {"suggested": trial.report(lists_unconfirmed=lists_unconfirmed) | place}


def _played(history: History, policy: Policy, note: Callable[[Body, Result | None], None]) -> Iterator[Json]:
    for step in history.under(policy):
        if isinstance(step, Replayed):
            note(*step)
        else:
            yield step
