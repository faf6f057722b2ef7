"""Bookings of other conversations: those of the same caller, and those whose reference the user can prove.

This runs before the handlers, which then find such a booking among the conversation's own.
"""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.booking import Booking
from rejoinder.agent.events import Events, owe
from rejoinder.agent.flows import references
from rejoinder.agent.flows.identification import has_reference
from rejoinder.agent.turn import ABOUT_BOOKINGS, Turn
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct

if TYPE_CHECKING:
    from rejoinder.agent.calendar.records import Records

MOST_RECALLED = 25
_MOST_CONTACTS = 2
"""Of a turn. One may be the old number, and the other its replacement."""
_TOO_MANY_GUESSES = agent.Remark("", "too_many_guesses")


def take_up(turn: Turn, heard: Sequence[UserAct], attempted: Collection[str]) -> Sequence[UserAct]:
    """The acts that are left for the handlers. None is, while a reference is unproved."""
    if not (records := turn.backend.records):
        return heard
    if not attempted:  # a turn that is taken again must find what it found at first
        turn.apply(_drop_ended(turn, records))
    acts = references.with_waiting(turn, list(heard))
    if not any(isinstance(act, ABOUT_BOOKINGS) for act in acts):
        return acts
    turn.apply(_adopt(turn, records.of_caller(turn.state.caller, turn.now)))
    if reference := _strange_reference(turn, acts):
        return _looked_up(turn, records, reference, acts)
    if records.are_kept and _is_at_a_loss(turn, acts):
        turn.apply([owe(agent.Standing("", ())), *references.ask(turn, acts, "")])
        return _beside_the_booking(acts)
    return acts


def others_of_caller(turn: Turn) -> list[Booking]:
    """All that this user has booked, here or before, for a read-back to mention."""
    records, own = turn.backend.records, turn.state.bookings
    earlier = records.of_caller(turn.state.caller, turn.now) if records else []
    return [*own, *(_as_ours(turn, each) for each in earlier if not turn.state.booking_with(each.key))]


def _drop_ended(turn: Turn, records: "Records") -> Events:
    for booking in records.ended(turn.state.bookings):
        yield events.BookingLapsed(booking.domain, booking.key)
        yield owe(agent.Lapsed(booking.domain, booking))


def _adopt(turn: Turn, bookings: Sequence[Booking]) -> Events:
    for booking in sorted(bookings[-MOST_RECALLED:], key=lambda each: each.starts, reverse=True):
        if not turn.state.booking_with(booking.key):
            yield events.BookingRecalled(booking.domain, _as_ours(turn, booking))


def _as_ours(turn: Turn, booking: Booking) -> Booking:
    """The other conversation's id would open it, and its caller's data is not this user's to see."""
    return replace(booking, conversation=turn.state.id, caller=turn.state.caller)


def _strange_reference(turn: Turn, acts: Sequence[UserAct]) -> str:
    """The first that none of this conversation's bookings has."""
    known = [*turn.state.bookings, *(doubt.booking for doubt in turn.state.doubts)]
    given = (act.reference for act in acts if isinstance(act, ABOUT_BOOKINGS) and act.reference)
    return next((text for text in given if not any(has_reference(each, text) for each in known)), "")


def _is_at_a_loss(turn: Turn, acts: Sequence[UserAct]) -> bool:
    """Nothing here could be what the user wants to hear, change or cancel."""
    state = turn.state
    if state.bookings or state.doubts or any(part.draft for part in state.domains.values()):
        return False
    return not any(_changes_a_search(turn, act) for act in acts if isinstance(act, user.Inform))


def _changes_a_search(turn: Turn, act: user.Inform) -> bool:
    """As "change it to Thai" does."""
    part = turn.state.domains.get(act.domain or turn.state.topic)
    return part is not None and act.slot in part.constraints


def _looked_up(turn: Turn, records: "Records", reference: str, acts: list[UserAct]) -> list[UserAct]:
    contacts = dict(list(references.contacts_in(turn, acts).items())[-_MOST_CONTACTS:])
    found = records.look_up(reference, set(contacts.values()), turn.state.id, turn.state.caller, turn.now)
    if isinstance(found, bool):
        turn.apply(references.ask(turn, acts, reference) if found else [owe(_TOO_MANY_GUESSES)])
        return _beside_the_booking(acts)
    booking, proof = found
    turn.apply(_adopt(turn, [booking]))
    amends = any(isinstance(act, user.Amend) for act in acts)
    spent = [act for act, contact in contacts.items() if contact == proof or not amends]
    return [act for act in acts if act not in spent]


def _beside_the_booking(acts: Sequence[UserAct]) -> list[UserAct]:
    return [act for act in acts if isinstance(act, user.Greet | user.Pause | user.Handoff)]
