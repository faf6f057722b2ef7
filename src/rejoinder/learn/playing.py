"""Whole episodes by way of an actor, with every move chosen outside it."""

import math
import mmap
from collections.abc import Callable, Iterator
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

    Without `record`, there are only `final` states.
    """
    count, tables, ends = len(openings.number), None, list[_End]()
    for step, states in _play(actor, openings, decide):
        real = step.places < count
        if record:
            tables = _with_step(tables, take(step, real), (actor.env.spec.horizon, count))
        if len(over := np.flatnonzero(real & step.turns.last)):
            ends.append(take(_End(step.places, states, step.witnessed), over))

    ended = take(ended := join(ends), np.argsort(ended.places))
    final, last = ended.states.batch_first(), ended.witnessed.batch_first()
    if not record:
        return Episodes(None, None, final), last  # type: ignore[arg-type]
    turns, real, witnessed = tables  # type: ignore[misc]
    trace = jax.tree.map(lambda table: np.moveaxis(table, -1, 0), witnessed).batch_first()
    return Episodes(turns, real, final, trace), last


def play_turns(actor: Actor, openings: Flow, decide: Decide) -> Turns:
    """The turns alone, flat and episode after episode. That saves the time of padding them."""
    count, steps = len(openings.number), _play(actor, openings, decide)
    places, turns = join([take((step.places, step.turns), step.places < count) for step, _ in steps])
    return take(turns, np.argsort(places, kind="stable"))


def _with_step(tables: Any, step: _Step, shape: tuple[int, int]) -> Any:
    """Enter a step by turn and episode. Keeping the steps for later would take several times the memory."""
    rows = step.turns, step.places >= 0, jax.tree.map(np.transpose, step.witnessed)
    tables = tables or jax.tree.map(lambda leaf: _sparse_zeros(shape + leaf.shape[1:], leaf.dtype), rows)
    for table, leaf in zip(jax.tree.leaves(tables), jax.tree.leaves(rows), strict=True):
        table[step.turns.number, step.places] = leaf
    return tables


def _sparse_zeros(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Only what is written takes memory. `np.zeros` asks for huge pages, which are mostly padding."""
    pages = mmap.mmap(-1, math.prod(shape) * dtype.itemsize or 1, access=mmap.ACCESS_COPY)
    return np.ndarray(shape, dtype, pages)


def _play(actor: Actor, openings: Flow, decide: Decide) -> Iterator[tuple[_Step, Packed]]:
    """Each step of all lanes, and the states after it. When an episode ends, its lane starts the next one."""
    count, taken = len(openings.number), actor.lanes
    places = np.arange(actor.lanes, dtype=np.int32)
    flow = take(openings, places % count)  # a lane whose place is past the end plays for nothing
    while (real := places < count).any():
        flow, turns, witnessed = actor.step(flow, decide(flow, places))
        yield _Step(places.copy(), turns, witnessed), flow.states
        if len(over := np.flatnonzero(real & turns.last)):
            places[over], taken = taken + np.arange(len(over)), taken + len(over)
            flow = put(flow, over, take(openings, places[over] % count))
