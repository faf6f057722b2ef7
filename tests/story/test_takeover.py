"""A detective in a game that a player began: what she may do, and the hints that she gives."""

from pathlib import Path

import equinox as eqx
import jax
import numpy as np
import pytest

from rejoinder.experiments.story.takeover import won_knowing_all
from rejoinder.learn.networks import NetworkPolicy
from rejoinder.story.case import load_case, parse_case
from rejoinder.story.detectives import LearnedDetective, ScriptedDetective, dialogue_seeds
from rejoinder.story.environment import Interview
from rejoinder.story.game import Game
from rejoinder.story.players import any_players, positions
from rejoinder.story.scene import MoveKind
from rejoinder.story.ways import Manner
from rejoinder.training.story.training import evaluate_detective

pytestmark = pytest.mark.usefixtures("briefly")
ANN, BERT = 0, 1
RULE = ScriptedDetective(pacify_from=1, press_below=5, shows=True)
ADMISSION = [("ask", "saw.bert"), ("ask", "where.ann"), ("confront", "where.ann")]


def played(case, detective, moves):
    game = Game(case, detective)
    for move in moves:
        named = {(o.act, o.suspect if o.fact is None else case.facts[o.fact].id): o for o in game.options()}
        game.make(named[move])
    return game


def test_a_players_wasted_moves_do_not_bar_the_pressure_that_is_needed(cake):
    wasted = [("confirm", "judging")] * 8
    game = played(parse_case(cake), RULE, [*ADMISSION, ("ask", "hanky.ann"), *wasted])
    assert (game.suggest().act, game.suggest().suspect) == ("press", ANN)


def test_an_answer_given_in_fear_is_asked_again_once_she_is_calm(cake):
    game = played(parse_case(cake), RULE, [*[("press", BERT)] * 5, ("ask", "saw.bert")])
    while not game.over:
        game.make(game.suggest())
    assert game.reveal().solution.outcome == "solved"
    assert any(one.reply.startswith("Miss Pugh. Furtive") for one in game.exchanges[6:-1])


def test_players_make_the_moves_asked_for_and_late_positions_are_lost(cake):
    case = parse_case(cake | {"rules": {"max_steps": 12}})
    env, moves = Interview.of(case), np.repeat(np.int32([0, 6, 12]), 40)
    opened = positions(env, any_players(120, 0), moves, dialogue_seeds(0, 0, 120))
    assert opened.notebook.steps.tolist() == moves.tolist()
    fresh, halfway, late = won_knowing_all(case, env, opened).reshape(3, -1).mean(-1)
    assert fresh == 1 and halfway > 0.5 > late


def test_her_belief_is_borne_out_in_games_that_players_began():
    env, games = Interview.of(load_case("orchard"), hurried=True), np.arange(1000)
    moves = np.full(len(games), 55, np.int32)
    states = jax.device_get(
        positions(env, any_players(len(games), 0), moves, dialogue_seeds(0, 0, len(games)))
    )
    book, belief, solution = states.notebook, states.notebook.belief, states.draw.solution
    assert ((belief.fear[..., 0] <= states.fear) & (states.fear <= belief.fear[..., 1])).all()
    covering = (book.acts[..., MoveKind.ASK] >= states.draw.cover_after) & (book.caught == 0)
    guilty = solution[:, None] == np.arange(4)
    for chances, truth in ((belief.suspicion, guilty), (belief.covering[games, solution], covering)):
        unlikely, likely = chances < 0.02, chances > 0.9
        assert likely.sum() >= 10 and truth[likely].mean() > 0.85 and truth[unlikely].mean() < 0.02


def test_what_is_left_of_a_way_is_what_the_proof_still_needs(cake):
    env = Interview.of(case := parse_case(cake))
    clues, left = np.zeros(env.scene.plot.proof.shape[-1], bool), []
    for fact, manner in zip(env.ways.fact[ANN], env.ways.manner[ANN], strict=True):
        left.append([case.facts[n].id for n in env.ways.fact[ANN][env.ways.left(clues)[ANN]]])
        clues |= env.scene.plot.gives[ANN, fact, int(manner == Manner.LIE)]
    assert left[0] == ["washing", "saw.bert", "where.ann", "where.ann", "hanky.ann"]
    assert [len(each) for each in left] == [5, 4, 3, 2, 1]
    assert not env.ways.left(env.scene.plot.proof[ANN])[ANN].any()


@pytest.mark.parametrize(
    ("feature", "why"),
    [
        ("ceiling", " What weighs most is fear: Ann Pugh looks worried."),
        (
            "unchecked",
            " What weighs most is doubt: not all that Ann Pugh was asked has an answer that you can trust.",
        ),
        ("against", " What weighs most is the proof: you have 50% of it against Ann Pugh."),
        ("steps", ""),
    ],
)
def test_a_hint_names_what_the_policy_really_reads(cake, feature, why):
    env = Interview.of(case := parse_case(cake))
    blank = jax.tree.map(np.zeros_like, NetworkPolicy(env.spec, 1, np.uint32(0)))
    first, middle, last = map(np.copy, blank.network.weights)
    first[env.feature_names(case).index(("ann", feature, 0))], middle[:] = 100, 1
    last[0, env.action_names(case).index(("ann", "ask_touchy"))] = 1
    policy = eqx.tree_at(lambda one: tuple(one.network.weights), blank, (first, middle, last))
    game = played(case, LearnedDetective(policy, sampled=False), [("ask", "saw.ann"), *ADMISSION])
    assert game.hint().why == "This is unanswered, though it is a touchy subject." + why


def test_a_stored_detective_still_solves_her_mystery():
    assert evaluate_detective(Path(__file__).parents[1] / "fixtures" / "mystery-run")["solved"] >= 0.99
