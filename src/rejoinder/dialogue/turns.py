"""What each side says in a turn, and the policy's action."""

from typing import Any, NamedTuple

import numpy as np

from rejoinder.arrays.shapes import Array, Bool, Int
from rejoinder.dialogue.ontology import NONE, DomainInts, DomainMask, FieldCodes, FieldMask, Ontology

COURTESIES = ("reqmore", "greet", "welcome", "bye")
DOUBTS = np.array([0.6, 0.8, 0.95], np.float32)
"""The bands of confidence that the policy sees, and can check the wishes under."""
SURE = 0.8
"""In a chat, a wish that was read with this confidence is only shown. A misreading of it costs one tap."""
DOUBTFUL = 0.5
"""One that was read with less than this is checked, whatever the policy would do."""
LISTED = 3
"""Rows in a list."""


class UserTurn(NamedTuple):
    values: FieldCodes
    """A wish's code (see tasks/tables/index.py), DONT_CARE, or UNSET for a field that goes unmentioned."""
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
    confidence: Any = 1.0
    """By field, how surely its value was heard. A user may leave this and the rest out."""
    affirms: Any = False
    """Yes, to the agent's check, its request to relax a wish, or its read-back."""
    negates: Any = False
    selects: Any = 0
    """By domain, a place in the last list, from 1."""
    shows: Any = False
    """By domain, asks for a list."""
    adds: Any = False
    """By domain, asks for a booking beside the one that stands."""
    cancels: Any = False
    """By domain."""
    unclear: Any = False
    """Some words were not understood."""


class Action(NamedTuple):
    """The policy's vector of acts, by kind. No act holds a value: grounding fills those in."""

    inform: FieldMask
    request: FieldMask
    count: DomainMask
    """Say how many rows match."""
    recommend: DomainMask
    read_back: DomainMask
    """State the values that the user has just given."""
    no_offer: DomainMask
    offer_booking: DomainMask
    book: DomainMask
    """Put the booking forward. Whether it is made at once or read back first is the ledger's rule."""
    no_booking: DomainMask
    courtesy: Bool[Array, " courtesies"]
    show: Bool[Array, " 1"]
    """List some of the topic's matches."""
    check: Bool[Array, " doubts"]
    """Ask about the wishes whose confidence is under this one of `DOUBTS`."""
    relax: Bool[Array, " places"]
    """Ask the user to give up the wish on this one of the topic's searched columns."""
    check_new: Bool[Array, " 1"]
    """Ask about every wish that has not been checked, unless it was heard with certainty."""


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
    lists: DomainMask
    listed: Int[Array, "listed domains"]
    """The rows of a list, or NONE."""
    checks: FieldMask
    """Asks whether these wishes, which are in `echoes`, were heard right."""
    relaxes: FieldMask
    """Asks whether this wish may be given up."""
    proposed: DomainMask
    """Reads back a booking of `row`, with its details in `echoes`. The ledger sets this and the rest."""
    replaces: DomainMask
    """That booking would take the place of one that stands."""
    cancelling: DomainMask
    """Asks whether to cancel."""
    cancelled: DomainMask


DOMAIN_ACTS = Action._fields[2 : Action._fields.index("courtesy")]


def _sizes(world: Ontology) -> list[int]:
    """Of each kind of act in the policy's vector."""
    general = [len(COURTESIES), 1, len(DOUBTS), len(world.at_place), 1]
    return [world.fields, world.informable, *[world.domains] * len(DOMAIN_ACTS), *general]


def pack(world: Ontology, action: Action) -> Bool[Array, " acts"]:
    xp = action.inform.__array_namespace__()
    return xp.concat(action._replace(request=action.request[..., : world.informable]), axis=-1)


def unpack(world: Ontology, acts: Bool[Array, " acts"]) -> Action:
    xp = world.xp
    action = Action(*xp.split(acts, np.cumsum(_sizes(world))[:-1].tolist()))
    return action._replace(request=xp.pad(action.request, (0, world.fields - world.informable)))


def act_domains(world: Ontology) -> tuple[int, ...]:
    """The domain of each of the policy's acts, or NONE."""
    domain_of = world.domain_of.tolist()
    by_domain = list(range(world.domains)) * len(DOMAIN_ACTS)
    groups = (*domain_of, *domain_of[: world.informable], *by_domain)
    return groups + (NONE,) * (sum(_sizes(world)) - len(groups))


def check_acts(domains: tuple[int, ...]) -> Bool[Array, " acts"]:
    """Those that check the wishes under one of `DOUBTS`, given the `act_domains`."""
    first = domains.index(NONE) + len(COURTESIES) + 1
    return np.isin(np.arange(len(domains)), first + np.arange(len(DOUBTS)))


def silent_user(world: Ontology, *batch: int) -> UserTurn:
    """Empty turns as NumPy arrays, to be filled in."""
    fields, domains = (*batch, world.fields), (*batch, world.domains)
    parts = {name: np.zeros(domains, bool) for name in UserTurn._fields}
    parts |= {name: np.zeros(batch, bool) for name in ("closes", "affirms", "negates", "unclear")}
    parts |= {"values": np.zeros(fields, np.int32), "refers": np.full(fields, NONE, np.int32)}
    parts |= {"requests": np.zeros(fields, bool), "confidence": np.ones(fields, np.float32)}
    return UserTurn(**parts | {"selects": np.zeros(domains, np.int32)})


def in_full(world: Ontology, turn: UserTurn) -> UserTurn:
    """The turn with arrays in place of the defaults that its user left."""
    blanks = zip(turn, silent_user(world), strict=True)
    return UserTurn(*(world.xp.broadcast_to(part, like.shape).astype(like.dtype) for part, like in blanks))


def no_action(world: Ontology, *batch: int) -> Action:
    """Empty actions as NumPy arrays, to be filled in."""
    sizes = [world.fields] * 2 + _sizes(world)[2:]
    return Action(*(np.zeros((*batch, size), bool) for size in sizes))


def silent_system(world: Ontology) -> SystemTurn:
    """What a user's opening turn responds to."""
    xp = world.xp
    fields, domains = xp.zeros(world.fields, np.int32), xp.zeros(world.domains, np.int32)
    acts, listed = (
        Action(*map(xp.asarray, no_action(world))),
        xp.full((LISTED, world.domains), NONE, np.int32),
    )
    questions = acts.book, listed, acts.inform, acts.inform
    return SystemTurn(acts, fields + NONE, fields, domains, domains, *questions, *[acts.book] * 4)
