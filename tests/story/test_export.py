"""The exports against Python, move for move. REJOINDER_GAMES=200 plays that many of each mystery."""

import json
import os
import random
import shutil
import subprocess
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest

from rejoinder.errors import RejoinderError
from rejoinder.runs.story import open_story
from rejoinder.story.case import load_case, parse_case
from rejoinder.story.detectives import LearnedDetective, dialogue_seeds, interview_for, play_out, scores_of
from rejoinder.story.game import Game
from rejoinder.story.ink import ink_script
from rejoinder.story.javascript import game_module
from rejoinder.training.story.export import export_story

pytestmark = pytest.mark.usefixtures("briefly")
STORED = Path(__file__).parents[1] / "fixtures" / "story-run"
MYSTERY = STORED.with_name("mystery-run")
GAMES = int(os.environ.get("REJOINDER_GAMES", 6))
AWKWARD = [
    'She said "no" {twice} -> then <- left',
    "* [a] | b # c // d /* e */ <> \\ ~ x = 1",
    "- else: -> END",
    "TODO: === knot === 'é' \U0001f56f",
    "VAR x = {y|z} ->-> + (label) & !$%^_@`",
    "(aside) </script><!-- << 1 >> INCLUDE http://example.invalid/a.ink\\",
]
MENUS = {"confirm": "Confirm what you know", "show": "Show evidence", "confront": "Show evidence"}
MENUS |= {"open": "Ask", "doubted": "Ask again what is in doubt"}


def in_node(program, given, **environment):
    if not shutil.which("node"):
        pytest.skip("node is not on PATH")
    command = ["node", Path(__file__).with_name(program)]
    done = subprocess.run(
        command, input=json.dumps(given), env=os.environ | environment, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return json.loads(done.stdout)


@pytest.fixture
def play_ink(node_modules):
    def play(script, plays, report=(), files=None):
        given = {"script": script, "files": files, "plays": plays, "report": list(report)}
        return in_node("play_ink.cjs", given, NODE_PATH=str(node_modules.resolve()))

    return play


def random_option(game, rng):
    options = [one for one in game.options() if one.act != "accuse" or rng.random() < 0.01] or game.options()
    act = rng.choice([*sorted({one.act for one in options}), "ask", "pacify"])
    fitting = [one for one in options if one.act == act] or options
    if act == "show":  # evidence can expose only what was said
        fitting = [one for one in fitting if one.status != "open"] or options
    return rng.choice([one for one in fitting if one.status == "open" and rng.random() < 0.5] or fitting)


def played(case, seed, detective=None, at_random=1.0):
    """A whole game, the view before each move and at the end, and the hint for each move that was hers."""
    game, rng, hers = Game(case, detective, seed), random.Random(seed), []
    views = [game.view()]
    while not game.over:
        hers.append(game.hint() if rng.random() >= at_random else None)
        game.make(hers[-1].move if hers[-1] else random_option(game, rng))
        views.append(game.view())
    return game, views, hers


def menu_of(option):
    return MENUS.get(option.act) or MENUS.get(option.status, "Check an earlier answer")


def as_ink_play(game):
    moves, who = [["Conduct the interrogation"]], 0
    for number, option in enumerate(one.move for one in game.exchanges):
        turn = ["Turn to someone else", game.names[option.suspect]] * (option.suspect != who)
        if option.act == "accuse":
            in_time = number < game.case.max_steps
            moves.append([*["Make an accusation"] * in_time, f"Accuse {game.names[option.suspect]}"])
        elif option.act == "close":
            moves.append(["Close the interrogation"])
        else:
            moves.append(
                turn + ([option.act.title()] if option.fact is None else [menu_of(option), option.words])
            )
        who = option.suspect
    hidden = game.recording()
    variables = {"die": hidden.die, "solution": game.case.solutions.index(hidden.culprit)}
    for name in ("threshold", "fear", "effect", "cover_after"):
        variables |= {f"{name}_{n}": value for n, value in enumerate(getattr(hidden, name).values())}
    return {"variables": variables, "moves": moves}


def said_by(speaker, lines):
    return [line["text"].removeprefix(f"{speaker}: ") for line in lines if line.get("speaker") == speaker]


def assert_same_in_ink(case, games, play_ink):
    fears = [f"fear_{n}" for n in range(len(case.cast))]
    plays = [as_ink_play(game) for game, *_ in games]
    inked = play_ink(ink_script(case), plays, [*fears, "lied", "caught", "disputed", "outcome"])
    for (game, views, _), (opening, _, *turns) in zip(games, inked, strict=True):
        reveal = game.reveal()
        assert said_by("narrator", opening["lines"]) == [case.title, *(case.opening or "").splitlines()]
        for number, (ours, theirs) in enumerate(zip(game.exchanges, turns, strict=True)):
            move, lines = ours.move, theirs["lines"]
            assert said_by(case.detective, lines) == [words for words in (move.words, ours.retort) if words]
            assert " ".join(said_by(game.names[move.suspect], lines)) == (ours.reply or "")
            assert set(ours.found) <= set(said_by("narrator", lines))
            assert {one["mood"] for one in lines if one.get("speaker") == game.names[move.suspect]} <= {
                ours.band
            }
            if move.fact is not None:
                asks = [one for one in views[number].options if one.suspect == move.suspect and one.status]
                assert theirs["offered"] == [
                    *(one.words for one in asks if menu_of(one) == menu_of(move)),
                    "Back",
                ]
            if move.act not in ("close", "accuse"):
                fear = {
                    key: round(100 * curve[number + 1]) for key, curve in zip(fears, reveal.fear, strict=True)
                }
                flags = {"lied": number in reveal.lies, "caught": ours.caught, "disputed": ours.disputed}
                assert theirs["values"] == fear | flags | {"outcome": ""}
        ending = "\n".join(line["text"] for line in turns[-1]["lines"])
        if reveal.solution:
            assert ending.endswith(reveal.solution.ending)
            assert turns[-1]["values"]["outcome"] == reveal.solution.outcome
        else:
            truths = round(reveal.correct_rate * len(case.unknown_facts))
            assert (
                f"Steps taken: {reveal.steps}. Lies told: {len(reveal.lies)}. True answers: {truths} of"
                in ending
            )
            assert ending.count("A lie stood") == len(reveal.wrong)
        assert turns[-1]["choices"] == []


def assert_same_in_javascript(case, games, folder):
    (module := folder / "game.mjs").write_text(game_module(case, games[0][0].detective), "utf-8")
    plays = [
        {
            "seed": seed,
            "moves": [
                None if own else asdict(one.move) for one, own in zip(game.exchanges, hers, strict=True)
            ],
        }
        for seed, (game, _, hers) in enumerate(games)
    ]
    results = in_node("play_js.mjs", {"module": module.as_uri(), "games": plays})
    for (game, views, hers), theirs in zip(games, results, strict=True):
        assert theirs["hints"] == [asdict(hint) for hint in hers if hint]
        for ours, view in zip(views, theirs["views"], strict=True):
            assert view == asdict(replace(ours, exchanges=ours.exchanges[-1:]))
        assert theirs["reveal"] == asdict(game.reveal())


@pytest.fixture
def exported(tmp_path, request):
    """Plays games with seeds from 0, asserts that both exports play the same, and returns the exchanges."""

    def compare(case, count, detective=None, at_random=1.0):
        games = [played(case, seed, detective, at_random) for seed in range(count)]
        assert_same_in_javascript(case, games, tmp_path)
        # Asked for only now, so that JavaScript is compared even where inkjs is missing.
        assert_same_in_ink(case, games, request.getfixturevalue("play_ink"))
        return [exchange for game, *_ in games for exchange in game.exchanges]

    return compare


def test_the_detective_solves_a_mystery_alike(exported):
    case, detective = open_story(MYSTERY)
    exchanges = exported(case, GAMES, detective, at_random=0)
    assert {one.move.act for one in exchanges} >= {"ask", "pacify", "press", "show", "confront", "accuse"}


def test_a_blundering_player_meets_the_same_mystery(exported):
    case, detective = open_story(MYSTERY)
    exchanges = exported(case, GAMES // 2, detective, at_random=0.7)
    assert any(one.found for one in exchanges)
    assert any(one.reply for one in exchanges if one.move.act == "accuse")  # someone denied it


def test_a_detective_of_an_earlier_release_who_draws_her_moves_draws_alike(exported):
    case, detective = open_story(STORED)
    exchanges = exported(case, 1, LearnedDetective(detective.policy, sampled=True), at_random=0.5)
    assert any(one.caught for one in exchanges)


def test_lies_are_caught_alike_in_all_three_ways(exported, pair):
    exchanges = exported(pair, 12) + exported(pair.varied(without=["confirm", "press"]), 8)
    assert {one.move.act for one in exchanges if one.caught} == {"confirm", "press", "show"}
    assert any(one.disputed for one in exchanges)


def test_one_suspect_with_the_papers_acts_and_a_locked_question(exported, tables):
    tables["facts"][2]["id"], tables["facts"][3]["after"] = "seen", "seen"
    assert {one.move.act for one in exported(parse_case(tables), 3)} >= {"ask", "confirm", "pacify", "close"}


def test_lies_by_chance_are_alike_and_awkward_text_is_printed_as_written(exported, tables):
    tables |= {"title": AWKWARD[3], "opening": AWKWARD[4], "detective": AWKWARD[5]}
    tables["rules"] = {"acts": ["ask", "confirm", "pacify", "press", "show"], "lying": "chance"}
    tables["lines"] = dict(
        zip(("pacify", "calmed", "press", "holds", "close", "caught"), AWKWARD, strict=True)
    )
    tables["topics"] = {(topic := "a\nb */ -> c"): 0.13}
    tables["suspects"] = {'-> "x': {"name": AWKWARD[1], "fear": [0.1, 0.3]}, "y\n~": {"name": AWKWARD[2]}}
    for number, fact in enumerate(tables["facts"]):
        fact |= {"question": AWKWARD[number], "truth": AWKWARD[number - 1], "lie": AWKWARD[number - 2]}
        fact |= {"id": AWKWARD[number], "topics": [topic] if "topics" in fact else []}
    tables["facts"][4]["evidence"] = AWKWARD[0]
    assert {one.reply for one in exported(parse_case(tables), 6)} >= set(AWKWARD)


def test_a_host_story_includes_two_scenes_and_gets_the_player_back(play_ink):
    host = """
        INCLUDE orchard.ink
        INCLUDE cake.ink
        VAR steps = 7
        -> start
        === start ===
        -> windfall_start ->
        Back at the inn: {windfall_outcome}, {windfall_accused}, {windfall_steps}, {steps}.
        + [Again] -> start
    """
    files = {f"{name}.ink": ink_script(load_case(name), included=True) for name in ("orchard", "cake")}
    game = [["Conduct the interrogation"], ["Pacify"], ["Make an accusation", "Accuse Jem Tolley"]]
    play = {"variables": {"windfall_solution": 1}, "moves": [*game, ["Again"], *game[::2]]}
    ((_, _, calming, ending, *_, second),) = play_ink(host, [play], files=files)
    assert calming["lines"][1] == {
        "text": "I am perfectly composed, but it was civil of you.",
        "speaker": "Honor Wray",
        "mood": "normal",
        "line": "honor.calmed.normal.1",
    }
    assert ending["lines"][-1]["text"] == "Back at the inn: unproven, jem, 1, 7."
    assert second["lines"][-1]["text"].endswith("jem, 0, 7.")


@pytest.mark.parametrize("run", [STORED, MYSTERY])
def test_ink_shows_the_learned_detective(run, tmp_path, play_ink):
    script, *_ = export_story(run, tmp_path)
    plays = [{"variables": {"take": take}, "moves": [["Watch the learned detective"]]} for take in range(5)]
    endings = [play[-1] for play in play_ink(script.read_text("utf-8"), plays, ["steps", "outcome"])]
    case, detective = open_story(run)
    env = interview_for(case, detective)
    final = play_out(env, detective, dialogue_seeds(0, 6, 5)).final
    scores, lines = scores_of(env, final), [line["text"] for ending in endings for line in ending["lines"]]
    assert [ending["values"]["steps"] for ending in endings] == final.notebook.steps.tolist()
    assert sum("That was a lie." in line for line in lines) >= 5 * scores["lies_caught"] > 0
    assert sum(ending["values"]["outcome"] == "solved" for ending in endings) == 5 * scores.get("solved", 0)


def test_the_json_policy_makes_the_detectives_moves_with_no_code_of_ours(tmp_path):
    policy = json.loads(export_story(STORED, tmp_path)[1].read_text())
    assert len(policy["example"]) > 5
    for turn in policy["example"]:
        x = np.array(turn["features"])
        assert (len(x), len(turn["allowed"])) == (len(policy["features"]), len(policy["actions"]))
        for layer in policy["layers"]:
            scores = x @ layer["weights"] + layer["biases"]
            x = scores.clip(0)
        assert np.where(turn["allowed"], scores, -np.inf).argmax() == turn["action"]


def test_an_edited_script_is_not_overwritten_unasked(tmp_path):
    script, *_ = export_story("cards", tmp_path)
    script.write_text("mine")
    with pytest.raises(RejoinderError, match="--force"):
        export_story("cards", tmp_path)
    assert script.read_text() == "mine"
    assert "Wheeler" in export_story("cards", tmp_path, force=True)[0].read_text()
