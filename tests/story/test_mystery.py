"""Plots: what unlocks, what is kept secret, who did it, and what `check` proves."""

import random
import re

import numpy as np
import pytest

from rejoinder.errors import RejoinderError
from rejoinder.story.case import load_case, parse_case, shipped_cases
from rejoinder.story.environment import Interview
from rejoinder.story.game import Game
from rejoinder.story.plot import plot_of, way_to_proof
from rejoinder.story.recordings import append_recordings, demonstrations, first_step, take_step
from rejoinder.story.scene import Draw, Move, MoveKind
from rejoinder.training.story.checking import convictions, flaws, oddities

pytestmark = pytest.mark.usefixtures("briefly")
ANN, BERT = 0, 1
WASHING, SAW, WHERE, HANKY = 1, 2, 3, 4
"""Places among the tables of `cake`."""


def game_with(case, culprit):
    """A game in which that suspect did it."""
    seed = next(seed for seed in range(99) if Game(case, seed=seed).reveal().solution.culprit == culprit)
    return Game(case, seed=seed)


def open_now(game):
    return {(one.act, game.case.facts[one.fact].id) for one in game.options() if one.fact is not None}


def do(game, act, what):
    """`what` is a fact's id, or a suspect."""
    for one in game.options():
        if (one.act, one.suspect if one.fact is None else game.case.facts[one.fact].id) == (act, what):
            return game.make(one)
    raise AssertionError(f"{act} {what} is not open")


def admitted(game):
    for act, fact in (("ask", "saw.bert"), ("ask", "where.ann"), ("confront", "where.ann")):
        do(game, act, fact)
    return game


def test_a_contradiction_needs_both_accounts_and_unlocks_the_next_question(cake):
    game = Game(parse_case(cake))
    assert do(game, "ask", "where.ann").reply == "At the bran tub."  # though she is calm
    assert not open_now(game) & {("confront", "where.ann"), ("ask", "hanky.ann")}
    do(game, "ask", "saw.bert")
    assert [(note.suspect, note.status) for note in game.notebook()] == [
        (ANN, "contradicted"),
        (BERT, "heard"),
    ]
    exchange = do(game, "confront", "where.ann")
    assert exchange.reply.startswith("I only went in") and not exchange.caught
    assert ("ask", "hanky.ann") in open_now(game) and ("show", "hanky.ann") not in open_now(game)


def test_a_frightened_lie_unlocks_nothing_and_the_truth_brings_the_evidence(cake):
    game = Game(parse_case(cake))
    for _ in range(4):
        do(game, "press", ANN)
    assert (do(game, "ask", "washing").found, game.view().evidence) == ([], [])
    for _ in range(2):
        do(game, "pacify", ANN)
    assert "stiff with cream" in do(game, "ask", "washing").found[0]
    assert game.view().evidence == ["a creamy handkerchief"]


def test_pressure_cracks_only_a_denied_secret_that_needs_no_proof(cake):
    game = Game(case := parse_case(cake))
    do(game, "ask", "where.ann")
    assert all("measure" not in do(game, "press", ANN).reply for _ in range(5))
    game = admitted(game_with(case, ANN))
    assert "cushion" not in do(game, "press", ANN).reply
    assert do(game, "ask", "hanky.ann").reply == "Certainly not."
    assert do(game, "press", ANN).reply.endswith("I took it for a cushion.")
    assert game.view().against == [100, 0]


@pytest.mark.parametrize(
    ("culprit", "proves", "accused", "outcome"),
    [(ANN, True, ANN, "solved"), (ANN, False, ANN, "unproven"), (BERT, True, ANN, "escaped")],
)
def test_only_a_right_and_proven_accusation_solves_it(cake, culprit, proves, accused, outcome):
    game = admitted(game_with(parse_case(cake), culprit))
    if proves:
        do(game, "ask", "washing")
        do(game, "show", "hanky.ann")
    assert (do(game, "accuse", accused).reply is None) == (accused == culprit)
    solution = game.reveal().solution
    assert (game.over, solution.outcome, solution.accused) == (True, outcome, accused)
    assert solution.ending == cake["culprits"][["ann", "bert"][culprit]][outcome]
    assert all(piece.heard for piece in solution.proof) == (outcome == "solved")


def test_when_time_is_up_only_the_accusation_is_left(cake):
    game = Game(parse_case(cake | {"rules": {"max_steps": 2}}))
    do(game, "pacify", ANN), do(game, "pacify", ANN)
    assert ([one.act for one in game.options()], game.view().steps_left) == (["accuse"] * 2, 0)


def test_lines_take_turns_by_character_and_mood(cake):
    cake["suspects"]["bert"]["lines"] = {"holds": {"normal": "a", "worried": ["b", "c"], "terrified": "d"}}
    game = Game(parse_case(cake))
    assert [do(game, "press", BERT).reply for _ in range(7)] == ["a", "b", "c", "b", "c", "b", "d"]
    assert len({do(game, "pacify", BERT).reply for _ in range(5)}) == 5


def test_the_detective_sees_no_more_of_the_culprit_than_the_words_that_she_hears():
    case = load_case("orchard")
    env, rng, spans = Interview.of(case, hurried=True), random.Random(0), np.int32
    drawn = spans([50] * 4), spans([0] * 4), spans([99] * 4), spans([6] * 3), spans(1)
    games = [(first_step(env, Draw(*drawn, spans(solution)))[0], ()) for solution in range(4)]
    legal, splits = first_step(env, games[0][0].draw)[2], set()
    for _ in range(40):
        moves = np.argwhere(np.asarray(legal)).tolist()
        fresh = [m for m in moves if m[0] == MoveKind.ASK and games[0][0].notebook.status[m[2]] == 0]
        move = rng.choice([m for m in moves if m[0] == MoveKind.SHOW] or fresh or [[MoveKind.PACIFY, 0, 0]])
        steps, seen = [take_step(env, state, Move(*map(int, move))) for state, _ in games], {}
        for solution, step in enumerate(steps):
            fact = case.facts[move[2]].given(case.solutions[solution])
            heard = (*games[solution][1], fact.lie if step.state.wrong[move[2]] else fact.truth)
            games[solution] = step.state, heard
            assert seen.setdefault(heard, view := [part.tolist() for part in step.seen]) == view
        legal = steps[0].legal
        splits.add(len(seen))
    assert splits >= {1, 2}


def test_every_play_of_the_orchard_opens_alike():
    case = load_case("orchard")
    games = [game_with(case, culprit) for culprit in range(4)]
    assert all(game.options() == games[0].options() for game in games)


@pytest.mark.parametrize("name", shipped_cases())
def test_shipped_cases_have_no_flaws(name):
    assert list(flaws(case := load_case(name))) == []
    assert list(convictions(case)) == list(case.culprits)


@pytest.mark.parametrize("seed", range(8))
def test_the_way_that_check_finds_convicts_under_the_real_rules_within_its_bound(seed):
    case = load_case("orchard")
    hidden, game = Game(case, seed=seed).reveal(), Game(case, seed=seed)
    for lead in way_to_proof(case, plot_of(case), hidden.solution.culprit):
        fact = case.facts[lead.fact]
        (who,) = case.witnesses(fact)
        if lead.act == "ask" and not lead.lied:
            while game._now.fear[who] + case.worst_effect(fact) >= case.thresholds[who].low:
                do(game, "pacify", who)
            book, draw = game._state.notebook, game._state.draw
            if book.acts[who, MoveKind.ASK] >= draw.cover_after[who] and not book.caught[who]:
                do(game, "confirm", f"supper.{list(case.suspects)[who]}")
        do(game, "ask" if lead.act != "show" else "show" if fact.evidence else "confront", fact.id)
        while lead.act == "press" and ("ask", fact.id) in open_now(game):
            do(game, "press", who)
    do(game, "accuse", hidden.solution.culprit)
    assert game.reveal().solution.outcome == "solved"
    assert game.reveal().steps <= convictions(case)[case.solutions[hidden.solution.culprit]]


@pytest.mark.parametrize(
    ("path", "value", "complaint"),
    [
        (("facts", WASHING, "after"), "washing", "fact 'washing' can never be asked"),
        (("facts", WASHING, "after"), "washing", "evidence.cream can never be found"),
        (("facts", WASHING, "after"), "judging", "fact 'washing' can never be asked"),
        (("facts", WASHING, "secret"), "proof", "fact 'washing' is a secret that nothing breaks"),
        (("facts", SAW, "after"), "where.ann", "culprits.ann: cannot be convicted.* fact 'where.ann'"),
        (("facts", SAW, "topics"), ["cake", "fright"], "culprits.bert: cannot be convicted"),
        (("facts", WHERE, "answers", "ann", "contradiction"), "hanky.ann", "contradiction can never be put"),
        (
            ("culprits", "ann", "proof"),
            "where.ann",
            "ann: this proof can also be had when bert did it",
        ),
        (("culprits", "ann", "proof"), "washing", "culprits.ann: the opening questions give the whole proof"),
        (("facts", WASHING, "variants"), [{"culprit": "ann", "truth": "I did it."}], "gives ann away"),
    ],
)
def test_check_finds_what_spoils_a_plot(cake, path, value, complaint):
    cake["topics"]["fright"], table = 0.3, cake
    for key in path[:-1]:
        table = table[key]
    table[path[-1]] = value
    assert any(re.search(complaint, flaw) for flaw in flaws(parse_case(cake)))


def test_check_doubts_a_conviction_for_which_there_may_be_no_time(cake):
    assert list(oddities(parse_case(cake))) == []
    assert "not certain that ann" in next(oddities(parse_case(cake | {"rules": {"max_steps": 3}})))


def test_check_notes_that_a_confession_can_be_a_frightened_lie(cake):
    cake["facts"][HANKY] |= {"secret": False, "lie": cake["facts"][HANKY]["variants"][0]["truth"]}
    cake["facts"][HANKY]["variants"][0] |= {"secret": True, "lie": "Never."}
    assert list(flaws(case := parse_case(cake))) == []
    assert list(oddities(case)) == ["when bert did it, a frightened lie can complete the proof against ann."]


def test_a_secret_whose_lie_is_an_innocents_answer_gives_nothing_away(cake):
    washing = cake["facts"][WASHING]
    washing["variants"] = [{"culprit": "ann", "secret": True, "truth": "It was me.", "lie": washing["truth"]}]
    assert list(flaws(parse_case(cake))) == []


def test_every_mistake_is_listed_at_once(cake):
    cake["titel"] = cake.pop("title")
    cake["suspects"]["ann"] |= {"personality": "cowardy", "fear": 3}
    cake["culprits"]["carl"] = {"proof": ["wasing"]}
    cake["facts"][WASHING] |= {"topics": "cak", "secrett": True, "id": "judging"}
    del cake["facts"][SAW]["answers"]["bert"]["lie"]
    cake["facts"][HANKY] |= {"evidence": "creme", "variants": [{"culprit": "anne", "truth": "Mine."}]}
    cake["facts"].append("Who?")
    with pytest.raises(RejoinderError) as refusal:
        parse_case(cake, "mine.toml")
    for complaint in (
        "title: is missing",
        "titel: .*Did you mean 'title'",
        "suspects.ann.personality: .*'cowardly'",
        "suspects.ann.fear: 3 is not",
        "culprits.carl: unknown suspect",
        "culprits.carl.proof: unknown clue 'wasing'",
        "fact 2 .*topics: .*Did you mean 'cake'",
        "fact 2 .*Did you mean 'secret'",
        "fact 2 .*id: 'judging' also names another",
        "fact 3 .*answers.bert: lie: is missing",
        "fact 5 .*Did you mean 'cream'",
        "fact 5 .*variants.culprit: .*Did you mean 'ann'",
        "fact 7: ",
    ):
        assert re.search(f"^mine.toml: {complaint}", str(refusal.value), re.MULTILINE), complaint


def test_a_recording_outlives_rewording_and_reordering(cake, tmp_path):
    case, path = parse_case(cake), tmp_path / "mine.jsonl"
    game = admitted(game_with(case, BERT))
    do(game, "accuse", BERT)
    append_recordings(path, [game.recording()])
    before = demonstrations(case, path)
    for fact in cake["facts"]:
        fact["question"] = f"Tell me: {fact['question']}"
    cake["facts"].reverse()
    cake["culprits"] = dict(reversed(cake["culprits"].items()))
    after = demonstrations(parse_case(cake), path)
    assert after.action.argmax(-1).tolist() == before.action.argmax(-1).tolist() == [8, 1, 5, 17]
    assert after.outcome.reward == pytest.approx(before.outcome.reward)
