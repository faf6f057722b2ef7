"""What each side says in a turn, and the policy's action."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool

from rejoinder.dialogue.world import NONE, DomainInts, DomainMask, FieldCodes, FieldMask, World
from rejoinder.learn.spaces import ActSet

COURTESIES = ("reqmore", "greet", "welcome", "bye")


class UserTurn(NamedTuple):
    values: FieldCodes
    """A code, DONT_CARE, or UNSET for a field that goes unmentioned."""
    refers: FieldCodes
    """The field whose value is meant ("the same day", "the hotel"), or NONE."""
    requests: FieldMask
    opens: DomainMask
    """Names the domain and no more."""
    picks: DomainMask
    """Leaves the choice of entity to the system."""
    another: DomainMask
    """Turns down the entity on offer."""
    declines: DomainMask
    """Wants no booking."""
    books: DomainMask
    """Asks for the booking, or for its reference."""
    closes: Bool[Array, ""]
    """Thanks or goodbye."""


class Action(NamedTuple):
    """The policy's vector of acts, by kind. No act holds a value: grounding fills those in."""

    inform: FieldMask
    request: FieldMask
    count: DomainMask  # type: ignore[assignment]
    """Say how many rows match."""
    recommend: DomainMask
    read_back: DomainMask
    """State the values that the user has just given."""
    no_offer: DomainMask
    offer_booking: DomainMask
    book: DomainMask
    no_booking: DomainMask
    courtesy: Bool[Array, " courtesies"]


class SystemTurn(NamedTuple):
    acts: Action
    """What is said: the policy's action as grounding completed it."""
    values: FieldCodes
    """The code told for each field, or NONE."""
    echoes: FieldCodes
    """The user's values as a NoOffer or NoBook repeats them, or UNSET."""
    row: DomainInts
    """The entity that the values and a booking are of."""
    subject: DomainInts
    """The code of that entity's label."""


DOMAIN_ACTS = Action._fields[2:-1]


def pack(world: World, action: Action) -> Bool[Array, " acts"]:
    xp = action.inform.__array_namespace__()
    return xp.concat(action._replace(request=action.request[..., : world.informable]), axis=-1)


def unpack(world: World, acts: Bool[Array, " acts"]) -> Action:
    sizes = [world.fields, world.informable] + [world.domains] * len(DOMAIN_ACTS)
    action = Action(*jnp.split(acts, np.cumsum(sizes).tolist()))
    return action._replace(request=jnp.pad(action.request, (0, world.fields - world.informable)))


def action_space(world: World) -> ActSet:
    """`world` must hold real arrays: the groups are read from it."""
    domain_of = np.asarray(world.domain_of).tolist()
    by_domain = list(range(world.domains)) * len(DOMAIN_ACTS)
    groups = (*domain_of, *domain_of[: world.informable], *by_domain, *[NONE] * len(COURTESIES))
    return ActSet(len(groups), groups)


def silent_user(world: World, *batch: int) -> UserTurn:
    """Empty turns as NumPy arrays, to be filled in."""
    fields, domains = (*batch, world.fields), (*batch, world.domains)
    codes = np.zeros(fields, np.int32), np.full(fields, NONE, np.int32)
    masks = np.zeros(fields, bool), *np.zeros((5, *domains), bool), np.zeros(batch, bool)
    return UserTurn(*codes, *masks)  # type: ignore[arg-type]


def no_action(world: World, *batch: int) -> Action:
    """Empty actions as NumPy arrays, to be filled in."""
    sizes = [world.fields] * 2 + [world.domains] * len(DOMAIN_ACTS) + [len(COURTESIES)]
    return Action(*(np.zeros((*batch, size), bool) for size in sizes))  # type: ignore[arg-type]


def silent_system(world: World) -> SystemTurn:
    """What a user's opening turn responds to."""
    fields, domains = jnp.zeros(world.fields, jnp.int32), jnp.zeros(world.domains, jnp.int32)
    return SystemTurn(Action(*map(jnp.asarray, no_action(world))), fields + NONE, fields, domains, domains)
