"""What an agenda user has in mind during a dialogue."""

from typing import NamedTuple

from jaxtyping import Array, Bool, Int

from rejoinder.dialogue.ontology import DomainMask, FieldCodes, FieldMask
from rejoinder.dialogue.users import shopping
from rejoinder.dialogue.users.plan import Plan
from rejoinder.dialogue.users.styles import (
    Style,
)
from rejoinder.dialogue.world import World


class Agenda(NamedTuple):
    style: Style
    plan: Plan
    want: FieldCodes
    """The first choice, until the user falls back."""
    fickle: FieldMask
    """The constraint that they will change their mind about."""
    unsaid: FieldMask
    said: FieldMask
    disputed: FieldMask
    """The system was last heard to have these wrong."""
    heard_back: FieldMask
    reminders: FieldCodes
    unanswered: FieldMask
    early: FieldMask
    """The request that they will make too soon."""
    opened: DomainMask
    named: DomainMask
    """The system has named an entity."""
    awaits_offer: DomainMask
    awaits_booking: DomainMask
    noisy: Bool[Array, ""]
    """Knows that the line is bad, and so listens for what was missed."""
    choosy: Bool[Array, ""]
    """Has yet to turn an entity down."""
    stalls: Int[Array, ""]
    browsing: shopping.Browsing
    wants_booking: DomainMask
    has_sequel: DomainMask
    """Has yet to amend the booking, add another, or cancel it."""
    adding: DomainMask
    cancelling: DomainMask


def unfinished(world: World, agenda: Agenda) -> DomainMask:
    return (
        world.any_in_domain(agenda.unsaid | agenda.unanswered) | agenda.awaits_offer | agenda.awaits_booking
    )


def open_items(agenda: Agenda) -> Array:
    fields = (agenda.unsaid | agenda.unanswered).sum() + agenda.early.sum()
    return fields + agenda.awaits_offer.sum() + agenda.awaits_booking.sum()
