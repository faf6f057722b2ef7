"""What the policy is told of a live turn, and what it chooses."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rejoinder.agent.sources.base import Row
from rejoinder.dialogue.tracking.tracker import Tracker
from rejoinder.learn.observation import Observation
from rejoinder.tasks.constraints import Constraint, Order
from rejoinder.tasks.task import Domain


class DomainFeatures(NamedTuple):
    """A domain that the user has just spoken of, once the handlers have taken their turn in."""

    domain: Domain
    constraints: Mapping[str, tuple[Constraint, ...]]
    """By slot. None at all means that any value will do."""
    order: Order | None
    details: Mapping[str, str]
    """By booking slot. An empty one means that any value will do."""
    informed: Mapping[str, float]
    """The slots, searched or of the booking, that this turn gave a value, and how surely it was heard."""
    requested: Collection[str]
    """The slots that the user asked about."""
    matches: int
    focus: Row | None
    named: bool
    """The user has named a row, so the required slots are not needed to find one."""
    blocking: Collection[str]
    """Where nothing matches, the slots without any one of whose constraints something would."""
    mentioned: bool
    """False where the turn only answers a question about the domain with yes or no."""
    wants_offer: bool
    wants_another: bool
    """The user turned down the row on offer, or chose one from a list."""
    wants_list: bool
    wants_booking: bool
    declined: bool
    """The tracker remembers it until the user gives details, or asks for a booking."""
    full: bool
    """The backend has no room for these details."""
    alike: Mapping[str, int] | None = None
    """By open slot, how many matches have the cell of the row in focus. None if that is as it was."""
    told: Collection[str] = ()
    """Slots of the row in focus that the policy is to remember as told in this turn, though not by itself."""
    answered: bool = False
    """The policy is to say nothing here but what was requested."""


class TurnFeatures(NamedTuple):
    domains: Sequence[DomainFeatures]
    closes: bool
    affirms: bool
    negates: bool
    in_words: bool
    """A fact is then of a named row, so it is not told again of the next one."""
    unclear: bool = False
    """Some of the user's words were not understood."""
    in_chat: bool = False
    """The turn was typed, and not sent as acts."""


class Choices(NamedTuple):
    """The policy's grounded acts in one domain. The lists are of slots."""

    tells: Sequence[str] = ()
    asks: Sequence[str] = ()
    checks: Sequence[str] = ()
    relaxes: Sequence[str] = ()
    counts: bool = False
    recommends: bool = False
    lists: bool = False
    no_offer: bool = False
    offers_booking: bool = False
    books: bool = False
    no_booking: bool = False


Memory = Tracker
"""What the policy keeps from turn to turn. Its arrays are in compact form, and never change."""


class Decision(NamedTuple):
    memory: Memory
    choices: dict[str, Choices]
    """By the domain's name, for those with some choice."""
    courtesies: list[str]
    seen: Observation
    action: np.ndarray
    """As the policy chose it, before grounding."""
