"""A user's turn in the simulator and the replay, where the world's own tables are the source of rows."""

import jax.numpy as jnp

from rejoinder.dialogue.ontology import NONE, FieldCodes, pick
from rejoinder.dialogue.tracking.query import Found, search
from rejoinder.dialogue.tracking.tracker import Lookup, Tracker, splitting, take_in
from rejoinder.dialogue.turns import UserTurn
from rejoinder.dialogue.world import World
from rejoinder.tasks.values import DONT_CARE, UNSET

_PAST_THE_END = 2**28


def hear(world: World, tracker: Tracker, turn: UserTurn) -> Tracker:
    """Take in a user's turn, with the task's own index as the source of rows."""
    values = jnp.where(turn.refers == NONE, turn.values, pick(_referents(tracker), turn.refers))
    informed = (values != UNSET) & (world.searched | world.detail)
    denied = tracker.checked & turn.negates & (tracker.checked.sum() == 1)  # of several, it is unclear which
    belief = jnp.where(tracker.relaxing & turn.affirms, DONT_CARE, jnp.where(denied, UNSET, tracker.belief))
    belief = jnp.where(informed, values, belief)
    # Naming an entity replaces what was said before in the search for one.
    renamed = world.any_in_domain(world.unique & (belief > UNSET) & (belief != tracker.belief))
    belief = jnp.where(world.spread(renamed) & world.searched & ~informed, UNSET, belief)
    count, rows, blocking, alike = _refocus(world, tracker, belief, turn)
    current = jnp.where(world.detail, belief, world.cells(rows[0]))
    # A blank cell is like no other, as it meets no wish.
    splits, halves = splitting(alike * (current > UNSET), world.spread(count))
    found = Lookup(informed, belief, count, rows[0], current, blocking, rows, splits, halves)
    return take_in(world, tracker, turn, found)


def _referents(tracker: Tracker) -> FieldCodes:
    """What each field means when a user refers back to it: their own value, or else the entity's."""
    return jnp.where(tracker.belief > UNSET, tracker.belief, tracker.current)


def _refocus(world: World, tracker: Tracker, belief: FieldCodes, turn: UserTurn) -> Found:
    """Find the matches. An entity that was introduced stays in focus for as long as it fits."""
    another = turn.another
    introduced = world.any_in_domain(
        (tracker.told != NONE) & (world.label | ~(world.searched | world.detail))
    )
    fits = ~world.any_in_domain(world.searched & ~world.meets(tracker.current, belief))
    keeps = (
        (introduced | (tracker.booked != NONE) | another | tracker.wants_offer)
        & fits
        & (tracker.focus != NONE)
    )
    # Someone who must arrive by a time wants the last such row of a timetable, not the first.
    backwards = world.any_in_domain(world.deadline & (belief > UNSET)) & ~another
    backwards &= ~world.any_in_domain(world.ordered & ~world.deadline & (belief > UNSET))
    start = jnp.where(keeps, tracker.focus + another, _PAST_THE_END)
    for place, rows in enumerate(tracker.listed, 1):
        start = jnp.where(turn.selects == place, rows, start)
    return search(world, belief, start, backwards)
