"""An agenda user's plan for one dialogue: in what order they mean to say things, and their whims.

The agenda is a set of masks with priorities, not a stack. A priority's whole part is four times the
chapter (one domain's visit) plus the phase within it; its fraction orders the items of a phase.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from rejoinder.dialogue.ontology import NONE, FieldCodes, FieldMask
from rejoinder.dialogue.users.styles import Habits
from rejoinder.dialogue.world import World
from rejoinder.learn import chance
from rejoinder.tasks.goals import ABSENT, Goal
from rejoinder.tasks.values import UNSET

PHASES = 4
END_OF_PHASE = 0.99


class Plan(NamedTuple):
    inform_at: Float[Array, " fields"]
    request_at: Float[Array, " fields"]
    offer_at: Float[Array, " domains"]
    booking_at: Float[Array, " domains"]
    echo_of: FieldCodes
    """An earlier field that has the same value, for a user who refers back, or NONE."""


def make_plan(world: World, goal: Goal, habits: Habits, seed: chance.Seed) -> Plan:
    chapter = PHASES * goal.order
    comes_back = habits.returns & (goal.order == 0) & (goal.order.max() > 0) & world.has_table
    asking_chapter = jnp.where(comes_back, PHASES * (goal.order.max() + 1), chapter)
    booking_phase = jnp.where(world.has_table, jnp.where(habits.books_first, 1, 3), 0)
    within = END_OF_PHASE * chance.uniform(seed, world.fields)

    rank = world.spread(goal.order)
    same = world.kin & (goal.want[:, None] == goal.want) & (rank < rank[:, None]) & (goal.want > UNSET)
    settled = (goal.first == goal.want) & ~world.label
    same &= settled[:, None] & settled
    return Plan(
        inform_at=jnp.where(world.detail, world.spread(chapter + booking_phase), world.spread(chapter))
        + within,
        request_at=world.spread(asking_chapter) + 2 + within,
        offer_at=chapter + END_OF_PHASE,
        booking_at=chapter + booking_phase + END_OF_PHASE,
        echo_of=jnp.where(habits.refers_back & same.any(1), same.argmax(1), NONE),
    )


def one_of(mask: FieldMask, seed: chance.Seed) -> FieldMask:
    """One member of `mask` at random, if it has any."""
    lots = mask * chance.uniform(seed, len(mask))
    return mask & (lots == lots.max())


def whim(world: World, goal: Goal, habits: Habits, seed: chance.Seed) -> tuple[FieldMask, FieldCodes]:
    """For a user who changes their mind, one constraint that they first give another value."""
    has_fallback = world.spread(world.any_in_domain(world.searched & (goal.first != goal.want)))
    open_to_it = (
        world.searched & ~world.ordered & (goal.want > UNSET) & ~has_fallback & (world.choice_count > 1)
    )
    fickle = habits.changes_mind & one_of(open_to_it & (goal.source == ABSENT), chance.fold(seed, 0))
    other = world.other_values(goal.want, chance.uniform(chance.fold(seed, 1), world.fields))
    return fickle, jnp.where(fickle, other, goal.first)
