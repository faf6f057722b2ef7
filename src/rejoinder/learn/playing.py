"""Whole episodes by way of an actor, with every move chosen outside it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Int

from rejoinder.arrays.packing import Packed, join, put, take
from rejoinder.learn.actor import Actor, Move
from rejoinder.learn.environment import Turns
from rejoinder.learn.rollout import Episodes, Flow

Places = Int[np.ndarray, " episodes"]
"""Among the openings."""
Decide = Callable[[Flow, Places], Move]


class _Step(NamedTuple):
    places: Places
    turns: Turns
    witnessed: Packed


class _End(NamedTuple):
    places: Places
    states: Packed
    witnessed: Packed


def play_out(actor: Actor, openings: Flow, decide: Decide, record: bool) -> tuple[Episodes, Any]:
    """The episodes, and what was witnessed of each one's last turn.

    A lane takes up the next opening as soon as it is free. Without `record`, there are only `final` states.
    """
    count, steps, ends = len(openings.number), list[_Step](), list[_End]()
    places, taken = np.arange(actor.lanes, dtype=np.int32), actor.lanes
    flow = take(openings, places % count)  # a lane whose place is past the end plays for nothing
    while (real := places < count).any():
        flow, turns, witnessed = actor.step(flow, decide(flow, places))
        if record:
            steps.append(take(_Step(places.copy(), turns, witnessed), slice(None) if real.all() else real))
        if len(over := np.flatnonzero(real & turns.last)):
            ends.append(take(_End(places, flow.states, witnessed), over))
            places[over], taken = taken + np.arange(len(over)), taken + len(over)
            flow = put(flow, over, take(openings, places[over] % count))

    ended = take(ended := join(ends), np.argsort(ended.places))
    final, last = ended.states.batch_first(), ended.witnessed.batch_first()
    if not record:
        return Episodes(None, None, final), last  # type: ignore[arg-type]
    places, turns, witnessed = join(steps)

    def padded(rows: np.ndarray) -> np.ndarray:
        table = np.zeros((actor.env.spec.horizon, count, *rows.shape[1:]), rows.dtype)
        table[turns.number, places] = rows
        return table

    trace = jax.tree.map(lambda block: np.moveaxis(padded(block.T), -1, 0), witnessed).batch_first()
    turns, real = jax.tree.map(padded, (turns, places >= 0))
    return Episodes(turns, real, final, trace), last
