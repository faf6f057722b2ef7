import huggingface_hub
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from rejoinder import RejoinderError
from rejoinder.agent.approval import SURE
from rejoinder.agent.sources import open_sources
from rejoinder.agent.sources.base import SourceDownError
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.formats.wire import read_acts
from rejoinder.talk.context import Context
from rejoinder.talk.understanding import encoder as encoding
from rejoinder.talk.understanding.closeness import SentenceMatcher
from rejoinder.talk.understanding.encoder import WEIGHTS, Encoder, default_encoder
from rejoinder.talk.understanding.reader import Reader
from rejoinder.tasks.loading import load_task

TOWN = load_task("town")
READ_BACK = [
    ("Confirm", "restaurant", *cell) for cell in (("name", "El Faro"), ("time", "07:30"), ("people", "2"))
]


@pytest.fixture(scope="module", params=["pretrained", "offline"])
def encoder(request):
    chosen = default_encoder() if request.param == "pretrained" else Encoder()
    if request.param == "pretrained" and not chosen.pretrained:
        pytest.skip("the pretrained encoder cannot be fetched")
    return chosen


@pytest.fixture(scope="module")
def reader(encoder):
    return Reader(TOWN, open_sources(TOWN), encoder)


def hear(reader, text, *system):
    """The acts, less their confidences."""
    context = Context(reader.task, reader.task.find(system[0][1]) if system else None, (), system)
    acts = reader.understand(text, context).acts
    return {replace(act, confidence=1.0) if hasattr(act, "confidence") else act for act in acts}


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
        ("a ferry that goes between 2 and 5pm", [inform("ferry.leaves", "2pm", "5pm", operator="between")]),
        ("I want the most expensive hotel", [user.Sort("hotel", "rate", True)]),
        ("what's the address of Tre Gatti?", [user.Request("restaurant", "address", ("Tre Gatti",))]),
        ("a hotel with a sauna", [user.Unmatched("hotel", "sauna")]),
        ("I have to cancel our booking", [user.Cancel()]),
        ("could I speak with a person", [user.Handoff()]),
    ],
)  # fmt: skip
def test_an_opening_message(reader, text, acts):
    if "sauna" in text and not reader.encoder.pretrained:
        pytest.xfail("offline, a word that fits no column is often taken for a value of one")
    assert hear(reader, text) == set(acts)


@pytest.mark.parametrize("slot", ["stars", "nights", "people"])
def test_a_bare_number_answers_the_open_question(reader, slot):
    assert hear(reader, "4", ("Request", "hotel", slot, "?")) == {inform(f"hotel.{slot}", "4")}


def test_a_wish_that_names_no_domain_is_about_the_topic(reader):
    offer = ("Recommend", "hotel", "name", "Anchor Inn"), ("OfferBook", "hotel", "none", "none")
    assert hear(reader, "with parking", *offer) == {inform("hotel.parking", "yes")}


def test_a_question_about_the_offer_is_no_wish(reader):
    heard = hear(reader, "Lovely. Is it a costly restaurant?", ("Recommend", "restaurant", "name", "El Faro"))
    assert user.Inform not in map(type, heard) and "price" in [getattr(act, "slot", "") for act in heard]


def test_a_part_of_the_day_corrects_the_time_that_was_read_back(reader):
    assert inform("restaurant.time", "7:30 in the evening") in hear(reader, "no, I meant pm", *READ_BACK)


def test_only_a_yes_agrees_to_a_read_back(reader):
    others = [
        "no",
        "hmm, maybe",
        "wait a second",
        "that is not correct",
        "do I have to book now?",
        "hello",
        "why?",
        "you sure?",
        "are you certain",
        "so what now",
    ]
    assert all(hear(reader, text, *READ_BACK) == {user.Affirm()} for text in ("yes", "yep, that's right"))
    context = Context(TOWN, TOWN.find("restaurant"), (), READ_BACK)
    heard = [(text, act) for text in others for act in reader.understand(text, context).acts]
    yeses = [(text, act.confidence) for text, act in heard if isinstance(act, user.Affirm | user.Book)]
    assert [text for text, confidence in yeses if confidence >= SURE] == []


def test_a_new_table_needs_no_training(encoder, tmp_path):
    (tmp_path / "task.toml").write_text(
        'name = "yard"\n[domains.yacht]\ntable = "yachts.csv"\n'
        'search = ["name", "rig", "masts"]\nrequest = ["skipper"]'
    )
    table = tmp_path / "yachts.csv"
    table.write_text("name,rig,masts,skipper\nPetrel,sloop,1,Ann\nWind Song,ketch,2,Bo\n")
    task = load_task(tmp_path)
    reader = Reader(task, open_sources(task), encoder)
    wishes = {inform("yacht.rig", "ketch"), inform("yacht.masts", "2", operator="at least")}
    assert hear(reader, "a ketch with at least 2 masts") == wishes
    assert hear(reader, "who is the skipper of petrel?") == {user.Request("yacht", "skipper", ("Petrel",))}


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
    reader = Reader(TOWN, open_sources(TOWN) | {"restaurant": source}, Encoder())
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


def test_the_closest_sentence_is_confident_only_if_it_is_close(encoder):
    matcher = SentenceMatcher(["Do you allow dogs?", "Where were you last night?"], encoder)
    near, far = matcher.rank("where were you yesterday evening")[0], matcher.rank("two tickets to Paris")[0]
    assert near.number == 1 and near.confidence > 0.6 > 0.2 > far.confidence


def test_without_the_hub_the_offline_weights_read_and_the_user_is_told(monkeypatch, tmp_path):
    def refuse(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    monkeypatch.setattr(encoding, "_load", encoding._load.__wrapped__)
    monkeypatch.delenv("REJOINDER_ENCODER", raising=False)
    notices = []
    assert not default_encoder(notices.append).pretrained and "offline" in notices[0]
    monkeypatch.setenv("REJOINDER_ENCODER", str(tmp_path))
    with pytest.raises(RejoinderError, match="model_quantized"):
        default_encoder()


def test_the_weights_fit_in_the_wheel():
    assert sum(path.stat().st_size for path in WEIGHTS.iterdir()) <= 8_000_000
