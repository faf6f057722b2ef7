"""The policy's part of a live turn, as one compiled call: the simulator's own tracker and grounding."""

import dataclasses
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from rejoinder.arrays.compilation import brief_program, compile_soon, program, resident, small_program
from rejoinder.dialogue.rules.registry import GUIDED, Rules
from rejoinder.dialogue.tracking.tracker import Lookup, Tracker, blank_tracker, note, take_in
from rejoinder.dialogue.turns import SystemTurn, UserTurn, pack, silent_system, silent_user, unpack
from rejoinder.dialogue.world import DomainMask, World
from rejoinder.learn.environment import Observation, Spec
from rejoinder.learn.networks import NetworkPolicy, Policy

_OF_THE_ROWS = (
    "all_cells",
    "first_cell",
    "all_choices",
    "first_choice",
    "choice_count",
    "items",
    "shelves",
    "long_tables",
)


class Inputs(NamedTuple):
    tracker: Tracker
    turn: UserTurn
    found: Lookup
    answered: DomainMask
    """A rule has spoken for these domains, so the policy only tells what was asked."""
    declined: DomainMask


class Outputs(NamedTuple):
    tracker: Tracker
    reply: SystemTurn
    seen: Observation
    action: Array


class Packing:
    """A tree of small arrays as one int32 vector: passing each by itself costs more than the turn."""

    def __init__(self, like: Any) -> None:
        self._leaves = [np.zeros_like(leaf) for leaf in jax.tree.leaves(like)]
        self._structure: Any = jax.tree.structure(like)
        ends = np.cumsum([leaf.size for leaf in self._leaves]).tolist()
        self._places = [slice(end - leaf.size, end) for leaf, end in zip(self._leaves, ends, strict=True)]
        self.places: Any = jax.tree.unflatten(self._structure, self._places)
        """The tree, with each leaf's slice of the vector."""
        self.starts: Any = jax.tree.unflatten(self._structure, [place.start for place in self._places])

    def unpack(self, vector: Any) -> Any:
        parts = [
            (vector[place].reshape(x.shape), x.dtype)
            for place, x in zip(self._places, self._leaves, strict=True)
        ]
        return self._structure.unflatten(
            [part.view(dtype) if dtype == np.float32 else part.astype(dtype) for part, dtype in parts]
        )


class Engine:
    def __init__(self, world: World, rules: Rules, policy: Policy, spec: Spec) -> None:
        self.guided = rules is GUIDED
        # Rows come from sources. The rest of the world is compiled in, as each argument costs time.
        no_rows: dict[str, Any] = dict.fromkeys(_OF_THE_ROWS)
        world = dataclasses.replace(world, **no_rows)
        blank, silence = jax.device_get(_blanks(world))
        self.inputs = Packing(blank)
        self._first = _pack(blank, np)
        self._weights, structure = jax.tree.flatten(resident(policy))
        compiled = small_program if type(policy) is NetworkPolicy else program
        turn = compiled(partial(_turn, world, rules, spec.space.groups or (), self.inputs, structure))
        self._program = compile_soon(turn, self._first, *self._weights).result()
        seen = Observation(np.zeros(spec.features, bool), np.zeros(spec.space.size, bool))  # type: ignore[arg-type]
        self.outputs = Packing(Outputs(blank.tracker, silence, seen, seen.mask))
        self.blank_flags = self._first[: self.inputs.starts.turn[0]]
        at, index = self.inputs.places, np.arange(len(self._first))
        carried = ("belief", "count", "focus", "current", "blocking", "declined")
        self._from = np.concatenate([index[getattr(at.tracker, name)] for name in carried])
        self._to = np.concatenate([index[getattr(at.found, name, at.declined)] for name in carried])

    def prepare(self, flags: np.ndarray) -> np.ndarray:
        """The input of a turn in which the user says nothing, after the tracker `flags`."""
        vector = self._first.copy()
        vector[: len(flags)] = flags
        vector[self._to] = flags[self._from]
        return vector

    def run(self, vector: np.ndarray) -> np.ndarray:
        """The output, which begins with the tracker's new flags."""
        return np.asarray(self._program(vector, *self._weights))

    def named_flags(self, flags: np.ndarray) -> dict[str, list[int]]:
        """By name, so that a later release, whose tracker has other parts, can read them."""
        values, blank = flags.tolist(), self.blank_flags.tolist()
        places = self.inputs.places.tracker._asdict()
        return {name: values[place] for name, place in places.items() if values[place] != blank[place]}

    def flags_named(self, named: dict[str, list[int]]) -> np.ndarray:
        flags, places = self.blank_flags.copy(), self.inputs.places.tracker._asdict()
        for name, values in named.items():
            if (place := places.get(name)) and len(values) == place.stop - place.start:
                flags[place] = values
        return flags


def _pack(tree: Any, xp: Any) -> Any:
    """As `Packing` reads it. Floats keep their bits."""
    leaves = map(xp.ravel, jax.tree.leaves(tree))
    return xp.concatenate([x.view(np.int32) if x.dtype == np.float32 else x.astype(np.int32) for x in leaves])


@brief_program
def _blanks(world: World) -> tuple[Inputs, SystemTurn]:
    tracker, turn = blank_tracker(world), silent_user(world)
    found = Lookup(
        tracker.informed, tracker.belief, tracker.count, tracker.focus, tracker.current, tracker.blocking
    )
    return Inputs(tracker, turn, found, tracker.declined, tracker.declined), silent_system(world)


def _turn(
    world: World,
    rules: Rules,
    groups: tuple[int, ...],
    inputs: Packing,
    structure: Any,
    vector: Array,
    *weights: Array,
) -> Array:
    """`groups` has the domain of each of the policy's acts."""
    world, given = jax.tree.map(jnp.asarray, world), inputs.unpack(vector)
    policy = jax.tree.unflatten(structure, weights)
    tracker = take_in(world, given.tracker, given.turn, given.found)
    tracker = tracker._replace(declined=given.declined, wants_booking=tracker.wants_booking & ~given.declined)
    seen = rules.observe(world, tracker)
    action = policy.act(seen)
    said = action & ~jnp.append(given.answered, False)[np.array(groups)]
    if rules is GUIDED:  # a person's question is always answered
        acts = unpack(world, said)
        show = acts.show & ~given.answered[tracker.topic]
        said = pack(world, acts._replace(inform=acts.inform | tracker.pending, show=show))
    reply = rules.ground(world, tracker, said)
    return _pack(Outputs(note(world, tracker, reply), reply, seen, action), jnp)
