"""The planner says what the policy chooses, within a chat's limits. The stored runs all talk."""

from pathlib import Path

import numpy as np
import pytest
from bench import acts

from rejoinder import Agent
from rejoinder.agent import replies as said
from rejoinder.agent.booking import Hooks
from rejoinder.agent.policy.live import LivePolicy
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.formats.writing import act_names
from rejoinder.dialogue.ontology import Ontology
from rejoinder.dialogue.rules.observation import feature_names
from rejoinder.dialogue.rules.registry import GUIDED

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(scope="module")
def choosing():
    """Starts a conversation whose policy always chooses the named acts."""
    agent, chosen = Agent.load(FIXTURES / "town-run-v3"), []
    names = act_names(agent.task)
    policy = LivePolicy(
        agent.task, Ontology.of(agent.task), GUIDED, None, lambda: None, lambda _: np.isin(names, chosen)
    )

    def start(*choices):
        assert set(choices) <= set(names)
        chosen[:] = choices
        return agent.with_policy(policy).conversation(hooks=Hooks(book=lambda booking: "R-1"))

    return start


def food(value, confidence=1.0):
    return [user.Inform("restaurant", "food", (value,), confidence=confidence)]


def kinds(reply):
    return set(map(type, reply.acts))


def test_a_question_is_put_after_an_offer_unless_it_could_not_matter(choosing):
    talk = choosing("recommend restaurant", "request restaurant.area")
    assert {said.Offer, said.Noted} <= kinds(talk.respond(food("italian"), True))
    assert talk.questions == (said.Ask("restaurant", "area"),)
    assert said.Ask not in kinds(talk.respond(food("thai"), True))  # both are in the old town


def test_nothing_more_is_asked_of_someone_who_has_chosen(choosing):
    talk = choosing("list", "request restaurant.area")
    assert said.Listing in kinds(talk.respond(food("italian"), True))
    assert not kinds(talk.respond(acts("select restaurant none=2"), True)) & {said.Ask, said.Listing}


@pytest.mark.parametrize(
    ("choice", "confidence", "in_words", "checked"),
    [
        ("check under 0.6", 0.55, True, {"italian"}),  # that no row is Korean shows what was heard
        ("recommend restaurant", 0.55, True, set()),
        ("recommend restaurant", 0.4, True, {"italian", "korean"}),
        ("check new wishes", 0.9, True, set()),
        ("check new wishes", 0.9, False, {"italian", "korean"}),
    ],
)
@pytest.mark.parametrize("value", ["italian", "korean"], ids=["matches", "no match"])
def test_the_policy_decides_the_checks_between_the_limits(
    choosing, value, choice, confidence, in_words, checked
):
    reply = choosing(choice).respond(food(value, confidence), in_words)
    assert (said.Check in kinds(reply)) == (value in checked)
    assert kinds(reply) & {said.Noted, said.NoMatch}


def test_the_policy_is_told_of_words_that_were_not_understood(choosing):
    talk = choosing("recommend restaurant")
    names = np.array(feature_names(talk.task))
    seen = talk.respond([*food("italian"), user.Unmatched("restaurant", "by the sea")], True).decision.seen
    assert {"words not understood", "topic has a gap"} <= set(names[seen.features])
    seen = talk.respond(acts("inform restaurant price=cheap"), True).decision.seen
    assert "topic has a gap" in names[seen.features] and "words not understood" not in names[seen.features]


@pytest.mark.parametrize("run", ["town-run", "town-run-v2", "town-run-v3"])
def test_a_stored_run_talks(run):
    talk = Agent.load(FIXTURES / run).conversation()
    talk.respond(acts("inform restaurant name=Tre Gatti"), True)
    reply = talk.respond(acts("request restaurant phone"), True)
    assert ["Inform", "restaurant", "phone", "01632960135"] in reply
    assert reply.decision.action.any()
