import jax
import numpy as np
from bench import Visit, action, town

from rejoinder.arrays.compilation import brief_program
from rejoinder.dialogue.formats.writing import act_names
from rejoinder.dialogue.rules import bare
from rejoinder.learn.environment import Ending

HOTEL = {"hotel": {"search": {"area": "harbour"}, "request": ["phone"]}}
_ground, _observe = brief_program(bare.ground), brief_program(bare.observe)


def say(visit, *names):
    """Play a bare turn, and return the acts that it came to."""
    reply = jax.device_get(_ground(visit.world, visit.state.tracker, action(*names)))
    visit.system(change=lambda _: reply)
    return set(np.array(act_names(visit.task))[visit.state.tracker.last_acts])


def seen(visit):
    features = np.asarray(_observe(visit.world, visit.state.tracker).features)
    return {name for name, on in zip(bare.feature_names(visit.task), features, strict=True) if on}


def test_the_state_is_both_sides_last_acts_the_belief_and_the_query_result():
    visit = Visit(HOTEL)
    known = {
        "hotel.area known",
        "hotel.phone requested",
        "hotel has up to four matches",
        "hotel just mentioned",
    }
    assert seen(visit) == known | {"hotel.area just given"}
    say(visit, "count hotel", "reqmore")
    assert seen(visit) == known | {"hotel last count", "last reqmore"}
    assert town()[1].spec(bare.BARE).prompts is None


def test_nothing_is_added_to_a_turn_and_it_may_be_empty():
    assert say(Visit(HOTEL), "inform hotel.phone") == {"inform hotel.phone"}
    assert say(Visit(HOTEL)) == set()


def test_the_same_acts_are_open_in_every_state():
    first, other = Visit(HOTEL), Visit({"restaurant": {"search": {"area": "harbour"}}})
    masks = [np.asarray(_observe(each.world, each.state.tracker).mask) for each in (first, other)]
    assert (masks[0] == masks[1]).all()
    assert masks[0][action("no offer ferry", "book hotel", "bye", "inform restaurant.phone")].all()


def test_a_false_denial_is_said_and_the_user_leaves():
    visit = Visit(HOTEL)
    assert say(visit, "no offer hotel") == {"no offer hotel"}
    assert visit.state.ending == Ending.ABANDONED


def test_a_booking_can_be_announced_with_no_details():
    visit = Visit(HOTEL)
    assert say(visit, "book hotel") == {"book hotel"}
    assert visit.state.tracker.booked[visit.task.find("hotel").number] >= 0
