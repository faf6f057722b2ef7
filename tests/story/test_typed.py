"""Moves in the player's own words, and a mystery at the terminal."""

import pytest
from typer.testing import CliRunner

from rejoinder.cli.story import app
from rejoinder.errors import RejoinderError
from rejoinder.story.case import case_path, load_case
from rejoinder.story.game import Game
from rejoinder.story.typed import TypedMoves
from rejoinder.talk.understanding.closeness import SentenceMatcher

pytestmark = pytest.mark.usefixtures("briefly")


@pytest.mark.parametrize(
    ("text", "first", "sure"),
    [
        ("where were you at ten", ("ask", 0, "alibi.honor"), True),
        ("Mr Tolley, did you see anyoen about after suppper?", ("ask", 1, "sighting.jem"), True),
        ("where was the supper held last night", ("confirm", 0, "supper.honor"), True),
        ("Jem where were you at ten", ("ask", 1, "alibi.jem"), True),
        ("miss prosser where were you at ten", ("ask", 3, "alibi.nell"), True),
        ("Where were you at ten, Lucian?", ("ask", 2, "alibi.lucian"), True),
        ("Tolley saw you let yourself into the estate office", None, False),  # about Jem, and still locked
        ("who found the body", ("ask", 3, "body"), False),  # only Nell can say
        ("calm down", ("pacify", 0, None), True),
        ("I accuse you", ("accuse", 0, None), False),
        ("What did you see from the office window?", None, False),  # it is still locked
        ("Can penguins swim backwards?", None, False),
    ],
)
def test_typed_words_reach_only_what_is_open_and_never_accuse_unasked(text, first, sure):
    case = load_case("orchard")
    guess = TypedMoves(case, SentenceMatcher).guess(Game(case).options(), 0, text)
    ids = dict(enumerate(fact.id for fact in case.facts))
    found = [(one.act, one.suspect, ids.get(one.fact)) for one in guess.options]
    assert (found[0] if found else None, guess.sure) == (first, sure)


@pytest.mark.parametrize("thing", ["stick", "hatch"])
def test_the_narrator_answers_an_aside(thing):
    case = load_case("orchard")
    guess = TypedMoves(case, SentenceMatcher).guess(Game(case).options(), 0, f"what about the {thing}?")
    assert not guess.options and thing in guess.aside


def test_a_question_with_no_other_wordings_is_found_by_what_its_answers_are_about():
    case = load_case("orchard")
    case = case.model_copy(update={"facts": [fact.model_copy(update={"also": ()}) for fact in case.facts]})
    text = "Can the fumes down there really be fatal?"
    guess = TypedMoves(case, SentenceMatcher).guess(Game(case).options(), 1, text)
    assert guess.sure and case.facts[guess.options[0].fact].id == "gas"


def test_a_doubtful_match_is_offered_and_not_made():
    class Torn:
        def __init__(self, sentences):
            self.numbers = [n for n, words in enumerate(sentences) if words.endswith(("tent?", "urn?"))]

        def rank(self, text):
            return [(n, 0.5, chance) for n, chance in zip(self.numbers, (0.4, 0.5), strict=False)]

    case = load_case("cake")
    guess = TypedMoves(case, Torn).guess(Game(case).options(), 0, "well?")
    assert ([case.facts[one.fact].id for one in guess.options], guess.sure) == (["saw.ann", "washing"], False)


def test_a_mystery_is_played_to_its_ending_on_a_pipe():
    seed = next(n for n in range(99) if Game(load_case("cake"), seed=n).reveal().solution.culprit == 0)
    typed = "Where were you at half past two?\n4\nto ann\nshow\n2\naccuse\nshow\nnotes\naccuse Miss Pugh\n"
    said = CliRunner().invoke(app, ["play", "cake", "--seed", str(seed)], input=typed).stdout
    assert "New:\n  confront 5   to Ann Pugh: The Colonel saw you" in said
    assert "(Behind the tea urn you find" in said
    assert "Ann Pugh, afraid: 100% of the proof" in said
    assert "Solved: it was Ann Pugh.\n\nMiss Pugh withdraws" in said


def test_check_fails_on_a_flaw(tmp_path):
    assert "bert can be convicted within" in CliRunner().invoke(app, ["check", "cake"]).stdout
    path = tmp_path / "mine.toml"
    path.write_text(case_path("cake").read_text().replace('"saw.ann"', '"where.bert"'))
    with pytest.raises(RejoinderError, match=r"mine\.toml: culprits\.bert: cannot be convicted"):
        CliRunner().invoke(app, ["check", str(path)], catch_exceptions=False)
