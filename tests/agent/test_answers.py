"""What an answer is computed over, and what it shows of that. The acts are scripted."""

from datetime import datetime

import pytest
from weights import with_the_expert

import rejoinder
from rejoinder.agent import replies as said
from rejoinder.dialogue.acts import (
    Affirm,
    Another,
    Availability,
    Book,
    Compare,
    Decline,
    Describe,
    DontCare,
    Inform,
    Negate,
    Options,
    Refer,
    Request,
    Select,
    Show,
    Sort,
    Step,
    Total,
    Unmatched,
    Verify,
)

VANS = """name,berths,doors,price,band,colour,description
Ash,6,4,900,$$$$,red,"A roomy van with a big awning for long trips."
Birch,4,2,300,$$,blue,"A tidy van with solar panels on its roof."
Cedar,2,2,500,$,red,"A small van that is easy to park in town."
Dogwood,2,5,200,$$$,green,"An old van that was kept in a dry barn."
"""
SUBJECTS = [
    "Art",
    "Bread",
    "Chess",
    "Dance",
    "Enamel",
    "French",
    "Guitar",
    "History",
    "Italian",
    "Judo",
    "Knitting",
    "Latin",
    "Maths",
    "Netball",
]
CLASSES = "name,subject,day,starts,weeks,fee,places left\n" + "".join(
    f"Class {subject[0] * 3},{subject},{['Monday', 'Friday'][n % 2]},{9 + n}:00,"
    f"{n + 1},£{10 * (n + 1)},{n + 2}\n"
    for n, subject in enumerate(SUBJECTS)
)
COACHES = "name,from,to,departs\nC1,Bath,York,09:00\nC2,York,Bath,10:00\nC3,Bath,York,11:00\n"
PLANTS = """name,kind,village,round day,closed on,price,in stock,\
Pet safe?,Large pots ok,Includes saucer,Mins,Gear included
Small Ivy,Trailing,Ashby,Monday,Sunday,£5,0,no,yes,yes,45,"cane; tie"
Medium Ivy,Trailing,Denton,Thursday,Sunday,£12,3,no,no,no,60,"cane; tag"
Large Ivy,Trailing,Ashby,Monday,Friday,£20,8,yes,no,no,90,"tie; tag; cane"
Small Palm,Upright,Denton,Thursday,Friday,£8,4,yes,yes,yes,30,"tag; tie"
Medium Palm,Upright,Holt,Friday,Sunday,£15,9,yes,no,no,75,"tie; cane"
"""
TASK = """
name = "answers"

[domains.van]
table = "vans.csv"
search = ["name", "berths", "doors", "price", "band", "colour"]
request = ["description"]
compare = { berths = "at least", doors = "at least", price = "at most" }

[domains.plant]
table = "plants.csv"
search = ["name", "kind", "village", "round day", "price", "Pet safe?", "Large pots ok", "Includes saucer"]
request = ["closed on", "in stock", "Mins", "Gear included"]
lists = ["Gear included"]
book = { date = "date", time = "time", quantity = "number" }

[domains.coach]
table = "coaches.csv"
search = ["name", "from", "to", "departs"]

[domains.class]
table = "classes.csv"
search = ["name", "subject", "day", "starts", "weeks"]
request = ["fee", "places left"]
book = { places = "number", student = "person" }
"""


def van(slot, *values, operator=None):
    return Inform("van", slot, values, operator)


def plant(slot, *values, operator=None):
    return Inform("plant", slot, values, operator)


@pytest.fixture(scope="module")
def speaker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("answers")
    files = {"vans.csv": VANS, "classes.csv": CLASSES, "coaches.csv": COACHES, "task.toml": TASK}
    for name, text in (files | {"plants.csv": PLANTS}).items():
        (folder / name).write_text(text, "utf-8")
    return rejoinder.TextAgent.load(with_the_expert(folder), now=datetime(2027, 1, 5, 12))


@pytest.fixture
def say(say_to_speaker):
    return say_to_speaker


def last(say, kind):
    (act,) = [act for act in say.conversation.last if isinstance(act, kind)]
    return act


def listed(say):
    return [row.entity for row in last(say, said.Listing).rows]


def test_an_offer_shows_the_constraints_and_the_order_in_force_and_its_own_values(say):
    assert "all the vans" in say(Sort("van", "price"))
    reply = say(van("berths", "3"))
    assert all(
        words in reply for words in ("at least 3 berths", "lowest price", "Birch", "has 4 berths", "300")
    )
    assert "lowest price" in say(Show("van"))
    assert "lowest price" not in say(DontCare("van", "price"), Show("van"))


def test_that_there_is_no_cheaper_one_is_said_after_the_constraints(say):
    say(van("colour", "red"), Sort("van", "price"))
    reply = say(Step("van", "price", descending=True))
    assert reply.index("red") < reply.index("none with a lower price")


def test_a_wider_search_finds_the_new_leader_of_the_order(say):
    assert "Cedar" in say(van("colour", "red"), Sort("van", "price"))
    assert "Dogwood" in say(DontCare("van", "colour"))


@pytest.mark.parametrize(
    "ask", [lambda name: [Request("van", "price", (name,))], lambda name: [van("name", name)]]
)
def test_a_comparison_is_of_the_rows_that_were_named_one_by_one(say, ask):
    say(*ask("Birch"))
    say(*ask("Cedar"))
    say(Compare("van", "price", descending=True))
    assert last(say, said.Comparison).winners == ("Cedar",)


def test_the_very_number_comes_first_and_can_be_insisted_on(say):
    assert "Ash" in say(van("colour", "red"), Sort("van", "berths", descending=True))
    say(DontCare("van", "berths"))
    assert "Cedar" in say(van("berths", "2"))
    assert "no van" in say(van("berths", "4", operator="is"))


@pytest.mark.parametrize(
    ("slot", "value", "operator", "start"),
    [("doors", "2", None, "Ash has 4 doors"), ("doors", "4", None, "Yes."), ("doors", "5", None, "No."),
     ("doors", "2", "at least", "Yes."), ("berths", "4", None, "Yes."), ("price", "950", None, "The price")],
)  # fmt: skip
def test_a_yes_is_never_given_to_a_number_that_may_have_been_meant_exactly(say, slot, value, operator, start):
    assert say(Verify("van", slot, (value,), operator, ("Ash",))).startswith(start)


def test_bands_take_bounds_and_an_order(say):
    say(van("band", "$$", operator="at most"), Sort("van", "band", descending=True), Show("van"))
    assert listed(say) == ["Birch", "Cedar"]


def test_a_list_that_is_asked_for_again_goes_on_to_its_end(say):
    say(Show("class"))
    assert "the last 9 of the 14" in say(Show("class"))
    assert "no other class" in say(Show("class", more=True))


def test_a_row_beyond_the_list_or_down_an_order_can_be_chosen(say):
    say(Show("class"))
    assert "Class FFF" in say(Select("class", 6))
    assert "Birch" in say(Sort("van", "price"), Select("van", 2))


def test_a_dozen_values_are_all_told(say):
    reply = say(Options("class", "subject"))
    assert all(subject in reply for subject in SUBJECTS)


def test_a_row_that_was_turned_down_comes_last(say):
    assert "Ash" in say(van("price", "1000"))
    assert "Birch" in say(Another("van"))
    assert "Cedar" in say(van("colour", "red"))


def test_the_next_cheapest_is_not_the_cheapest(say):
    say(Sort("van", "price"))
    assert "Birch" in say(Another("van"), Sort("van", "price"))


def test_the_closest_rows_are_closest_on_either_side(say):
    say(Inform("class", "weeks", ("30",)))
    assert listed(say) == ["Class NNN", "Class MMM", "Class LLL"]
    say(van("price", "480", operator="is"))
    assert listed(say) == ["Cedar", "Birch", "Dogwood"]


def test_a_value_that_no_row_has_goes_when_the_customer_moves_on(say):
    say(van("colour", "birthday"))
    assert "Ash" in say(van("berths", "5"))
    assert last(say, said.Withdrawn).wishes[0].values == ("birthday",)


def test_to_exclude_what_no_row_has_is_claimed_as_no_limit(say):
    assert "nothing on “too loud”" in say(van("colour", "too loud", operator="is not"))
    assert not say.conversation.wishes("van")


@pytest.mark.parametrize(("words", "name"), [("solar", "Birch"), ("Dogwood", "Dogwood")])
def test_words_in_the_wrong_column_are_found_in_a_name_or_a_description(say, words, name):
    assert name in say(van("colour", words))
    assert say.conversation.focus("van").cells["name"] == name


def test_a_yes_with_a_new_value_keeps_that_value(say):
    say(van("colour", "pink"))
    assert "Birch" in say(Affirm(), van("colour", "blue"))


def test_a_name_ends_when_the_talk_turns_to_another_row(say):
    say(van("name", "Ash"))
    say(Request("van", "price", ("Cedar",)))
    assert "Cedar" in say(van("colour", "red"))


def test_the_same_budget_is_the_customers_and_not_the_rows_price(say):
    say(van("price", "950"), van("colour", "blue"))
    say(van("colour", "red"), Refer("van", "price"))
    assert say.conversation.belief["van"] == {"price": "950", "colour": "red"}


def test_when_is_both_the_day_and_the_time(say):
    assert "is on Friday and starts at 10:00" in say(Request("class", "starts", ("Class BBB",)))


def test_a_bare_name_gets_the_last_question_again(say):
    say(Request("van", "price", ("Ash",)))
    assert "300" in say(van("name", "Birch"))
    assert "500" in say(van("name", "Cedar"))


def test_a_yes_where_nothing_can_be_booked_takes_the_row(say):
    say(van("colour", "blue"))
    assert say(Affirm()).startswith("Birch, then.")


def test_a_question_that_no_column_answers_gets_no_row_at_random(say):
    say(Unmatched("class", "parking", question=True))
    assert list(map(type, say.conversation.last)) == [said.CannotTell]


@pytest.mark.parametrize(("places", "total"), [("3", "For 3, that comes to £60."), ("1", None)])
def test_a_read_back_gives_the_total_for_several_places(say, places, total):
    given = {"name": "Class BBB", "places": places, "student": "Li Wei"}
    reply = say(Book("class"), *(Inform("class", slot, (value,)) for slot, value in given.items()))
    assert total in reply if total else "comes to" not in reply


def test_questions_in_the_middle_of_a_booking_are_no_failure_to_answer(say):
    say(Book("class"), Inform("class", "name", ("Class BBB",)))
    replies = [say(Request("class", slot)) for slot in ("fee", "weeks", "day")]
    assert all(reply.endswith("For how many places?") for reply in replies)


def test_a_row_that_misses_a_new_wish_can_still_be_asked_about_and_left(say):
    say(Book("class"), Inform("class", "name", ("Class BBB",)))
    say(Inform("class", "day", ("Monday",)))
    assert "The fee of Class BBB is £20" in say(Request("class", "fee"))
    assert "I suggest Class AAA" in say(Another("class"))


def test_what_is_left_answers_whether_there_is_room_and_limits_a_booking(say):
    assert "has 3 places left" in say(Inform("class", "name", ("Class BBB",)), Availability("class"))
    reply = say(Inform("class", "places", ("4",)), Inform("class", "student", ("Li Wei",)))
    assert "no class called Class BBB with at least 4 places left" in reply and "Shall I book" not in reply


def test_a_later_journey_goes_the_same_way_and_none_elsewhere_comes_close(say):
    say(Request("coach", "departs", ("C1",)))
    assert "from Bath to York. I suggest C3. It leaves at 11:00" in say(Step("coach", "departs"))
    assert "closest" not in say(Inform("coach", "to", ("Hull",)))


def test_the_prices_of_two_named_rows_are_added_up(say):
    assert "adds up to 800" in say(Total("van", "price", of=("Birch", "Cedar")))


def test_the_room_that_is_needed_follows_the_number(say):
    say(Inform("class", "name", ("Class BBB",)), Inform("class", "places", ("4",)))
    assert say(Inform("class", "places", ("3",))).endswith("In whose name?")


def test_what_the_customer_insists_on_is_not_put_in_question_again(say):
    say(van("colour", "red"), van("price", "400"))
    asked = last(say, said.AskToRelax).wish
    say(van(asked.slot, *asked.values))
    assert last(say, said.AskToRelax).wish.slot != asked.slot


def test_words_that_are_now_wanted_are_no_longer_ruled_out(say):
    say(van("description", "solar", operator="is not"))
    assert "Birch" in say(van("description", "solar panels"), van("description", "roof"))


def test_a_row_on_another_day_is_said_to_be_so_at_once_and_before_the_read_back(say):
    caution = "the round day of Medium Ivy is Thursday, but you asked for Monday 11 January 2027"
    assert caution in say(plant("name", "Medium Ivy"), plant("date", "11 January"))
    assert "Note that" not in say(plant("time", "10:00"))
    reply = say(plant("quantity", "1"))
    assert reply.index(caution) < reply.index("Here is the booking")
    assert "Note that" not in say(plant("date", "14 January"))  # nor of the day that it is closed on


def test_a_row_on_the_day_of_the_booking_is_offered_first(say):
    assert "Medium Palm" in say(plant("kind", "Upright"), plant("date", "friday"), Book("plant"))


def test_a_sold_out_row_is_offered_last_and_never_in_silence(say):
    assert "Medium Ivy" in say(plant("kind", "Trailing"), Book("plant"))
    assert "0 in stock" in say(Show("plant"))
    assert "Small Ivy is sold out" in say(Sort("plant", "price"))


def test_too_few_in_stock_are_told_to_whoever_does_not_mind_the_stock(say):
    reply = say(plant("name", "Medium Ivy"), DontCare("plant", "in stock"), plant("quantity", "5"))
    assert "you asked for 5, and Medium Ivy has only 3 left" in reply


@pytest.mark.parametrize(
    ("said_again", "day"), [("thursday", "14"), ("this thursday", "07"), ("friday", "08")]
)
def test_a_bare_weekday_keeps_a_date_that_is_on_it(say, said_again, day):
    say(plant("name", "Medium Ivy"), plant("date", "14 January"))
    say(plant("date", said_again))
    assert say.conversation.details("plant")["date"] == f"2027-01-{day}"


@pytest.mark.parametrize(
    ("day", "hour", "time"),
    [
        ("tonight", "8", "20:00"),
        ("this evening", "half seven", "19:30"),
        ("tomorrow morning", "6", "06:00"),
        ("tomorrow night", "9:30", "21:30"),
        ("tomorrow", "8", "08:00"),
        ("tomorrow evening", "18:00", "18:00"),
    ],
)
def test_the_part_of_the_day_in_a_date_places_a_bare_hour(say, day, hour, time):
    say(plant("name", "Medium Ivy"), plant("date", day), plant("time", hour))
    assert say.conversation.details("plant")["time"] == time


def test_only_a_booking_under_way_is_said_not_to_be_made(say):
    say(plant("kind", "Upright"))
    assert "booked" not in say(Decline("plant"))
    say(plant("name", "Small Palm"), Book("plant"))
    assert "not booked" in say(Decline("plant"))


def test_nothing_is_asked_after_forget_it(say):
    say(Inform("plant", "kind", ("Upright",), confidence=0.3))
    assert "?" not in say(Negate(), Decline("plant"))


def test_part_of_a_name_picks_the_listed_row_and_keeps_the_constraints_that_it_meets(say):
    say(plant("kind", "Upright"), Show("plant"))
    assert "Medium Palm" in say(Request("plant", "price", ("medium",)))
    assert "Small Palm" in say(plant("name", "small"), Book("plant"))
    assert say.conversation.belief["plant"] == {"kind": "Upright", "name": "Small Palm"}


def test_part_of_a_name_picks_the_like_of_the_row_in_focus(say):
    say(Request("plant", "price", ("Medium Palm",)))
    assert "Small Palm is £8" in say(Request("plant", "price", ("small",)))


def test_part_of_a_name_costs_as_few_constraints_as_it_can(say):
    say(plant("kind", "Upright"), plant("price", "1"))
    say(plant("name", "medium"), Show("plant"))
    assert say.conversation.focus("plant").cells["name"] == "Medium Palm"


def test_a_superlative_is_answered_where_nothing_matches(say):
    say(van("berths", "15"))
    reply = say(Sort("van", "doors", descending=True))
    assert "no longer looking for one with at least 15 berths" in reply
    assert "I suggest Dogwood" in reply


def test_the_order_outlasts_the_limit_on_its_column(say):
    say(van("colour", "red"), van("price", "400"))
    assert "I suggest Cedar" in say(van("colour", "red"), Sort("van", "price"))
    say(DontCare("van", "price"))
    assert say.conversation.order("van").slot == "price"


def test_the_constraint_to_drop_is_in_the_way_and_was_not_just_insisted_on(say):
    say(van("colour", "red"), van("price", "400"), van("doors", "2"))
    first = last(say, said.AskToRelax).wish
    say(Inform("van", first.slot, first.values, confidence=0.99))
    assert {first.slot, last(say, said.AskToRelax).wish.slot} == {"colour", "price"}


@pytest.mark.parametrize("withdrawal", [DontCare("plant", "village"), Negate()])
def test_what_the_user_took_back_is_not_held_against_the_booking(say, withdrawal):
    say(plant("village", "Holt"), plant("kind", "Trailing"))
    say(withdrawal, plant("name", "Medium Ivy"))
    reply = say(plant("date", "thursday"), plant("time", "10:00"), plant("quantity", "1"))
    assert "Here is the booking" in reply
    assert "You asked for" not in reply


@pytest.mark.parametrize(
    "acts",
    [[plant("kind", "Upright"), Request("plant", "village")], [Request("plant", "village", ("palm",))]],
)
def test_a_question_on_which_the_matches_differ_is_answered_for_each(say, acts):
    reply = say(*acts)
    assert "Small Palm is in Denton" in reply
    assert "Medium Palm is in Holt" in reply


def test_of_many_matches_that_differ_the_values_are_told(say):
    say(Inform("class", "day", ("Monday",)), Request("class", "subject"))
    assert len(last(say, said.Values).values) == 7


def test_two_values_or_the_two_just_offered_are_both_described(say):
    def described():
        return {act.entity for act in say.conversation.last if isinstance(act, said.Tell)}

    say(van("colour", "red"), Sort("van", "price"))
    say(Another("van"))
    assert "cannot" not in say(Describe("van"), Unmatched("van", "two"))
    assert described() == {"Ash", "Cedar"}
    say(van("colour", "blue", "green"), Describe("van"))
    assert described() == {"Birch", "Dogwood"}


@pytest.mark.parametrize(
    ("slot", "words"),
    [
        ("Pet safe?", "is not pet safe."),
        ("Large pots ok", "allows large pots."),
        ("Includes saucer", "has a saucer."),
        ("Mins", "lasts 45 mins."),
        ("Gear included", "comes with cane and tie."),
    ],
)
def test_odd_column_names_read_well(say, slot, words):
    assert f"Small Ivy {words}" in say(Request("plant", slot, ("Small Ivy",)))


def test_answers_that_differ_each_name_their_row(say):
    reply = say(Verify("van", "colour", ("red",), of=("Ash", "Birch")))
    assert "For Ash, yes." in reply
    assert "For Birch, no." in reply


def test_a_new_name_is_no_variant_of_the_row_in_focus(say):
    say(plant("name", "Medium Palm"))
    say(plant("name", "ivy"))
    assert say.conversation.wishes("plant")[0].operator == "contains"


def test_where_else_is_answered_beyond_the_near_misses(say):
    say(plant("kind", "Upright"), plant("village", "Ashby"))
    reply = say(Request("plant", "village", ("ivy",)))
    assert "Medium Ivy is in Denton" in reply


def test_a_name_that_no_row_has_is_not_checked(say):
    reply = say(Inform("plant", "name", ("red flowers",), confidence=0.6))
    assert "I know no plant called red flowers" in reply
    assert "Did you mean" not in reply
