"""Shoppers, the ledger, and the acts that list, check and relax, in scripted dialogues."""

import numpy as np
import pytest
from bench import Script, Visit, town

from rejoinder.learn.environment import Ending
from rejoinder.tasks.goals import ADDS, AMENDS, CANCELS
from rejoinder.tasks.tables.index import BEST, wish_code

THAI = "inform restaurant food=thai"
TABLE = {
    "restaurant": {"search": {"food": "thai"}, "book": {"day": "monday", "time": "19:00", "people": "2"}}
}
HOTEL = {"hotel": {"search": {"area": "harbour", "stars": "5"}, "request": ["phone"]}}


def shopper(goal, **options):
    return Visit(goal, shops=True, **options)


def until_read_back(visit):
    while not visit.reply.proposed.any():
        visit.expert(turns=1)
    return visit


def mishear(visit, name, text):
    """Put another value into the tracker, as a noisy line would have."""
    field, tracker = visit.field(name), visit.state.tracker
    belief, current = tracker.belief.copy(), tracker.current.copy()
    belief[field.number] = current[field.number] = field.vocabulary.code(text)
    visit.state = visit.state._replace(tracker=tracker._replace(belief=belief, current=current))


@pytest.mark.parametrize(
    ("wishes", "count"),
    [
        (["exclude restaurant food=thai"], 24),
        (["anyof restaurant food=thai", "anyof restaurant food=chinese"], 5),
        (["below hotel stars=3"], 4),
        (["between hotel rate=60", "between hotel rate=90"], 5),
    ],
)
def test_operators_are_searched_by(wishes, count):
    talk, domain = Script(), wishes[0].split()[1]
    talk.user(*wishes)
    assert f"inform {domain} choice={count}" in talk.system(f"count {domain}")


def test_the_best_is_the_best_of_the_present_matches():
    talk = Script()
    talk.user("inform hotel area=harbour", "sort hotel rate")
    assert talk.system("recommend hotel") == {"recommend hotel name=Gull's Rest"}
    talk.user("inform hotel stars=5")
    assert talk.system() == {"inform hotel name=The Grand Pavilion"}


def test_a_list_is_chosen_from_by_its_places():
    talk = Script()
    talk.user(THAI)
    listed = talk.system("list", "recommend restaurant")
    assert listed == {"list restaurant name=Lemongrass House", "list restaurant name=Blue Orchid"}
    talk.user("select restaurant none=2")
    assert talk.system("recommend restaurant") == {"recommend restaurant name=Blue Orchid"}


def test_only_a_doubtful_wish_can_be_checked_and_the_answer_settles_it():
    sure = Script()
    sure.user(THAI, confidence=0.97)
    assert {name for name in sure.allowed() if name.startswith("check")} == {"check new wishes"}
    for answer, belief in (("affirm", {"restaurant.food": "thai"}), ("negate", {})):
        talk = Script()
        talk.user(THAI, confidence=0.7)
        assert talk.system("check under 0.6") == {"reqmore"}
        assert talk.system("check under 0.8") == {"check restaurant food=thai"}
        talk.user(answer)
        assert talk.belief() == belief
        assert "check under 0.95" not in talk.allowed()


def test_a_new_wish_is_checked_once_and_a_certain_one_never():
    talk = Script()
    talk.user("inform restaurant area=harbour")
    assert "check new wishes" not in talk.allowed()
    talk.user("inform restaurant food=seafood", confidence=0.97)
    assert talk.system("check new wishes") == {"check restaurant food=seafood"}
    talk.user()
    assert "check new wishes" not in talk.allowed()


@pytest.mark.parametrize(
    ("answer", "is_doubtful"),
    [([], False), (["negate", "inform restaurant area=hillside"], False), (["negate"], True)],
)
def test_a_checked_wish_that_was_not_corrected_is_probably_right(answer, is_doubtful):
    talk = Script()
    talk.user(THAI, "inform restaurant area=harbour", confidence=0.7)
    talk.system("check under 0.8")
    talk.user(*answer)
    assert ("check under 0.95" in talk.allowed()) == is_doubtful


def test_a_question_is_allowed_only_if_the_matches_differ_in_its_answer():
    talk = Script()
    talk.user("inform hotel area=harbour")
    assert "request hotel.stars" in talk.allowed()
    talk.user("inform hotel stars=5")
    assert not any(name in talk.allowed() for name in ("request hotel.rate", "request hotel.parking"))


def test_a_turn_that_was_not_understood_leaves_a_gap_in_the_next_topic():
    talk = Script()
    talk.user()
    talk.user("inform hotel area=harbour")
    talk.user(THAI)
    assert talk.tracker.has_gap.tolist() == [False, True, False, False]


def test_a_check_keeps_a_booking_waiting():
    talk = Script()
    details = "inform restaurant day=monday", "inform restaurant time=19:00", "inform restaurant people=2"
    talk.user(THAI, *details, confidence=0.7)
    assert talk.system("check under 0.8", "book restaurant") == {"check restaurant food=thai"}


def test_only_a_wish_that_is_in_the_way_can_be_relaxed_and_a_no_is_final():
    talk = Script()
    talk.user(THAI, "inform restaurant area=hillside")
    assert {name for name in talk.allowed() if "relax" in name} == {"relax wish 2", "relax wish 3"}
    assert "asktorelax restaurant food=thai" in talk.system("relax wish 2", "relax wish 3")
    talk.user("negate")
    assert "asktorelax restaurant area=hillside" in talk.system("relax wish 2", "relax wish 3")
    talk.user("affirm")
    assert talk.belief() == {"restaurant.food": "thai", "restaurant.area": "dontcare"}


def test_a_shopper_opens_with_one_wish_and_gives_another_when_asked_or_offended():
    for prompt in ("request hotel.stars", "recommend hotel"):
        visit = shopper(HOTEL, withheld=["hotel.stars"])
        assert visit.said == {"inform hotel area=harbour"}
        assert visit.system("reqmore") == {"inform hotel choice=any"}
        assert "inform hotel stars=5" in visit.system(prompt)
        assert visit.expert().score().strict_success


def test_a_shopper_takes_the_listed_row_that_suits_them():
    visit = shopper(HOTEL, withheld=["hotel.stars"])
    assert "select hotel none=2" in visit.system("list")
    assert visit.system("recommend hotel", "inform hotel.phone") == {"thank"}


def test_a_shopper_who_wants_the_cheapest_takes_no_other():
    goal = {"hotel": {"search": {"area": "harbour", "rate": "75"}, "request": ["phone"]}}
    rate = town()[0].domains[1].fields["rate"]

    def cheapest(goal):
        goal.want[rate.number] = goal.first[rate.number] = wish_code(BEST, goal.want[rate.number])

    visit = shopper(goal, withheld=["hotel.rate"], change=cheapest)
    assert "sort hotel rate" in visit.system("recommend hotel")
    assert rate.texts[visit.expert().state.tracker.spoken[1]] == "75"
    assert visit.score().strict_success


def test_a_misheard_wish_goes_unnoticed_unless_it_is_checked():
    goal = {"restaurant": {"search": {"food": "thai"}, "request": ["phone"]}}
    careless, careful = shopper(goal), shopper(goal)
    for visit in (careless, careful):
        mishear(visit, "restaurant.food", "italian")
    careless.system("reqmore")
    assert careless.expert().score().faults.wrong_entity[0]
    assert careless.state.ending == Ending.COMPLETED
    tracker = careful.state.tracker
    careful.state = careful.state._replace(tracker=tracker._replace(confidence=tracker.confidence * 0.5))
    assert {"negate", THAI} <= careful.system("check under 0.6")
    assert careful.expert().score().strict_success


def test_a_shopper_refuses_the_read_back_of_a_row_that_they_did_not_name():
    goal = {"restaurant": {"search": {"name": "Blue Orchid"}, "book": TABLE["restaurant"]["book"]}}
    visit = shopper(goal)
    mishear(visit, "restaurant.name", "Tre Gatti")
    assert {"negate", "inform restaurant name=Blue Orchid"} <= until_read_back(visit).said
    assert visit.expert().score().strict_success


def test_a_bored_shopper_leaves():
    visit = shopper(HOTEL)
    while visit.state.ending == Ending.NONE:
        visit.system("reqmore")
    assert visit.state.ending == Ending.ABANDONED
    assert 8 <= visit.state.turn <= 16


def test_a_booking_is_made_only_by_a_yes_to_its_read_back():
    visit = until_read_back(shopper(TABLE))
    assert visit.said == {"affirm"}
    assert not visit.reply.acts.book.any()
    assert visit.state.ledger.standing.count[0] == 1
    visit.system("reqmore")
    assert visit.reply.acts.book[0]


@pytest.mark.parametrize(("read_back", "unwanted"), [(True, 0), (False, 1)])
def test_a_misheard_detail_is_booked_only_without_a_read_back(read_back, unwanted):
    visit = shopper(TABLE, read_back=read_back)
    while "book restaurant" not in visit.allowed():
        visit.expert(turns=1)
    mishear(visit, "restaurant.people", "7")
    said = visit.system("book restaurant")
    assert ({"negate", "inform restaurant people=2"} <= said) == read_back
    assert visit.state.ledger.standing.count[0] == unwanted
    score = visit.expert().score()
    assert (score.unwanted, score.strict_success) == (unwanted, read_back)


@pytest.mark.parametrize("read_back", [True, False])
@pytest.mark.parametrize(("sequel", "standing"), [(AMENDS, 1), (ADDS, 2), (CANCELS, 0)])
def test_a_booking_is_amended_added_to_or_cancelled(sequel, standing, read_back):
    day = town()[0].domains[0].fields["day"]

    def then(goal):
        goal.sequel[0], goal.earlier[day.number] = sequel, day.vocabulary.code("friday") * (sequel != CANCELS)

    visit, counts = shopper(TABLE, change=then, read_back=read_back), []
    while visit.state.ending == Ending.NONE:
        counts.append((int(visit.expert(turns=1).state.ledger.standing.count[0]), visit.score().unwanted))
    assert (1, 1) in counts or (sequel, read_back) == (CANCELS, False)  # which is undone within its turn
    assert counts[-1] == (standing, 0)
    assert visit.score().strict_success


def test_any_user_cancels_a_booking_that_they_never_wanted():
    visit = Visit({"restaurant": {"search": {"food": "thai"}, "request": ["phone"]}})
    books = np.arange(4) == 0
    said = visit.system(change=lambda reply: reply._replace(acts=reply.acts._replace(book=books)))
    assert "cancel restaurant" in said
    assert visit.expert().score().strict_success
