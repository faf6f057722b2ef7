"""The agenda user's reactions and habits, against a scripted system."""

import numpy as np
import pytest
from bench import Visit

from rejoinder.arrays.lanes import over_batch
from rejoinder.dialogue.users.styles import UNIFORM_TALK, Habits, Population, draw_style, is_held_out
from rejoinder.learn import chance
from rejoinder.learn.environment import Ending

THAI = {"search": {"food": "thai"}, "request": ["phone"]}
ITALIAN = {"search": {"food": "italian"}, "request": ["phone"]}
BOOKING = {"day": "monday", "time": "19:00", "people": "2"}
HOTEL = {"search": {"area": "harbour"}, "request": ["address"]}


def turns_of(visit):
    said = [visit.said]
    while visit.state.ending == Ending.NONE:
        said.append(visit.expert(turns=1).said)
    assert visit.score().strict_success
    return said[:-1]


def test_constraints_then_requests_then_details_then_thanks():
    said = turns_of(Visit({"restaurant": THAI | {"book": BOOKING}}, pace=1))
    assert said[:2] == [{"inform restaurant food=thai"}, {"request restaurant phone"}]
    assert set().union(*said[2:-1]) == {
        f"inform restaurant {slot}={value}" for slot, value in BOOKING.items()
    }
    assert said[-1] == {"thank"}


def test_questions_are_answered_or_not_cared_about():
    visit = Visit({"restaurant": ITALIAN}, pace=1)
    assert visit.system("request restaurant.area") == {"inform restaurant area=dontcare"}


def test_a_stated_value_that_breaks_a_constraint_is_corrected():
    visit = Visit({"hotel": {"search": {"area": "riverside"}, "request": ["phone"]}}, ["opens_bare"], pace=1)
    assert visit.said == {"inform hotel"}
    assert visit.system("inform hotel.area", "inform hotel.phone") == {"inform hotel area=riverside"}


def test_an_answer_counts_only_once_the_constraints_are_out():
    visit = Visit({"hotel": {"search": {"area": "harbour"}, "request": ["phone"]}}, ["opens_bare"], pace=1)
    assert visit.system("inform hotel.phone") == {"inform hotel area=harbour"}
    assert visit.system() == {"request hotel phone"}


def test_fallbacks_follow_no_offer_and_no_book():
    wish = {"search": {"area": "riverside", "stars": "3"}, "first": {"stars": "5", "day": "friday"}}
    said = turns_of(Visit({"hotel": wish | {"book": {"day": "monday", "nights": "1", "people": "1"}}}))
    order = [
        next(n for n, turn in enumerate(said) if f"inform hotel {text}" in turn)
        for text in ("stars=3", "day=monday")
    ]
    assert 0 < order[0] < order[1]


def test_a_false_no_offer_makes_the_user_hang_up():
    visit = Visit({"restaurant": THAI})
    visit.system(change=lambda reply: reply._replace(acts=reply.acts._replace(no_offer=np.arange(4) == 0)))
    assert visit.state.ending == Ending.ABANDONED


def test_patience_runs_out():
    visit = Visit({"restaurant": THAI})
    while visit.state.ending == Ending.NONE:
        visit.system("reqmore")
    assert (visit.state.ending, visit.state.turn) == (Ending.ABANDONED, visit.state.user.style.patience)


@pytest.mark.parametrize(
    ("habit", "shown"),
    [
        ("moves_on", lambda said: {"request restaurant phone", "inform hotel area=harbour"} <= said[0]),
        ("returns", lambda said: said[-2] == {"request restaurant phone"}),
        ("leaves_choice", lambda said: "inform restaurant choice=any" in said[0]),
        ("declines_entity", lambda said: "reqalts restaurant" in said[1]),
        (
            "changes_mind",
            lambda said: len({a for turn in said for a in turn if "food=" in a or "area=" in a}) == 3,
        ),
    ],
)
def test_a_habit_shows_only_in_those_who_have_it(habit, shown):
    goal = {"restaurant": THAI, "hotel": HOTEL}
    assert shown(turns_of(Visit(goal, [habit])))
    assert not shown(turns_of(Visit(goal)))


def test_booking_first_and_referring_back():
    stay = {"search": {"name": "Anchor Inn"}, "book": {"day": "monday", "nights": "1", "people": "1"}}
    taxi = {"book": {"time": "18:30"}, "request": ["car"]}
    goal = {"restaurant": THAI | {"book": BOOKING}, "hotel": stay, "taxi": taxi}
    said = turns_of(Visit(goal, ["books_first", "refers_back"]))
    assert "inform restaurant day=monday" in said[0]
    assert "request restaurant phone" not in said[0]
    everything = set().union(*said)
    assert {"refer hotel day=restaurant", "refer taxi to=hotel"} <= everything


def test_declining_and_answering_partly():
    visit = Visit({"restaurant": ITALIAN}, ["declines_booking", "answers_partly", "answers_only"], pace=1)
    said = visit.system("offer booking restaurant", "request restaurant.area", "request restaurant.price")
    assert "inform restaurant notbook" in said
    assert len(said) == 2


def test_on_a_noisy_line_a_value_left_out_of_the_read_back_is_said_again():
    goal = {"restaurant": {"search": {"food": "thai", "area": "old town"}, "request": ["phone"]}}
    assert "inform restaurant area=old town" in Visit(goal, noise=1e-9).system("inform restaurant.food")
    assert "inform restaurant area=old town" not in Visit(goal).system("inform restaurant.food")


def test_held_out_pairs_occur_only_outside_training():
    population = Population(Habits(*[np.float32(0.5)] * len(Habits._fields)), UNIFORM_TALK)

    def share(training):
        styles = over_batch(lambda seed: draw_style(population, training, seed))(chance.split(0, 4000))
        return float(is_held_out(styles.habits).mean())

    assert share(np.True_) == 0
    assert share(np.False_) == pytest.approx(1 - 0.75**5, abs=0.03)
