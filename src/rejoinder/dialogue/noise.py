"""Misunderstanding: what happens to a user's turn before the tracker hears it."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from rejoinder.dialogue.turns import UserTurn
from rejoinder.dialogue.world import NONE, World
from rejoinder.learn import chance
from rejoinder.tasks.values import UNSET


def mishear(world: World, turn: UserTurn, noise: Float[Array, ""], seed: chance.Seed) -> UserTurn:
    """Each act suffers with chance `noise`. One with a value is then dropped or confused, as likely the
    one as the other; any other is dropped. Nothing tells the tracker that this happened."""
    lots = chance.uniform(chance.fold(seed, 0), world.fields)
    suffers, has_value = lots < noise, (turn.values != UNSET) | (turn.refers != NONE)
    confused = has_value & (lots < noise / 2)
    other = world.other_values(turn.values, chance.uniform(chance.fold(seed, 1), world.fields))
    survives = ~chance.bernoulli(chance.fold(seed, 2), noise, (5, world.domains))
    return UserTurn(
        values=jnp.where(confused, other, jnp.where(suffers, UNSET, turn.values)),
        refers=jnp.where(suffers, NONE, turn.refers),
        requests=turn.requests & ~suffers,
        opens=turn.opens & survives[0],
        picks=turn.picks & survives[1],
        another=turn.another & survives[2],
        declines=turn.declines & survives[3],
        books=turn.books & survives[4],
        closes=turn.closes & ~chance.bernoulli(chance.fold(seed, 3), noise),
    )
