"""Misunderstanding: what happens to a user's turn before the tracker hears it. errors.py has the chances."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from rejoinder.dialogue.environment.errors import MISTAKES, OTHER_ACTS, QUANTILES, Errors
from rejoinder.dialogue.ontology import NONE, FieldCodes, FieldMask, pick
from rejoinder.dialogue.turns import UserTurn
from rejoinder.dialogue.users.plan import one_of
from rejoinder.dialogue.world import World
from rejoinder.learn import chance
from rejoinder.tasks.tables.index import BEST, NOT, PLAIN, wish_code, wish_parts
from rejoinder.tasks.values import UNSET


def mishear(
    world: World, turn: UserTurn, errors: Errors, exposure: Float[Array, ""], seed: chance.Seed
) -> UserTurn:
    """A value may be dropped, or heard with a wrong value, operator or slot. A slot that went unsaid may be
    heard to have a value, and any other act may be dropped. `exposure` is the chance that the turn is open
    to any of this.
    """
    seeds = chance.split(seed, 8)
    noisy = chance.bernoulli(seeds[7], exposure)
    has_value = (turn.values != UNSET) | (turn.refers != NONE)
    lots = jnp.where(noisy & has_value, chance.uniform(seeds[0], world.fields), 1)
    dropped, up_to_value, up_to_operator, suffers = (lots < limit for limit in errors.fates)
    moved, confused = suffers & ~up_to_operator, up_to_operator & ~dropped
    flipped = confused & ~up_to_value & _has_operator(world, turn.values)

    unsaid = ~has_value & (world.searched | world.detail) & (world.choice_count > 0)
    misplaced = one_of(unsaid & world.spread(world.any_in_domain(moved)), seeds[1])
    spurious = unsaid & noisy & world.spread(world.any_in_domain(has_value | turn.requests))
    spurious &= chance.uniform(seeds[2], world.fields) < errors.spurious

    other = world.other_values(turn.values, chance.uniform(seeds[3], world.fields))
    values = jnp.where(confused | misplaced | spurious, other, jnp.where(suffers, UNSET, turn.values))
    rows = errors.row_if_right
    for name, mistaken in zip(MISTAKES, (confused, flipped, misplaced, spurious), strict=True):
        rows = jnp.where(mistaken, MISTAKES.index(name), rows)
    confidence = pick(errors.confidences, QUANTILES * rows + chance.below(seeds[4], QUANTILES, world.fields))
    flagged = jnp.where(dropped.any(), errors.flagged[1], errors.flagged[0])
    return _with_acts_lost(turn, errors.lost_acts * noisy, seeds[5])._replace(
        values=jnp.where(flipped, _flipped(turn.values), values),
        refers=jnp.where(suffers, NONE, turn.refers),
        confidence=turn.confidence * jnp.where(noisy & (values > UNSET), confidence, 1),
        unclear=turn.unclear | (noisy & chance.bernoulli(seeds[6], flagged)),
    )


def _has_operator(world: World, values: FieldCodes) -> FieldMask:
    """Any other value is simply confused."""
    return world.searched & (values > UNSET) & (wish_parts(values)[0] != BEST)


def _flipped(values: FieldCodes) -> FieldCodes:
    """A plain wish becomes its opposite, and an exclusion, a choice or a range becomes its first value."""
    kind, first, _ = wish_parts(values)
    return wish_code(jnp.where(kind == PLAIN, NOT, PLAIN), first)


def _with_acts_lost(turn: UserTurn, chances: Array, seed: chance.Seed) -> UserTurn:
    kept = {}
    for place, name in enumerate(OTHER_ACTS):
        act = getattr(turn, name)
        kept[name] = act * ~chance.bernoulli(chance.fold(seed, place), chances[place], act.shape)
    return turn._replace(**kept)
