import jax
import numpy as np
from bench import Visit, action, acts, town

from rejoinder.arrays.compilation import brief_program
from rejoinder.dialogue.formats.writing import act_names
from rejoinder.dialogue.replay import replay
from rejoinder.dialogue.rules import bare
from rejoinder.learn.environment import Ending
from rejoinder.tasks.corpus import Dialogue, Turn

HOTEL = {"hotel": {"search": {"area": "harbour"}, "request": ["phone"]}}
_ground, _observe = brief_program(bare.ground), brief_program(bare.BARE.observe)


def say(visit, *names):
    """Play a bare turn, and return the acts that it came to."""
    reply = jax.device_get(_ground(visit.world, visit.state.tracker, action(*names)))
    visit.system(change=lambda _: reply)
    return set(np.array(act_names(visit.task))[visit.state.tracker.last_acts])


def seen(visit):
    features = np.asarray(_observe(visit.world, visit.state.tracker).features)
    return {name for name, on in zip(bare.BARE.feature_names(visit.task), features, strict=True) if on}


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


def logged(rules, curated, *turns):
    """For each system turn of a log: the features that are on, and the acts that a learner is shown."""
    task, world = town()
    log = Dialogue([Turn(("user", "system")[n % 2], acts(*turn)) for n, turn in enumerate(turns)])
    shown = replay(task, world, [log], rules, curated).turns
    features, names = np.array(rules.feature_names(task)), np.array(act_names(task))
    return [set(features[on]) for on in shown.seen.features], [set(names[said]) for said in shown.action]


NAME, PHONE = "inform hotel name=any", "inform hotel phone=any"
MOVING = ["inform hotel area=harbour"], [NAME, PHONE], ["inform hotel area=old town"], ["reqmore"]


def test_a_fact_is_stale_from_when_the_focus_moves_until_it_is_told_again():
    features, _ = logged(bare.BARE, False, *MOVING, ["request hotel phone"], [PHONE], ["thank"], ["bye"])
    stale = [{name for name in turn if name.endswith("stale")} for turn in features]
    both = {"hotel.name stale", "hotel.phone stale"}
    assert stale == [set(), both, both, {"hotel.name stale"}]


def test_demonstrations_volunteer_no_fact_among_several_matches_and_tell_stale_ones_again():
    assert logged(bare.BARE, True, *MOVING)[1] == [{"inform hotel.name"}, {"inform hotel.name", "reqmore"}]
    asked = ["inform hotel area=harbour", "request hotel phone"]
    for user in (asked, ["inform hotel name=Anchor Inn"]):
        assert logged(bare.BARE, True, user, [PHONE])[1] == [{"inform hotel.phone"}]


def test_the_papers_rules_show_the_logs_as_they_are_and_no_stale_fact():
    features, shown = logged(bare.PAPER, True, *MOVING)
    assert shown == [{"inform hotel.name", "inform hotel.phone"}, {"reqmore"}]
    assert not any(name.endswith("stale") for turn in features for name in turn)
