"""How often a detective solves a mystery that a player began."""

from collections.abc import Mapping, Sequence

import jax
import numpy as np

from rejoinder.arrays.compilation import program
from rejoinder.learn import trees
from rejoinder.story.detectives import Detective, dialogue_seeds, play_out
from rejoinder.story.environment import Interview
from rejoinder.story.players import any_players, positions
from rejoinder.story.plot import Lead, Plot, given_by, members, way_to_proof
from rejoinder.story.scene import Move, MoveKind, SceneState
from rejoinder.story.schema import Case
from rejoinder.training.story.training import DIALOGUES, EVALUATION


def measure_takeover(
    case: Case,
    detectives: Mapping[str, Detective],
    moves: Sequence[int] = (0, 10, 20, 30, 40),
    games: int = DIALOGUES,
) -> dict[int, dict[str, float]]:
    """After so many moves by a player: the share of games that can be won, and each one's share of those.

    A game can still be won if one who is told all that is hidden wins it. Every detective has the mask.
    """
    env, seeds = Interview.of(case, hurried=True), dialogue_seeds(0, EVALUATION, games)
    players, rows = any_players(games, EVALUATION), {}
    for count in moves:
        opened = positions(env, players, np.full(games, count, np.int32), seeds)
        winnable = won_knowing_all(case, env, opened)
        rows[count] = {"winnable": float(winnable.mean())}
        for name, detective in detectives.items():
            solved = np.asarray(_solved(env, play_out(env, detective, seeds, opened).final))
            rows[count][name] = float(solved[winnable].mean())
    return rows


def won_knowing_all(case: Case, env: Interview, states: SceneState) -> np.ndarray:
    """Whether one who knows the culprit, the fears and the cover stories gets the proof in the steps left."""
    plot = env.scene.plot
    assert plot is not None
    ways = [way_to_proof(case, plot, solution) or [] for solution in range(len(case.culprits))]
    while True:
        now = jax.device_get(states)
        leads = [
            _next_lead(plot, solution, ways[solution], members(clues))
            for solution, clues in zip(now.draw.solution, now.notebook.clues, strict=True)
        ]
        proven = np.array([lead is None for lead in leads])
        going = ~proven & (now.notebook.steps < case.max_steps)
        if not going.any():
            return proven
        moves = np.array([_move_towards(case, lead, now, game) for game, lead in enumerate(leads)], np.int32)
        states = _advance(env, states, Move(*moves.T), going)


def _next_lead(plot: Plot, solution: int, way: list[Lead], heard: frozenset[int]) -> Lead | None:
    wanted, first = members(plot.proof[plot.culprits[solution]]) - heard, None
    for lead in reversed(way):
        if given_by(plot, solution, lead) & wanted:
            wanted, first = wanted | (lead.needs - heard), lead
    return first


def _move_towards(case: Case, lead: Lead | None, now: SceneState, game: int) -> Move:
    if lead is None:
        return Move(MoveKind.CLOSE)
    who, book, draw = case.witnesses(case.facts[lead.fact])[0], now.notebook, now.draw
    if lead.act == "show":
        return Move(MoveKind.SHOW, who, lead.fact)
    if lead.act == "press" and now.wrong[game, lead.fact]:
        return Move(MoveKind.PRESS, who)
    if lead.act == "press" or lead.lied:
        return Move(MoveKind.ASK, who, lead.fact)
    if now.fear[game, who] + now.effect[game, lead.fact] >= draw.threshold[game, who]:
        return Move(MoveKind.PACIFY, who)
    if book.acts[game, who, MoveKind.ASK] >= draw.cover_after[game, who] and not book.caught[game, who]:
        return Move(MoveKind.CONFIRM, who, case.facts.index(case.checks_of(who)[0]))
    return Move(MoveKind.ASK, who, lead.fact)


@program
def _advance(env: Interview, states: SceneState, moves: Move, going: jax.Array) -> SceneState:
    return trees.where(going, jax.vmap(env.scene.make_move)(states, moves)[0], states)


@program
def _solved(env: Interview, final: SceneState) -> jax.Array:
    return jax.vmap(env.scene.verdict)(final)[1]
