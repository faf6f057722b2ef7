"""The tracker and the grounding, in scripted dialogues."""

from bench import Script

THAI = "inform restaurant food=thai"
ITALIAN = "inform restaurant food=italian"
DETAILS = "inform restaurant day=monday", "inform restaurant time=7 pm", "inform restaurant people=2"


def test_a_fact_comes_with_the_name_and_is_told_again_when_the_entity_changes():
    talk = Script()
    talk.user("inform hotel area=harbour", "request hotel phone")
    assert talk.system("inform hotel.phone") == {
        "inform hotel name=Anchor Inn",
        "inform hotel phone=01632960500",
    }
    talk.user("inform hotel stars=5")
    assert talk.system() == {"inform hotel name=The Grand Pavilion", "inform hotel phone=01632960511"}


def test_an_entity_stays_in_focus_while_it_fits():
    talk = Script()
    talk.user("inform hotel stars=5")
    assert talk.system("recommend hotel") == {"recommend hotel name=The Grand Pavilion"}
    talk.user("inform hotel stars=2")
    assert talk.system("recommend hotel") == {"recommend hotel name=The Grand Pavilion"}


def test_asking_for_another_goes_round_the_matches():
    talk, names = Script(), []
    talk.user(THAI)
    for _ in range(3):
        names += talk.system("recommend restaurant")
        talk.user("reqalts restaurant")
    assert [name.split("=")[1] for name in names] == ["Lemongrass House", "Blue Orchid", "Lemongrass House"]


def test_a_deadline_gets_the_latest_departure():
    talk = Script()
    talk.user(
        "inform ferry destination=puffin island", "inform ferry day=monday", "inform ferry arrives=14:00"
    )
    assert talk.system("inform ferry.leaves") == {"inform ferry leaves=12:10"}


def test_nothing_matches_only_when_nothing_does():
    talk = Script()
    talk.user(THAI)
    assert talk.system("no offer restaurant") == {"reqmore"}
    talk.user("inform restaurant area=hillside", "request restaurant phone")
    assert talk.system("no offer restaurant", "inform restaurant.phone") == {
        "nooffer restaurant food=thai",
        "nooffer restaurant area=hillside",
    }


def test_a_booking_needs_its_details_and_is_replaced_when_one_changes():
    talk = Script()
    talk.user(THAI, DETAILS[0], "request restaurant ref")
    assert talk.system("book restaurant") == {"request restaurant time", "request restaurant people"}
    talk.user(*DETAILS[1:])
    assert {"book restaurant ref=00000019", "book restaurant time=19:00"} < talk.system(
        "book restaurant", "read back restaurant"
    )
    talk.user("thank")
    assert "book restaurant" not in talk.allowed()
    talk.user("inform restaurant people=3")
    assert talk.system("book restaurant") == {"book restaurant people=3", "book restaurant ref=00000019"}


def test_a_taxi_is_not_booked_without_its_ends():
    talk = Script()
    talk.user("inform taxi time=18:00", "request taxi car")
    assert talk.system("inform taxi.car") == {"request taxi from", "request taxi to"}


def test_a_required_slot_is_asked_for_and_assumed_aloud_if_the_user_insists():
    talk = Script()
    talk.user("inform ferry destination=farhaven", "request ferry fare")
    assert talk.system("inform ferry.fare") == {"request ferry day"}
    talk.user("request ferry fare")
    assert talk.system("inform ferry.fare") == {"inform ferry fare=24.00 pounds", "inform ferry day=monday"}


def test_an_answer_that_was_lost_waives_no_required_slot():
    talk = Script()
    talk.user("inform ferry destination=farhaven", "request ferry fare")
    talk.system("inform ferry.fare")
    talk.user()
    assert talk.system("inform ferry.fare", "request ferry.day") == {"request ferry day"}


def test_booking_is_not_raised_while_a_required_slot_is_open():
    talk = Script()
    talk.user("inform ferry destination=farhaven")
    assert talk.system("request ferry.people", "offer booking ferry") == {"request ferry day"}


def test_references_resolve_to_earlier_values_and_entities():
    talk = Script()
    talk.user("inform hotel name=Beacon View", "inform hotel day=friday")
    talk.system("recommend hotel")
    talk.user("inform restaurant area=near the hotel", "inform restaurant day=the same day")
    talk.user("inform taxi from=the hotel")
    belief = talk.belief()
    assert (belief["restaurant.area"], belief["restaurant.day"]) == ("hillside", "friday")
    assert belief["taxi.from"] == "Beacon View"
    assert "hotel.day" in Script().user("inform hotel day=the same day")[0]


def test_a_name_replaces_the_search():
    talk = Script()
    talk.user(THAI)
    talk.user("inform restaurant name=el faro")
    assert talk.belief() == {"restaurant.name": "El Faro"}


def test_an_unreadable_bound_constrains_nothing():
    talk = Script()
    [problem] = talk.user("inform ferry leaves=after lunch", "inform ferry day=Don't care")
    assert "after lunch" in problem
    assert talk.belief() == {"ferry.day": "dontcare"}


def test_after_a_turn_that_adds_nothing_the_last_acts_are_masked():
    talk = Script()
    talk.user(ITALIAN)
    talk.system("request restaurant.area", "offer booking restaurant")
    talk.user(ITALIAN)
    assert (
        not {"request restaurant.area", "offer booking restaurant", "read back restaurant"} & talk.allowed()
    )
    talk.user("inform restaurant price=dontcare")
    assert "request restaurant.area" in talk.allowed()
