"""How often a detective solves a mystery that a player began."""

from collections.abc import Collection, Mapping, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from rejoinder.arrays.compilation import program
from rejoinder.learn import trees
from rejoinder.story.detectives import Detective, dialogue_seeds, play_out
from rejoinder.story.environment import Interview
from rejoinder.story.players import any_players, positions
from rejoinder.story.scene import Move, MoveKind, SceneState
from rejoinder.story.schema import Case
from rejoinder.story.ways import Manner, Ways
from rejoinder.training.story.training import DIALOGUES, EVALUATION

TRIES = 20
_URGENCY = np.array([2, 1, 1, 0])
"""By `Manner`. What needs calm comes before what frightens."""


def measure_takeover(
    case: Case,
    detectives: Mapping[str, Detective],
    moves: Sequence[int | None] = (10, 20, 30, 40, None),
    games: int = DIALOGUES,
    told: Collection[str] = (),
) -> dict[int | None, dict[str, float]]:
    """After so many moves by a player: the share of games that can be won, and each one's share of those.

    None stands for every number of moves alike. A game can be won if `won_knowing_all` or any of the
    detectives wins it. Every detective has the mask, and those named in `told` are told who did it.
    """
    env, seeds = Interview.of(case, hurried=True), dialogue_seeds(0, EVALUATION, games)
    players, rows = any_players(games, EVALUATION), {}
    for count in moves:
        counts = np.arange(games) % case.max_steps if count is None else np.full(games, count)
        opened = positions(env, players, counts.astype(np.int32), seeds)
        solved = {}
        for name, detective in detectives.items():
            final = play_out(env, detective, seeds, _told(opened) if name in told else opened).final
            solved[name] = np.asarray(_solved(env, final))
        winnable = np.any([won_knowing_all(case, env, opened), *solved.values()], axis=0)
        rows[count] = {"winnable": float(winnable.mean())}
        rows[count] |= {name: float(wins[winnable].mean()) for name, wins in solved.items()}
    return rows


def won_knowing_all(case: Case, env: Interview, states: SceneState, tries: int = TRIES) -> np.ndarray:
    """Whether one who knows the culprit, the fears and the cover stories gets the proof in the steps left.

    She tries that many ways, each in an order of its own. A win is played out by the rules, so it is sure.
    The search is not complete, so a loss is not.
    """
    assert env.scene.plot is not None and env.ways is not None
    rng, won = np.random.default_rng(0), np.zeros(len(states.fear), bool)
    for number in range(tries):
        won |= _follow(env, Ways.of(case, env.scene.plot, rng) if number % 2 else env.ways, states, rng)
        if won.all():
            break
    return won


def _told(states: SceneState) -> SceneState:
    book, belief = states.notebook, states.notebook.belief
    assert belief is not None
    certain = jnp.eye(belief.suspicion.shape[-1])[states.draw.solution]
    return states._replace(notebook=book._replace(belief=belief._replace(suspicion=certain)))


def _follow(env: Interview, ways: Ways, states: SceneState, rng: np.random.Generator) -> np.ndarray:
    """Whether each game is won by following its culprit's way."""
    plot, solution = env.scene.plot, np.asarray(states.draw.solution)
    assert plot is not None
    way = Ways(*(part[solution] for part in ways))
    urgency = _URGENCY[way.manner] + rng.uniform(0.1, 1.3, way.fact.shape)
    needs = plot.to_ask[way.fact] | (plot.to_show[way.fact] & (way.manner == Manner.SHOWN)[..., None])
    while True:
        now = jax.device_get(states)
        clues = now.notebook.clues[:, None]
        ready = way.left(clues) & (~needs | clues).all(-1)
        lead = Ways(*(part[np.arange(len(ready)), (ready * urgency).argmax(-1)] for part in way))
        states, moved = _advance(env, states, _moves_towards(env, lead, now), ready.any(-1))
        if not moved.any():
            return (~plot.proof[plot.culprits[solution]] | clues[:, 0]).all(-1)


def _moves_towards(env: Interview, lead: Ways, now: SceneState) -> Move:
    """In each game, the next move that its one lead calls for."""
    scene, book, draw, games = env.scene, now.notebook, now.draw, np.arange(len(lead.fact))
    assert scene.plot is not None and book.clues is not None
    who = scene.can_answer.argmax(0)[lead.fact]
    by_lie = scene.plot.gives[draw.solution, lead.fact, 1] | book.clues
    needs_truth = (lead.manner == Manner.TRUTH) & (lead.brings & ~by_lie).any(-1)
    afraid = now.fear[games, who] + now.effect[games, lead.fact] >= draw.threshold[games, who]
    covering = (book.acts[..., MoveKind.ASK] >= draw.cover_after) & (book.caught == 0)
    calls = {
        MoveKind.SHOW: lead.manner == Manner.SHOWN,
        MoveKind.PRESS: (lead.manner == Manner.CRACKED) & now.wrong[games, lead.fact],
        MoveKind.PACIFY: needs_truth & afraid,
        MoveKind.CONFIRM: needs_truth & covering[games, who],
    }
    act = np.select(list(calls.values()), list(calls), MoveKind.ASK)
    check = (scene.can_answer * scene.known * (2 - scene.topics.any(-1))).argmax(-1)[who]
    is_bare = (act == MoveKind.PACIFY) | (act == MoveKind.PRESS)
    fact = np.select([is_bare, act == MoveKind.CONFIRM], [0, check], lead.fact)
    return Move(*np.stack([act, who, fact]).astype(np.int32))


@program
def _advance(
    env: Interview, states: SceneState, moves: Move, going: jax.Array
) -> tuple[SceneState, jax.Array]:
    """The games after those of the moves that are legal, and which those are."""
    going &= jax.vmap(lambda book, move: env.legal(book)[*move])(states.notebook, moves)
    return trees.where(going, jax.vmap(env.scene.make_move)(states, moves)[0], states), going


@program
def _solved(env: Interview, final: SceneState) -> jax.Array:
    return jax.vmap(env.scene.verdict)(final)[1]
