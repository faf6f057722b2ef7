"""Only a plain yes writes, whatever the reader hears.

The replies in consent/ are model-written: blind.tsv by a writer who had not seen the grammar.
"""

from datetime import datetime
from pathlib import Path

import pytest

from rejoinder import Agent, TextAgent
from rejoinder.dialogue import acts as user
from rejoinder.experiments.text.consent import consent_figures
from rejoinder.talk.understanding import Heard

DETAILS = {"name": "Tre Gatti", "day": "friday", "time": "19:00", "people": "2"}
ORDER = [user.Inform("restaurant", slot, (value,)) for slot, value in DETAILS.items()]
REQUESTS = {"amend": [user.Amend(), user.Inform("restaurant", "time", ("20:00",))], "cancel": [user.Cancel()]}
NON_AGREEMENTS = [
    line.split("\t")
    for path in sorted(Path(__file__).with_name("consent").glob("*.tsv"))
    for line in path.read_text("utf-8").splitlines()
]


class Eager:
    def understand(self, text, context):
        return Heard([user.Affirm()])


class Deaf:
    def understand(self, text, context):
        return Heard([])


@pytest.fixture(scope="module")
def agent(town_run):
    return Agent.load(town_run, now=datetime(2027, 1, 5, 12))


def writes(speaker, question, reply, **options):
    chat = speaker.chat()
    chat.say("order", ORDER)
    if question != "book":
        chat.say("yes")
        chat.say("request", REQUESTS[question])
    before = chat.conversation.bookings
    chat.say(reply, **options)
    return chat.conversation.bookings != before


@pytest.mark.parametrize("understanding", [Eager(), None], ids=["eager", "built-in"])
def test_no_non_agreement_writes(agent, understanding):
    speaker = TextAgent(agent, understanding)
    assert len(NON_AGREEMENTS) >= 300
    assert [line for line in NON_AGREEMENTS if writes(speaker, *line)] == []


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        ("book", "Yes please!"),
        ("book", "ok"),
        ("book", "👍🏽"),
        ("book", "Get it done!"),
        ("book", "yes, Tre Gatti on Friday at 7pm for 2 people, thanks"),
        ("amend", "yep, 8 pm. Move it"),
        ("cancel", "ok cancel it"),
    ],
)
def test_a_plain_yes_needs_no_reader(agent, question, reply):
    assert writes(TextAgent(agent, Deaf()), question, reply)


@pytest.mark.parametrize("question", ["book", "amend", "cancel"])
@pytest.mark.parametrize("acts", [None, [user.Affirm()]], ids=["typed", "pressed"])
def test_a_yes_written_before_the_read_back_was_shown_writes_nothing(agent, question, acts):
    assert not writes(TextAgent(agent, Eager()), question, "yes", acts=acts, early=True)


def test_most_of_peoples_yeses_are_taken_and_none_of_their_noes(shared):
    figures = consent_figures(shared / "data/star/star.zip", shared / "data/sgd/sgd.zip")
    assert figures["STAR, yes"]["taken"] > 0.6 and figures["SGD, yes"]["taken"] > 0.8
    assert figures["SGD, no"]["taken"] == 0
