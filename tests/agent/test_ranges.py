"""A range means the same as one value, as two in one act, or as two acts."""

import pytest

from rejoinder.dialogue.acts import Book, Inform, Until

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
