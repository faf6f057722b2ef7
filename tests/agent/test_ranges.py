"""A range means the same as one value, as two in one act, or as two acts."""

import pytest

from rejoinder.agent.replies import Invalid
from rejoinder.dialogue.acts import Book, Inform, Until
from rejoinder.english.slots import span_of
from rejoinder.tasks.schema.definition import TaskSchema
from rejoinder.tasks.task import Task

STAYS = {
    "one value": [Inform("hotel", "day", ("friday to monday",))],
    "two values": [Inform("hotel", "day", ("friday", "monday"), "between")],
    "two acts": [Until("hotel", "day", "monday"), Inform("hotel", "day", ("friday",))],
}
SAILINGS = {
    "one value": [Inform("ferry", "leaves", ("8 to 11pm",))],
    "two values": [Inform("ferry", "leaves", ("8", "11pm"), "between")],
    "two acts": [
        Inform("ferry", "leaves", ("11pm",), "at most"),
        Inform("ferry", "leaves", ("8",), "at least"),
    ],
}


@pytest.mark.parametrize("form", STAYS)
def test_a_range_of_days_is_a_stay(script, form):
    say = script()(Inform("hotel", "name", ("Anchor Inn",)), *STAYS[form], Inform("hotel", "people", ("2",)))
    assert say(Book("hotel")).standing == [("Anchor Inn", "friday", "3", "2")]


@pytest.mark.parametrize("form", SAILINGS)
def test_both_ends_of_a_constraint_are_in_the_evening(script, form):
    state = script()(*SAILINGS[form]).conversation.state
    ends = [value for each in state.domains["ferry"].constraints["leaves"] for value in each.values]
    assert sorted(ends) == ["20:00", "23:00"]


@pytest.mark.parametrize("slot", ["day", "time"])
def test_a_day_and_a_time_in_one_value_fill_both_slots(script, slot):
    say = script()(Book("restaurant"), Inform("restaurant", slot, ("Sunday at 7:15 pm",)))
    assert say.conversation.state.domains["restaurant"].details == {"day": "sunday", "time": "19:15"}


def test_a_part_of_the_day_is_no_time_to_book(script):
    say = script()(Book("restaurant"), Inform("restaurant", "time", ("17:00", "24:00"), "between"))
    assert "one time" in say.the(Invalid).reason
    assert "time" not in say.conversation.state.domains["restaurant"].details


def test_slots_whose_names_make_a_span_need_none_declared():
    def span(**book):
        schema = TaskSchema.model_validate(
            {"name": "t", "domains": {"d": {"book": book, "answers": {"a": ["b"]}}}}
        )
        return span_of(Task(schema, {}).domains[0])

    assert span(check_in="date", check_out="date") == ("check_in", "check_out")
    assert span(StartTime="time", EndTime="time") == ("StartTime", "EndTime")
    assert span(pickup="time", arrival="time") is span(born="date", visit="date") is None
