"""Which standing bookings a user means, by a reference or by any of their details."""

from collections.abc import Sequence
from datetime import date

from rejoinder.agent.booking import Booking
from rejoinder.agent.turn import Turn
from rejoinder.dialogue.acts import Identify, Inform, Open
from rejoinder.english.values import read_value
from rejoinder.tasks.task import Field
from rejoinder.tasks.values import WEEKDAYS, InvalidValueError, loose, parse_time, place_in

Description = Inform | Identify | Open


def bookings_described(
    turn: Turn, bookings: Sequence[Booking], reference: str, described: Sequence[Description]
) -> list[Booking]:
    if reference:
        return [booking for booking in bookings if has_reference(booking, reference)]
    fitting = [booking for booking in bookings if all(fits(turn, booking, part) for part in described)]
    return _preferring_domains(fitting, described)


def _preferring_domains(fitting: list[Booking], described: Sequence[Description]) -> list[Booking]:
    """A reader can only guess the domain of "the Friday one", so that merely settles a tie."""
    domains = {part.domain for part in described if isinstance(part, Inform)}
    return [booking for booking in fitting if booking.domain in domains] or fitting


def has_reference(booking: Booking, text: str) -> bool:
    return text == booking.key or loose(text) == loose(booking.reference)


def fits(turn: Turn, booking: Booking, part: Description) -> bool:
    if isinstance(part, Open):
        return part.domain == booking.domain
    if not (each := turn.task.require(booking.domain, "booking").find(part.slot)):
        return False
    held = (booking.entity | booking.details).get(each.slot, "")
    if isinstance(part, Identify):
        return _is_value(turn, each, part.value, held)
    return any(_is_value(turn, each, text, held) for text in part.values) != (part.operator == "is not")


def _is_value(turn: Turn, each: Field, text: str, held: str) -> bool:
    if each.kind == "date" and each.detail and (weekday := place_in(WEEKDAYS, text)) is not None:
        return date.fromisoformat(held).weekday() == weekday if held[:1].isdigit() else False
    try:
        value = loose(read_value(each, text, turn.now, parse_time(held)))
    except InvalidValueError:
        return False
    return value in loose(held) if each.kind in ("text", "list", "person") else value == loose(held)


def being_amended(turn: Turn, bookings: Sequence[Booking]) -> list[Booking]:
    """Of several, a bare "it" is the one that is being changed."""
    keys = {part.draft.replaces for part in turn.state.domains.values() if part.draft}
    return [booking for booking in bookings if booking.key in keys]
