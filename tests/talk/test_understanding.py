"""The reader, on model-written messages that it did not learn from."""

import subprocess
import sys
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from rejoinder import RejoinderError
from rejoinder.agent.sources import open_sources
from rejoinder.agent.sources.base import SourceDownError
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.formats.wire import read_acts
from rejoinder.english import cues
from rejoinder.files import digest
from rejoinder.talk.context import Context
from rejoinder.talk.understanding.assembly import acts_of
from rejoinder.talk.understanding.closeness import SentenceMatcher
from rejoinder.talk.understanding.encoder import TUNED, WEIGHTS
from rejoinder.talk.understanding.labels import Mention, Reading
from rejoinder.talk.understanding.lexicon import Slot, SlotIndex
from rejoinder.talk.understanding.network import NETWORK, read_network
from rejoinder.talk.understanding.reader import Reader, weights_in
from rejoinder.talk.understanding.spelling import spelling_of
from rejoinder.tasks.loading import load_task

TOWN = load_task("town")
READ_BACK = [
    ("Confirm", "restaurant", *cell) for cell in (("name", "El Faro"), ("time", "07:30"), ("people", "2"))
]
DEALER = """
name = "dealer"
[domains.car]
table = "cars.csv"
search = ["name", "year", "price", "km_driven", "fuel", "body"]
request = ["notes"]
compare = { year = "at least", price = "at most", km_driven = "at most" }
book = { date = "date", time = "time", customer = "person", phone = "phone", email = "email" }
[domains.flat]
table = "flats.csv"
search = ["title", "room_type", "price"]
compare = { price = "at most" }
book = { check_in = "date", check_out = "date", guests = "number" }
"""
CARS = """\
name,year,price,km_driven,fuel,body,notes
Toyota Corolla GLi,2015,90000,70000,Petrol,Saloon,One careful owner and a full service history
Toyota Yaris Cross,2021,710000,12000,Hybrid,SUV / Crossover,Heated seats with a panoramic sunroof and tow bar
BMW X1 sDrive,2018,1450000,40000,Diesel,SUV / Crossover,Leather inside and new tyres all round
BMW 320d Sport,2012,250000,150000,Diesel,Saloon,A few scratches on the doors but runs well
Audi A4 Avant,2019,980000,30000,Diesel,Estate,Roof rails and a very large boot for dogs
Audi Q3 Quattro,2016,600000,88000,Petrol,SUV / Crossover,Parking sensors at the front and the back
"""
FLATS = (
    "title,room_type,price\nSunny loft,Entire home/apt,120\nBox room,Private room,40\nBunk,Shared room,15\n"
)


def reader_of(task):
    return Reader(task, open_sources(task))


@pytest.fixture(scope="module")
def reader():
    return reader_of(TOWN)


@pytest.fixture(scope="module")
def dealer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dealer")
    for name, text in (("task.toml", DEALER), ("cars.csv", CARS), ("flats.csv", FLATS)):
        (folder / name).write_text(text)
    return reader_of(load_task(folder))


def hear(reader, text, *system, **more):
    """The acts, less their confidences."""
    topic = reader.task.find(system[0][1]) if system else None
    context = Context(reader.task, topic, (), system, today=date(2027, 1, 4), **more)
    acts = reader.understand(text, context).acts
    return {replace(act, confidence=1.0) if hasattr(act, "confidence") else act for act in acts}


def acts_of_values(dealer, text, slot, parts):
    """The acts of a reading in which these parts of the text are values of one slot of a car."""
    mentions = [Mention(text.index(part), text.index(part) + len(part), ("car", slot), "=") for part in parts]
    context = Context(dealer.task)
    return acts_of(Reading("car", {}, mentions), text, context, dealer.lexicons(context))


def inform(name, *values, operator=None):
    return user.Inform(*name.split("."), values, operator)


@pytest.mark.parametrize(
    ("text", "acts"),
    [
        ("an itallian restaurant", [inform("restaurant.food", "italian")]),
        ("a restaurant that does pasta", [inform("restaurant.food", "italian")]),
        ("a hotel in the harbor", [inform("hotel.area", "harbour")]),
        ("a restaurant, but not chinese", [inform("restaurant.food", "chinese", operator="is not")]),
        ("french or indian food", [inform("restaurant.food", "french", "indian", operator="any of")]),
        ("a hotel with more than 3 stars", [inform("hotel.stars", "3", operator="above")]),
        ("a ferry that goes between 2 and 5pm", [inform("ferry.leaves", "2", "5pm", operator="between")]),
        ("I want the most expensive hotel", [user.Sort("hotel", "rate", True)]),
        ("what's the address of Tre Gatti?", [user.Request("restaurant", "address", ("Tre Gatti",))]),
        ("a hotel with a sauna", [user.Unmatched("hotel", "sauna")]),
        ("I have to cancel our booking", [user.Cancel()]),
        ("could I speak with a person", [user.Handoff()]),
        ("a restaurant near the river", [inform("restaurant.area", "riverside")]),
        ("is there a korean restaurant", [inform("restaurant.food", "korean")]),
        ("tell me about el faro", [user.Describe("restaurant", ("El Faro",))]),
    ],
)  # fmt: skip
def test_an_opening_message(reader, text, acts):
    assert hear(reader, text) == set(acts)


@pytest.mark.parametrize(
    ("text", "acts"),
    [
        ("cheapest toyota", [inform("car.name", "toyota"), user.Sort("car", "price")]),
        ("a bmw or an audi", [inform("car.name", "bmw", "audi", operator="any of")]),
        ("how many toyotas do you have", [inform("car.name", "toyota"), user.Aggregate("car")]),
        ("an suv", [inform("car.body", "SUV / Crossover")]),
        ("one with a sunroof", [inform("car.notes", "sunroof")]),
        ("price 150k max", [inform("car.price", "150k")]),
        ("a budget of 90-150k", [inform("car.price", "90", "150k", operator="between")]),
        ("I can pay up to 0.7m", [inform("car.price", "0.7m")]),
        ("recent, low mileage", [user.Sort("car", "year", True), user.Sort("car", "km_driven")]),
        ("show me the 3 newest", [user.Show("car", count=3), user.Sort("car", "year", True)]),
        ("what is the average price?", [user.Aggregate("car", "price", "average")]),
        ("what fuels do you have?", [user.Options("car", "fuel")]),
        ("cancel both bookings", [user.Cancel(all=True)]),
        ("my reference is 4FQ24CN6", [user.Recall(reference="4FQ24CN6")]),
        (
            "move the friday booking to thursday",
            [user.Amend("car"), user.Identify("car", "date", "friday"), inform("car.date", "thursday")],
        ),
        ("can we move the booking an hour earlier", [user.Amend("car"), user.Adjust("car", "time", -60)]),
        ("I need an entire home", [inform("flat.room_type", "Entire home/apt")]),
    ],
)  # fmt: skip
def test_a_table_that_was_never_seen(dealer, text, acts):
    assert hear(dealer, text, ("reqmore", "car", "none", "none")) == set(acts)


@pytest.mark.parametrize(
    ("slot", "text", "value"),
    [
        ("customer", "Alexis", "Alexis"),
        ("customer", "Sunday Adeyemi", "Sunday Adeyemi"),
        ("phone", "+44 (0)7700 900123", "+44 (0)7700 900123"),
        ("phone", "it's 06 39 98 12 34", "06 39 98 12 34"),
        ("phone", "01632 960123 ext 12", "01632 960123 ext 12"),
        ("email", "o'neil@example.org please", "o'neil@example.org"),
        ("email", "nora. quill@example.org", "nora. quill@example.org"),
        ("time", "9am Pacific time", "9am Pacific time"),
        ("date", "a week on Thursday", "a week on Thursday"),
        ("date", "Thursday. I have been off work for two days", "Thursday"),
    ],
)
def test_a_detail_is_taken_whole_and_nothing_else_changes(dealer, slot, text, value):
    assert hear(dealer, text, ("Request", "car", slot, "?")) == {inform(f"car.{slot}", value)}


@pytest.mark.parametrize(
    ("text", "slot", "parts", "wish"),
    [
        ("from 5 pm to 8pm", "time", ["5 pm", "8pm"], ("between", "5 pm", "8pm")),
        ("10 pm, if not 11 pm", "time", ["10 pm", "11 pm"], ("any of", "10 pm", "11 pm")),
        ("10 pm, no wait, 11 pm", "time", ["10 pm", "11 pm"], (None, "11 pm")),
        ("asap, 3pm would do", "time", ["asap", "3pm"], (None, "3pm")),
        ("Ada Okafor", "customer", ["Ada", "Okafor"], (None, "Ada Okafor")),
        ("the Yaris was awful, so I will try the Avant", "name", ["Yaris", "Avant"], (None, "Audi A4 Avant")),
    ],
)
def test_two_values_for_one_slot(dealer, text, slot, parts, wish):
    acts = acts_of_values(dealer, text, slot, parts)
    assert acts == [inform(f"car.{slot}", *wish[1:], operator=wish[0])]


@pytest.mark.parametrize(
    ("text", "slot", "meant", "stray"),
    [
        ("Li told me of you, and my name is Ada", "customer", "Ada", "Li"),
        ("towels on May 17th", "date", "May 17th", "towels"),
        ("a zippy Diesel", "fuel", "Diesel", "zippy"),
    ],
)
def test_a_second_value_that_cannot_be_meant_is_quoted_back(dealer, text, slot, meant, stray):
    acts = acts_of_values(dealer, text, slot, [stray, meant])
    assert acts == [user.Unmatched("car", stray), inform(f"car.{slot}", meant)]


def test_a_stay_has_both_its_ends(dealer):
    heard = hear(dealer, "12th to 15th feb", ("Request", "flat", "check_in", "?"))
    ends = inform("flat.check_out", "15th feb"), user.Until("flat", "check_in", "15th feb")
    assert heard in [{inform("flat.check_in", "12th"), end} for end in ends]


@pytest.mark.parametrize(
    ("before", "after", "operator", "is_certain"),
    [
        ("at least ", " stars", "at least", True),
        ("no more than £", "", "at most", True),
        ("", " quid tops", "at most", True),
        ("", "+ stars", "at least", True),
        ("", " stars or more", "at least", True),
        ("trains after ", "", "above", True),
        ("nothing over ", "", "above", False),
        ("not thai, under ", "", "below", True),
    ],
)
def test_the_words_around_an_amount_settle_its_bound(before, after, operator, is_certain):
    assert cues.bound_cue(before, after) == (operator, is_certain)


@pytest.mark.parametrize("after", [" stars and under 100", " people max 50", " + 2 kids", " min"])
def test_a_cue_of_the_next_amount_is_not_taken(after):
    assert cues.bound_cue("", after) is None


@pytest.mark.parametrize("slot", ["stars", "nights", "people"])
def test_a_bare_number_answers_the_open_question(reader, slot):
    assert hear(reader, "4", ("Request", "hotel", slot, "?")) == {inform(f"hotel.{slot}", "4")}


def test_a_wish_is_about_the_topic_unless_only_another_domain_has_its_value(reader):
    offer = ("Recommend", "hotel", "name", "Anchor Inn"), ("OfferBook", "hotel", "none", "none")
    assert hear(reader, "with parking", *offer) == {inform("hotel.parking", "yes")}
    assert inform("restaurant.food", "italian") in hear(reader, "a good italian near there?", *offer)


def test_a_name_alone_tells_its_domain_and_is_sure(reader):
    for domain in (TOWN.find("restaurant"), TOWN.find("hotel")):
        for name in domain.label.texts:
            for text in (f"I'm looking for {name}", name):
                (act,) = reader.understand(text, Context(TOWN)).acts
                assert (act.domain, act.slot, act.values) == (domain.name, "name", (name,))
                assert act.confidence > 0.9, text


def test_a_question_about_the_offer_is_no_wish(reader):
    heard = hear(reader, "Lovely. Is it a costly restaurant?", ("Recommend", "restaurant", "name", "El Faro"))
    assert user.Inform not in map(type, heard) and "price" in [getattr(act, "slot", "") for act in heard]


def test_a_part_of_the_day_corrects_the_time_that_was_read_back(reader):
    assert inform("restaurant.time", "7:30 in the evening") in hear(reader, "no, I meant pm", *READ_BACK)


def test_only_a_yes_is_heard_as_one(reader):
    others = ["no", "hmm, maybe", "wait a second", "that is not correct", "do I have to book now?", "hello"]
    others += ["why?", "you sure?", "are you certain", "so what now"]
    assert all(hear(reader, text, *READ_BACK) == {user.Affirm()} for text in ("yes", "yep, that's right"))
    assert [text for text in others if user.Affirm() in hear(reader, text, *READ_BACK)] == []


def test_a_wish_at_the_end_of_a_long_message_is_read(reader):
    ramble = "It has been a very long week and everybody here is worn out, as you can imagine. " * 15
    assert inform("restaurant.food", "thai") in hear(reader, ramble + "We would like a thai restaurant.")


def test_a_new_table_needs_no_training(tmp_path):
    (tmp_path / "task.toml").write_text(
        'name = "yard"\n[domains.yacht]\ntable = "yachts.csv"\n'
        'search = ["name", "rig", "masts"]\nrequest = ["skipper"]'
    )
    table = tmp_path / "yachts.csv"
    table.write_text("name,rig,masts,skipper\nPetrel,sloop,1,Ann\nWind Song,ketch,2,Bo\n")
    reader = reader_of(load_task(tmp_path))
    wishes = {inform("yacht.rig", "ketch"), inform("yacht.masts", "2", operator="at least")}
    assert hear(reader, "a ketch with at least 2 masts") == wishes
    assert hear(reader, "who is the skipper of petrel?") == {user.Request("yacht", "skipper", ("Petrel",))}


def test_a_name_is_not_taken_for_its_plural():
    index = SlotIndex(Slot("title", "text", ["title"], values=["Aliens", "Alien", "Jaws"]), {})
    assert [spelling_of(text, index).value for text in ("alien", "aliens", "jaw")] == [
        "Alien",
        "Aliens",
        "Jaws",
    ]


def test_a_typo_is_mended_only_from_the_callers_own_rows(tmp_path, monkeypatch):
    monkeypatch.setenv("REJOINDER_CACHE", str(tmp_path / "cache"))
    (tmp_path / "task.toml").write_text(
        'name = "shop"\n[domains.order]\ntable = "orders.csv"\nowner = "customer"\nsearch = ["item"]\n'
        'request = ["status"]\nlabel = "item"'
    )
    (tmp_path / "orders.csv").write_text(
        "item,status,customer\nWalnut Harpsichord,sent,ann\nTeapot,packed,bo\n"
    )
    task = load_task(tmp_path)
    reader, whole = reader_of(task), open_sources(task)

    def heard(owner):
        sources = whole.seen_by({"customer": owner}) if owner else {}
        return str(hear(reader, "what is the status of the harpsicord?", sources=sources))

    assert ["Walnut" in heard(owner) for owner in ("ann", "bo", None, "ann")] == [True, False, False, True]
    assert not (tmp_path / "cache" / "glosses").exists()


def test_cached_vectors_of_columns_read_alike_and_damaged_ones_are_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("REJOINDER_CACHE", str(tmp_path))
    task, text = load_task("town"), "a cheap hotel by the harbour"
    first = hear(reader_of(task), text)
    damaged, *others = (tmp_path / "glosses").iterdir()
    whole = damaged.read_bytes()
    damaged.write_bytes(whole[:100])

    assert others
    assert hear(reader_of(task), text) == first
    assert damaged.read_bytes() == whole


def test_a_source_that_is_down_does_not_stop_reading_and_is_asked_again():
    class Flaky:
        down = True

        def version(self):
            return self.down

        def values(self, slot, limit):
            if self.down:
                raise SourceDownError("down")
            return ["Basque"] if slot == "food" else []

    source = Flaky()
    reader = Reader(TOWN, open_sources(TOWN) | {"restaurant": source})
    assert hear(reader, "goodbye") == {user.Bye()}
    source.down = False
    assert hear(reader, "a restaurant with basque food") == {inform("restaurant.food", "Basque")}


_WORDS = [
    "not",
    "or",
    "3",
    "1,200",
    "7pm",
    "Tre Gatti",
    "the last",
    "cheaper",
    "more",
    "same",
    "hotel",
    "9" * 400,
]


@given(st.lists(st.sampled_from(_WORDS) | st.text(max_size=8), max_size=30).map(" ".join))
def test_any_text_gives_acts_that_the_task_accepts(reader, text):
    acts = reader.understand(text, Context(TOWN, TOWN.find("restaurant"), (), READ_BACK)).acts
    assert read_acts(TOWN, acts) == (list(acts), [])


def test_the_closest_sentence_is_confident_only_if_it_is_close():
    matcher = SentenceMatcher(["Do you allow dogs?", "Where were you last night?"])
    near, far = matcher.rank("where were you yesterday evening")[0], matcher.rank("two tickets to Paris")[0]
    assert near.number == 1 and near.confidence > 0.6 > 0.2 > far.confidence


def test_reading_needs_neither_jax_nor_the_hub():
    program = """
import sys
from rejoinder.agent.sources import open_sources
from rejoinder.talk.context import Context
from rejoinder.talk.understanding.reader import Reader
from rejoinder.tasks.loading import load_task
task = load_task("town")
assert Reader(task, open_sources(task)).understand("a french restaurant", Context(task)).acts
assert not {"jax", "huggingface_hub", "onnx"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_weights_fit_in_the_wheel_and_name_their_encoder():
    assert sum(path.stat().st_size for path in WEIGHTS.iterdir()) <= 40_000_000
    assert weights_in().encoder_name == digest(WEIGHTS / TUNED)


def test_damaged_weights_are_named(tmp_path):
    (tmp_path / NETWORK).write_bytes((WEIGHTS / NETWORK).read_bytes()[:1000])
    with pytest.raises(RejoinderError, match="damaged"):
        read_network(tmp_path / NETWORK)
