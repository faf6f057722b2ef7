"""Success in words, and advice on columns."""

import pytest

from rejoinder import Agent, TextAgent
from rejoinder.agent.sources import open_sources
from rejoinder.dialogue.acts import Inform, Open
from rejoinder.talk.understanding import Heard
from rejoinder.talk.understanding.reader import Reader
from rejoinder.tasks.schema.definition import TaskSchema
from rejoinder.tasks.tables.files import table_from_rows
from rejoinder.tasks.task import Task
from rejoinder.training.evaluation.in_words.columns import advise
from rejoinder.training.evaluation.in_words.conversations import hold_conversations
from rejoinder.training.evaluation.in_words.messages import NOW, Filled, Meant
from rejoinder.training.evaluation.in_words.scores import evaluate_in_words
from rejoinder.training.evaluation.live_controls import with_control

ROWS = [
    {"name": "Fiesta", "price": "9000", "clr": "red", "gearbox": "MT", "fuel": "petrol"},
    {"name": "Golf", "price": "14000", "clr": "blue", "gearbox": "AT", "fuel": "diesel"},
    {"name": "Leaf", "price": "11000", "clr": "white", "gearbox": "CVT", "fuel": "electric"},
]


def cars(synonyms=None, **more):
    domain = {"table": "t", "search": list(ROWS[0]), **more}
    schema = TaskSchema.model_validate({"name": "t", "domains": {"car": domain}, "synonyms": synonyms or {}})
    return Task(schema, {"car": table_from_rows(ROWS, list(ROWS[0]), "t")})


def advice_on(task, kind=Reader):
    sources = open_sources(task)
    return {each.column: each for each in advise(kind(task, sources), sources, probes=4, seed=0)}


def test_a_message_is_read_rightly_only_with_all_that_it_meant_and_no_more():
    message = Filled("under 10k", [Meant(cars().domains[0].fields["price"], "<", "10000")])
    right = Inform("car", "price", ("10k",), "below")
    assert message.is_read_as([Open("car"), right])
    assert not message.is_read_as([])
    assert not message.is_read_as([Inform("car", "price", ("10k",), "above")])
    assert not message.is_read_as([Inform("car", "price", ("1k",), "below")])
    assert not message.is_read_as([right, Inform("car", "fuel", ("petrol",))])


def test_cryptic_names_and_codes_are_named_until_they_are_explained():
    advice = advice_on(cars())
    assert advice.keys() >= {"car.clr", "car.gearbox"} and "car.fuel" not in advice
    assert '"clr" = ["colo' in advice["car.clr"].remedy and '"MT" = ' in advice["car.gearbox"].remedy
    mended = cars({"MT": ["manual"], "AT": ["automatic"]}, aliases={"clr": ["colour"]})
    assert advice_on(mended).keys().isdisjoint({"car.clr", "car.gearbox"})


def test_a_column_whose_messages_are_misread_is_named():
    class Deaf(Reader):
        def understand(self, text, context):
            return Heard([])

    assert advice_on(cars(), Deaf)["car.price"].problem.startswith("4 of 4 messages were misread")


def test_conversations_succeed_only_when_they_are_understood(town_run):
    class Deaf:
        def understand(self, text, context):
            return Heard([])

    assert evaluate_in_words(town_run, conversations=12, probes=0)["success"] > 0.6
    deaf = TextAgent.load(town_run, now=NOW, understanding=Deaf())
    assert not any(held.success for held in hold_conversations(deaf, deaf.agent.task.domains, 4, 0))


@pytest.mark.parametrize("name", ["random", "echo", "script"])
def test_a_control_takes_the_place_of_the_policy(town_run, name):
    agent = Agent.load(town_run)
    control, turn = with_control(agent, name), [Inform("hotel", "area", ("harbour",))]
    decision = control.respond(turn).decision
    assert decision.action.any() and not (decision.action & ~decision.seen.mask).any()
    assert control.policy is not agent.policy
