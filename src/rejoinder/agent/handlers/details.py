"""Values for the slots of a booking."""

from datetime import date
from itertools import product

from rejoinder.agent import events
from rejoinder.agent.events import Events
from rejoinder.agent.flows.opening import is_inquiry
from rejoinder.agent.turn import DomainTurn
from rejoinder.dialogue import acts as user
from rejoinder.english import reasons
from rejoinder.english.clock import PARTS_OF_THE_DAY
from rejoinder.english.dates import bare_weekday, counted_from, nearest_to
from rejoinder.english.ranges import read_end
from rejoinder.english.slots import counts_nights, counts_periods, span_of
from rejoinder.english.values import amount_of, read_value
from rejoinder.tasks.constraints import Constraint, Operator
from rejoinder.tasks.task import Field
from rejoinder.tasks.values import (
    WEEKDAYS,
    InvalidValueError,
    amount_text,
    loose,
    number_text,
    parse_time,
    place_in,
    words_of,
)

_CLOCK_UNITS = "hour", "minute"


def inform(part: DomainTurn, each: Field, act: user.Inform) -> Events:
    """Of a bound or a choice, the first value is proposed. A range of days is a stay."""
    if not act.values:
        raise InvalidValueError(reasons.NEEDS_A_VALUE)
    if act.operator == "between" and act.values in PARTS_OF_THE_DAY.values():  # "this evening" is no 17:00
        raise InvalidValueError(reasons.NEEDS_ONE_TIME)
    if act.operator == "is not":
        yield from _rule_out(part, each, [_read(part, each, text) for text in act.values])
        return
    text, value = act.values[0], _own_row(part, each, _read(part, each, act.values[0]))
    yield _detail(part, each, value, _is_guess(each, act, value), _means_today(each, text))
    if act.operator == "between" and _end_of(part, each):
        yield from until(part, user.Until(part.name, each.slot, act.values[-1]))


def _is_guess(each: Field, act: user.Inform, value: str) -> bool:
    moved_to_evening = each.kind == "time" and parse_time(act.values[0]) != parse_time(value)
    return moved_to_evening or act.operator not in (None, "is") or len(act.values) > 1


def until(part: DomainTurn, act: user.Until) -> Events:
    each = part.domain.fields[act.slot]
    end, start = _end_of(part, each), _held(part, each.slot)
    if not (end and start):
        raise InvalidValueError(reasons.NO_START if end else reasons.NO_END)
    if end.kind != "number":
        yield _detail(part, end, _read(part, end, act.value))
        return
    length = _length(each, end, start, read_end(each, act.value, start, part.turn.now))
    if length <= 0:
        raise InvalidValueError(reasons.ENDS_TOO_SOON)
    yield _detail(part, end, read_value(end, number_text(length), part.turn.now))


def adjust(part: DomainTurn, act: user.Adjust) -> Events:
    each = part.domain.fields[act.slot]
    if not each.detail:
        raise InvalidValueError(reasons.SAY_THE_VALUE)
    amount = amount_of(each, part.details.get(each.slot, ""))
    if amount is None or each.kind not in ("number", "time", "date", "weekday"):
        yield events.DetailRefused(part.name, each.slot)
        return
    if each.kind == "weekday":
        text = WEEKDAYS[int(amount + act.by) % 7]
    elif each.kind == "date" and not 0 < amount + act.by <= date.max.toordinal():
        raise InvalidValueError(reasons.SAY_THE_VALUE)
    else:
        text = amount_text(each.kind, amount + act.by)
    yield events.DetailGiven(part.name, each.slot, read_value(each, text, part.turn.now))


def _detail(
    part: DomainTurn, each: Field, value: str, guessed: bool = False, means_today: bool | None = None
) -> events.DetailMentioned:
    if is_inquiry(part) and _is_settled(part, each):
        return events.DetailMentioned(part.name, each.slot, value)
    return events.DetailGiven(part.name, each.slot, value, guessed, means_today)


def _is_settled(part: DomainTurn, each: Field) -> bool:
    """Within a question, a detail only fills a gap of a booking that is yet to be made."""
    if part.diary and part.has(user.Availability):  # its answer is the next thing to be read back
        return False
    if part.state.draft:
        return each.slot in part.details and not _tries_another_time(part)
    return bool(part.standing) and not part.has(user.Availability)


def _tries_another_time(part: DomainTurn) -> bool:
    """Where only booking can tell what is free, "is there anything at 11?" has 11 read back."""
    cannot_tell = not part.turn.backend.hooks.available
    return part.turn.in_words and part.has(user.Availability) and (cannot_tell or part.has(user.Negate))


def _read(part: DomainTurn, each: Field, text: str) -> str:
    span = span_of(part.domain)
    if (
        span
        and each.slot == span[1]
        and each.kind == part.domain.fields[span[0]].kind
        and (start := _held(part, span[0]))
    ):
        return read_end(each, text, start, part.turn.now)
    held = part.details.get(each.slot, "")
    if each.kind == "date" and _is_on_weekday(each, held, text):
        return held
    if each.kind == "date" and (latest := _held(part, each.slot)):
        day = date.fromisoformat(latest)
        text = counted_from(day, text)
        if part.amended or bare_weekday(text) is None:
            text = nearest_to(day, text, part.turn.now.date())
    is_open_hour = each.kind == "time" and text[2:3] != ":"
    return read_value(each, text, part.turn.now, _time_given(part) if is_open_hour else None)


def _is_on_weekday(each: Field, held: str, text: str) -> bool:
    """ "Thursday is fine" means the Thursday that is held, in whichever week."""
    ordinal = amount_of(each, held) if held else None
    return ordinal is not None and date.fromordinal(int(ordinal)).weekday() == bare_weekday(text)


def _own_row(part: DomainTurn, each: Field, value: str) -> str:
    """A slot that takes only private rows, such as the order to return, must name one of the caller's."""
    others = [part.turn.about(name) for name in part.domain.schema.takes.get(each.slot, [])]
    if not (others and all(other.domain.schema.owner for other in others)):
        return value
    operators: tuple[Operator, ...] = ("is", "contains")
    for other, operator in product(others, operators):
        found = other.source.search([Constraint(other.label, operator, (value,))])
        if found.count == 1 or (found.count and operator == "is"):
            return other.name_of(found.rows[0])
    raise InvalidValueError(reasons.NOT_YOURS)


def _held(part: DomainTurn, slot: str) -> str:
    """A slot's value in this turn, in the draft, or else in the latest booking."""
    latest = part.standing[-1].details if part.standing else {}
    return (latest | part.details | part.mentioned).get(slot, "")


def _rule_out(part: DomainTurn, each: Field, values: list[str]) -> Events:
    held = _held(part, each.slot)
    is_corrected = any(act.slot == each.slot and act.operator != "is not" for act in part.all(user.Inform))
    if not is_corrected and (not held or loose(held) in map(loose, values)):
        yield events.DetailRefused(part.name, each.slot)


def _end_of(part: DomainTurn, each: Field) -> Field | None:
    """The slot that says when a stay ends, or how long it lasts."""
    if span := span_of(part.domain):
        return part.domain.fields[span[1]] if span[0] == each.slot else None
    if each.detail and each.kind == "time":
        lengths = (
            other for other in part.domain.details if any(counts_periods(other, u) for u in _CLOCK_UNITS)
        )
        return next(lengths, None)
    is_day = each.detail and each.kind in ("date", "weekday")
    return next((other for other in part.domain.details if is_day and counts_nights(other)), None)


def _length(each: Field, counted: Field, start: str, end: str) -> float:
    """In what `counted` counts: days, hours or minutes."""
    if each.kind == "time":
        minutes = (parse_time(end) or 0) - (parse_time(start) or 0)
        return minutes / 60 if counts_periods(counted, "hour") else minutes
    if each.kind == "date":
        return (date.fromisoformat(end) - date.fromisoformat(start)).days
    return ((place_in(WEEKDAYS, end) or 0) - (place_in(WEEKDAYS, start) or 0)) % 7 or 7


def _means_today(each: Field, text: str) -> bool | None:
    if each.kind != "weekday":
        return None
    return all(place_in(WEEKDAYS, word) is None for word in words_of(text))


def _time_given(part: DomainTurn) -> int | None:
    """The latest time of this domain or of a place that it goes to. It settles am or pm."""
    state, related = part.turn.state, {part.name}.union(*part.domain.schema.takes.values())
    given = [(booking.domain, booking.details) for booking in state.bookings]
    given += [(name, other.details) for name, other in state.domains.items()]
    for name, details in reversed(given):
        fields = part.turn.task.require(name, "time").fields
        times = [text for slot, text in details.items() if text and fields[slot].kind == "time"]
        if times and name in related:
            return parse_time(times[0])
    return None
