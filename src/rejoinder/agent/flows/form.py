"""The form of a booking: which of its slots are still open, and whether its values go together."""

from collections.abc import Iterator, Mapping
from datetime import UTC, date, datetime, time, timedelta

from rejoinder.agent import replies as agent
from rejoinder.agent.booking import Booking
from rejoinder.agent.turn import DomainTurn
from rejoinder.english import reasons
from rejoinder.english.slots import day_and_time, is_timetable, span_of
from rejoinder.english.values import amount_of, proposal
from rejoinder.tasks.calendar.holds import datetime_of, moment_of
from rejoinder.tasks.calendar.schema import LONGEST_STAY
from rejoinder.tasks.task import Domain, Field
from rejoinder.tasks.values import DAY, WEEKDAYS, parse_time, place_in

_SMALL_HOURS = 4
"""Until this hour, "tonight" has run into tomorrow."""
_GRACE = timedelta(minutes=10)
"""So that "now" is still now when the user says yes."""


def missing_slots(domain: Domain, details: Mapping[str, str]) -> list[str]:
    """Of two times that follow each other, one is enough."""
    given = set(details)
    given.update(*(pair for pair in domain.schema.after.items() if given.intersection(pair)))
    return [each.slot for each in domain.details if each.slot not in given]


def filled(part: DomainTurn) -> dict[str, str]:
    """The details with a proposal for each that the user does not mind. Empty where there is none."""
    details, either = part.details, {slot for pair in part.domain.schema.after.items() for slot in pair}
    for slot in proposed_slots(part):
        is_spare = slot in part.calendar_slots or (slot in either and any(map(details.get, either)))
        details[slot] = "" if is_spare else proposal(part.domain.fields[slot], part.turn.now) or ""
    refused = part.refused
    return {slot: value for slot, value in details.items() if slot not in refused}


def proposed_slots(part: DomainTurn) -> tuple[str, ...]:
    return tuple(slot for slot, value in part.state.details.items() if not value)


def faults(part: DomainTurn, details: Mapping[str, str]) -> Iterator[agent.Invalid]:
    """Values that are each in order, and impossible together."""
    if _ends_too_soon(part.domain, details) and (span := span_of(part.domain)):
        yield agent.Invalid(part.name, span[1], details[span[1]], reasons.ENDS_TOO_SOON)
    if not (moment := _moment(part, details)):
        return
    slot, start = moment
    if start.tzinfo and start.astimezone(UTC).astimezone(start.tzinfo).time() != start.time():
        yield agent.Invalid(part.name, slot, details[slot], reasons.SKIPPED_HOUR)
    elif start < part.turn.now - _GRACE:
        yield agent.Invalid(part.name, slot, details[slot], reasons.HAS_PASSED)


def booking_day(domain: Domain) -> Field | None:
    return _first_of(domain, "date", "weekday")


def after_midnight(part: DomainTurn) -> dict[str, str]:
    """The next day, if "tonight at midnight" would otherwise be this morning's."""
    now, day = part.turn.now, booking_day(part.domain)
    if not (day and (moment := _moment(part, part.details))):
        return {}
    start = moment[1]
    if start >= now - _GRACE or start.date() != now.date() or start.hour >= _SMALL_HOURS:
        return {}
    tomorrow = now.date() + timedelta(1)
    value = tomorrow.isoformat() if day.kind == "date" else WEEKDAYS[tomorrow.weekday()]
    on_offer = day.column.spelling(value) if day.listed else value
    return {day.slot: on_offer} if on_offer else {}


def period(part: DomainTurn, booking: Booking, replaces: Booking | None) -> tuple[str, str]:
    """A booking's `starts` and `ends`."""
    details, domain = booking.details, part.domain
    if part.diary and (hold := part.diary.hold(booking.row_key, booking.entity, details)):
        has_time = not part.diary.timing.is_stay
        return _written(datetime_of(hold.starts), has_time), _written(datetime_of(hold.ends), has_time)
    if not (day := _date(part, details) or _coming_weekday(part, details, replaces)):
        return _timetabled(part, booking, replaces)
    clock, span = _first_of(domain, "time"), domain.schema.span
    minutes = parse_time(details.get(clock.slot, "")) if clock else None
    start = datetime.combine(day, time()) + timedelta(minutes=minutes or 0)
    end = _end(domain.fields[span[1]], details[span[1]], start) if span and details.get(span[1]) else None
    return _written(start, minutes is not None), _written(end, minutes is not None) if end else ""


def _timetabled(part: DomainTurn, booking: Booking, replaces: Booking | None) -> tuple[str, str]:
    """When a row with a day and a time of its own next takes place. An amendment keeps its date."""
    domain, now = part.domain, part.turn.now.replace(tzinfo=None)
    slots = day_and_time(domain) if is_timetable(domain) and not booking_day(domain) else []
    if not slots or (minutes := parse_time(booking.entity[slots[1]])) is None:
        return "", ""
    each, cell, clock = domain.fields[slots[0]], booking.entity[slots[0]], timedelta(minutes=minutes)
    if (weekday := place_in(WEEKDAYS, cell)) is not None:
        start = datetime.combine(now.date() + timedelta((weekday - now.weekday()) % 7), time()) + clock
        if replaces and replaces.starts and replaces.entity.get(each.slot) == cell:
            start = datetime.fromisoformat(replaces.starts[:10]) + clock
        elif now - _GRACE <= start and start.date() == now.date():
            return "", ""  # "Monday", said on a Monday, may be today or in a week
        start += timedelta(7 if start < now - _GRACE else 0)
    elif each.kind == "date" and (ordinal := amount_of(each, cell)):
        start = datetime.fromordinal(int(ordinal)) + clock
    else:
        return "", ""
    return _written(start, has_time=True), ""


def _written(moment: datetime, has_time: bool) -> str:
    return moment.isoformat(timespec="minutes") if has_time else moment.date().isoformat()


def _coming_weekday(part: DomainTurn, details: Mapping[str, str], replaces: Booking | None) -> date | None:
    """An amendment that keeps its weekday keeps its date."""
    each, today = _first_of(part.domain, "weekday"), part.turn.now.date()
    if not each or (weekday := place_in(WEEKDAYS, details.get(each.slot, ""))) is None:
        return None
    if replaces and replaces.starts and replaces.details.get(each.slot) == details[each.slot]:
        return datetime.fromisoformat(replaces.starts).date()
    return today + timedelta((weekday - today.weekday() - 1) % 7 + 1)


def _end(each: Field, value: str, start: datetime) -> datetime | None:
    amount = amount_of(each, value) or 0
    if each.kind == "time":
        return start + timedelta(minutes=(amount - moment_of(start)) % DAY)
    days = amount - start.toordinal() if each.kind == "date" else amount
    return start + timedelta(int(days)) if 0 < days <= LONGEST_STAY else None


def _moment(part: DomainTurn, details: Mapping[str, str]) -> tuple[str, datetime] | None:
    """The slot of the booking's time, and when that is, if its date is known too."""
    clock, day = _first_of(part.domain, "time"), _date(part, details)
    if not (clock and day) or (minutes := parse_time(details.get(clock.slot, ""))) is None:
        return None
    return clock.slot, datetime.combine(day, time(), part.turn.now.tzinfo) + timedelta(minutes=minutes)


def _date(part: DomainTurn, details: Mapping[str, str]) -> date | None:
    """A weekday alone may be next week's, so it is never in the past."""
    each, today = booking_day(part.domain), part.turn.now.date()
    if not (each and details.get(each.slot)):
        return None
    if each.kind == "weekday":
        is_today = part.state.means_today and place_in(WEEKDAYS, details[each.slot]) == today.weekday()
        return today if is_today else None
    ordinal = amount_of(each, details[each.slot])
    return date.fromordinal(int(ordinal)) if ordinal else None


def _first_of(domain: Domain, *kinds: str) -> Field | None:
    """A date that may lie in the past, such as a birth's or a loss's, is not the booking's own."""
    start = domain.schema.span[0] if domain.schema.span else ""
    fields = [each for each in domain.details if each.kind in kinds and each.range[0] >= 0]
    return min(fields, key=lambda each: each.slot != start, default=None)


def _ends_too_soon(domain: Domain, details: Mapping[str, str]) -> bool:
    span = span_of(domain)
    if not span or not all(slot in details for slot in span) or domain.fields[span[1]].kind != "date":
        return False
    return details[span[1]] < details[span[0]]
