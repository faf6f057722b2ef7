"""Misunderstanding: what happens to a user's turn before the tracker hears it."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from rejoinder.dialogue.ontology import NONE
from rejoinder.dialogue.turns import UserTurn
from rejoinder.dialogue.world import World
from rejoinder.learn import chance
from rejoinder.tasks.values import UNSET

_BY_DOMAIN = ("opens", "picks", "another", "declines", "books", "selects", "shows", "adds", "cancels")
_GENERAL = ("closes", "affirms", "negates")


def mishear(world: World, turn: UserTurn, noise: Float[Array, ""], seed: chance.Seed) -> UserTurn:
    """Each act suffers with chance `noise`. One with a value is then dropped or confused, as likely the
    one as the other; any other is dropped.

    On a noisy line a value's confidence is drawn from Beta(8, 1) if it is right and Beta(2, 1) if it is
    not, so a right one has the higher confidence four times in five.
    """
    lots = chance.uniform(chance.fold(seed, 0), world.fields)
    suffers, has_value = lots < noise, (turn.values != UNSET) | (turn.refers != NONE)
    confused = has_value & (lots < noise / 2)
    other = world.other_values(turn.values, chance.uniform(chance.fold(seed, 1), world.fields))
    doubtful = jnp.sqrt(chance.uniform(chance.fold(seed, 4), world.fields))
    confidence = jnp.where(confused, doubtful, jnp.sqrt(jnp.sqrt(doubtful)))
    survives = [
        *~chance.bernoulli(chance.fold(seed, 2), noise, (len(_BY_DOMAIN), world.domains)),
        *~chance.bernoulli(chance.fold(seed, 3), noise, len(_GENERAL)),
    ]
    return UserTurn(
        values=jnp.where(confused, other, jnp.where(suffers, UNSET, turn.values)),
        refers=jnp.where(suffers, NONE, turn.refers),
        requests=turn.requests & ~suffers,
        confidence=turn.confidence * jnp.where(noise > 0, confidence, 1),
        **{act: getattr(turn, act) * kept for act, kept in zip(_BY_DOMAIN + _GENERAL, survives, strict=True)},
    )
