from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rejoinder import load_task
from rejoinder.talk.context import Context
from rejoinder.talk.understanding import Parser

TOWN = load_task("town")
PARSER = Parser(TOWN)
A_MONDAY = date(2024, 1, 1)


def acts(short):
    """Acts from "Inform hotel area=harbour; Request hotel phone; thank"."""
    found = []
    for part in filter(None, short.split("; ")):
        intent, domain, rest = [*part.split(" ", 2), "", ""][:3]
        slot, _, value = rest.partition("=")
        found.append(
            (intent, domain or "general", slot or "none", value or ("?" if intent == "Request" else "none"))
        )
    return found


def hear(text, user="", system="", parser=PARSER):
    context = Context(parser.task, A_MONDAY)
    context.note_user(acts(user))
    context.note_system(acts(system))
    return parser.understand(text, context)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("a cheap Italian place", "Inform restaurant price=cheap; Inform restaurant food=italian"),
        ("a cheep itallian resturant", "Inform restaurant price=cheap; Inform restaurant food=italian"),
        ("somewhere to stay on the waterfront", "Inform hotel area=harbour"),
        ("CAFE MISTRAL, please", "Inform restaurant name=Café Mistral"),
        ("limpet and lime", "Inform restaurant name=Limpet & Lime"),
        ("the gulls rest", "Inform hotel name=Gull's Rest"),
        ("the Eight Dumplings", "Inform restaurant name=Eight Dumplings"),
        ("a four-star hotel under £120", "Inform hotel stars=4; Inform hotel rate=120"),
        ("a hotel for up to one hundred and ten pounds", "Inform hotel rate=110"),
        ("a hotel without parking", "Inform hotel parking=no"),
        ("a hotel, and I don't need parking", "Inform hotel parking=dontcare"),
        ("a room for 2 nights for three", "Inform hotel nights=2; Inform hotel people=3"),
        ("a table for two at 8", "Inform restaurant people=2; Inform restaurant time=20:00"),
        ("dinner tomorrow at half past seven", "Inform restaurant day=tuesday; Inform restaurant time=19:30"),
        (
            "a ferry to puffin that arrives by noon",
            "Inform ferry destination=Puffin Island; Inform ferry arrives=12:00",
        ),
        (
            "a ferry leaving after 9.15 and arriving by 5 p.m.",
            "Inform ferry leaves=09:15; Inform ferry arrives=17:00",
        ),
        ("a cab to Low Tide from 12 Mill Lane", "Inform taxi to=Low Tide; Inform taxi from=12 Mill Lane"),
        ("a taxi to the airport", "Inform taxi to=the airport"),
        ("a taxi with Low Tide as the destination", "Inform taxi to=Low Tide"),
        ("a taxi originating in Low Tide", "Inform taxi from=Low Tide"),
        ("somewhere to spend the night without any parking", "Inform hotel parking=no"),
        ("korean food", "Inform restaurant food=korean"),
        ("a thai restaurant, not indian", "Inform restaurant food=thai"),
        (
            "a cheap restaurant and a hotel in the old town",
            "Inform restaurant price=cheap; Inform hotel area=old town",
        ),
        ("I need a ferry", "Inform ferry"),
        ("thanks, bye", "thank"),
        ("hello", "greet"),
        ("what is the meaning of life?", ""),
    ],
)
def test_an_opening(text, meant):
    assert set(hear(text).acts) == set(acts(meant))


@pytest.mark.parametrize(
    ("system", "text", "meant"),
    [
        ("Request hotel nights", "3", "Inform hotel nights=3"),
        ("Request hotel people", "three", "Inform hotel people=3"),
        ("Request hotel people", "just me", "Inform hotel people=1"),
        ("Request hotel area", "doesn't matter", "Inform hotel area=dontcare"),
        ("Request hotel area", "any", "Inform hotel area=dontcare"),
        ("Request hotel area", "I don't care about the price", "Inform hotel rate=dontcare"),
        ("Request hotel parking", "yes", "Inform hotel parking=yes"),
        ("Request hotel parking", "no", "Inform hotel parking=dontcare"),
        ("OfferBook hotel", "yes please", "Book hotel"),
        ("OfferBook hotel", "no thanks", "Inform hotel Notbook"),
        ("OfferBook hotel", "don't book it", "Inform hotel Notbook"),
        ("OfferBook hotel", "no, something else", "Reqalts hotel"),
        ("OfferBook hotel", "yes, what's the phone number?", "Request hotel phone"),
        ("reqmore", "no", "bye"),
        ("reqmore", "thanks! where is it, and how much?", "Request hotel address; Request hotel rate"),
        ("reqmore", "does it have parking?", "Request hotel parking"),
        ("reqmore", "one with parking", "Inform hotel parking=yes"),
        ("reqmore", "you choose", "Inform hotel Choice=any"),
        ("reqmore", "what was the reference?", "Request hotel Ref"),
        ("reqmore", "a ferry on the same day", "Inform ferry day=friday"),
        ("reqmore", "a restaurant near the hotel", "Inform restaurant area=harbour"),
        ("Recommend hotel name=Anchor Inn", "a taxi from the hotel", "Inform taxi from=Anchor Inn"),
        (
            "Recommend hotel name=Anchor Inn",
            "a taxi from Low Tide to get there by 18:45",
            "Inform taxi from=Low Tide; Inform taxi time=18:45; Inform taxi to=Anchor Inn",
        ),
        ("NoOffer hotel area=moon", "riverside", "Inform hotel area=riverside"),
    ],
)
def test_an_answer_to_the_last_turn(system, text, meant):
    user = "Inform hotel day=friday; Inform hotel area=harbour"
    assert set(hear(text, user, system).acts) == set(acts(meant))


def test_words_that_fit_no_slot_are_owned_up_to():
    assert hear("a romantic restaurant").unused == ["romantic"]
    assert hear("a restaurant, not too expensive").unused == ["not too expensive"]
    assert hear("I want an italian restaurant").unused == []


def test_a_task_of_ones_own_needs_only_its_names_and_synonyms(tmp_path):
    (tmp_path / "doctors.csv").write_text(
        "name,speciality,fee,phone\nDr. Ōno,dermatology,40,1\nDr Book,cardiology,90,2\n", encoding="utf-8"
    )
    (tmp_path / "task.toml").write_text(
        'name = "clinic"\n[synonyms]\ndermatology = ["skin"]\ndoctor = ["medic"]\n[domains.doctor]\n'
        'table = "doctors.csv"\nsearch = ["name", "speciality", "fee"]\nrequest = ["phone"]\n'
        'compare = { fee = "at most" }\nbook = { patient = "text" }\n'
    )
    parser = Parser(load_task(tmp_path))
    for text, system, meant in [
        ("a medic for my skin, at most 50", "", "Inform doctor speciality=dermatology; Inform doctor fee=50"),
        ("dr ono", "", "Inform doctor name=Dr. Ōno"),
        ("Dr. Book's telephone number", "", "Inform doctor name=Dr Book; Request doctor phone"),
        ("Dr Book", "", "Inform doctor name=Dr Book"),
        ("Zoë Adler", "Request doctor patient", "Inform doctor patient=Zoë Adler"),
    ]:
        assert set(hear(text, "Inform doctor", system, parser).acts) == set(acts(meant)), text


WORDS = "hotel taxi from to the same not any 7 7:30 99:99 pm half past one hundred and , ? . no book £ İ ² ٣"


@given(st.one_of(st.text(), st.lists(st.sampled_from(WORDS.split())).map(" ".join)))
def test_any_text_gives_acts_of_the_task(text):
    for user, system in (("", ""), ("Inform hotel; Inform taxi", "Request taxi to; Request hotel day")):
        for _, domain, slot, value in hear(text, user, system).acts:
            assert domain == "general" or slot in (
                "none",
                "Ref",
                "Choice",
                "Notbook",
                *TOWN.find(domain).fields,
            )
            assert value
