"""The harness that plays STAR's people to a bot."""

import pytest
from compiling import brief_programs

from rejoinder.experiments.text.star import evaluate_star
from rejoinder.experiments.text.star_requests import holds, is_same, read_requests
from rejoinder.talk.understanding import Heard


@pytest.fixture(scope="module")
def star(shared):
    return shared / "data" / "star" / "star.zip"


def test_a_request_has_the_words_and_the_query_of_its_dialogue(star):
    requests = {each.number: each for each in read_requests(star, held_out=False)}
    assert all(number % 10 > 2 for number in requests)
    assert [line.after for line in requests[3395].lines] == [None, "ask_name"]
    assert list(requests[3395].wanted.values()) == ["Hilton Hotel", "Ben", "7th", "19th"]
    assert 4516 not in requests  # Alina, whom the assistant booked as Angela


def test_values_are_compared_by_their_kind():
    assert holds("say at seven?", "time", "7 pm") and not holds("7am or 17:00", "time", "7 pm")
    assert is_same("07:00", "time", "7 pm", "at 7") and not is_same("07:00", "time", "7 pm", "at 7pm")
    assert is_same("Ben Ng", "person", "Ben", "") and not is_same("Ben from the bank", "person", "Ben", "")
    assert not is_same("2020-06-07", "date", "7th", "May 7th")


@brief_programs()
def test_only_a_bot_that_understands_reaches_the_read_back(star, tmp_path):
    class Deaf:
        def understand(self, text, context):
            return Heard([])

    options = {"held_out": False, "services": ["restaurant_book"], "dialogues": 8, "method": "bc"}
    assert evaluate_star(star, tmp_path, **options)["right"] >= 0.5
    assert evaluate_star(star, tmp_path, understanding=Deaf(), **options)["never"] == 1
