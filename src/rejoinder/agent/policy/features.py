"""What the policy is told of a live turn, and what it chooses."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rejoinder.agent.sources.base import Row
from rejoinder.dialogue.tracking.tracker import Tracker
from rejoinder.learn.observation import Observation
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.task import Domain


class DomainFeatures(NamedTuple):
    """A domain that the user has just spoken of, once the handlers have taken their turn in."""

    domain: Domain
    constraints: Mapping[str, tuple[Constraint, ...]]
    """By slot. None at all means that any value will do."""
    details: Mapping[str, str]
    """By booking slot. An empty one means that any value will do."""
    informed: Collection[str]
    """The slots, searched or of the booking, that this turn gave a value."""
    requested: Collection[str]
    """The slots that the user asked about, and that the policy is to answer."""
    matches: int
    focus: Row | None
    named: bool
    """The user knows which row is in focus."""
    blocking: Collection[str]
    """Where nothing matches, the slots without any one of whose constraints something would."""
    told: Collection[str]
    """The slots of the row in focus that the user knows of without the policy's telling."""
    booked: bool | None
    """Whether a booking stands for the row in focus. None where the policy does the booking."""
    wants_offer: bool
    wants_booking: bool
    declined: bool
    answered: bool
    """A handler has answered, so the policy only tells what was requested."""


class TurnFeatures(NamedTuple):
    domains: Sequence[DomainFeatures]
    closes: bool
    affirms: bool
    negates: bool
    in_words: bool
    """A fact is then of a named row, so it is not told again of the next one."""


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
