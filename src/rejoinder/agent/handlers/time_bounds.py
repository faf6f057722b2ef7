"""A day or a time that is only narrowed down: "after four", "next week", "Friday afternoon"."""

from rejoinder.agent import events
from rejoinder.agent.events import Events
from rejoinder.agent.turn import DomainTurn
from rejoinder.dialogue import acts as user
from rejoinder.english.periods import part_of_the_day, run_of_days
from rejoinder.english.values import read_value
from rejoinder.tasks.calendar.schema import Timing
from rejoinder.tasks.constraints import Constraint, Operator
from rejoinder.tasks.task import Field
from rejoinder.tasks.values import InvalidValueError

Stretch = tuple[str, str]
"""The first and the last value that some words stand for. Most stand for one."""


def bound(part: DomainTurn, timing: Timing) -> Events:
    """A slot that is also given outright is left to its usual handler, as is a value that cannot be read."""
    yield from _part_of_the_day_in_a_date(part, timing)
    for slot in timing.start_slots:
        informs = _informs_of(part, slot)
        bounds = [each for act in informs if (each := _as_bound(part, part.domain.fields[slot], act))]
        if informs and len(bounds) == len(informs):
            yield events.Used("", tuple(informs))
            yield events.Bounded(part.name, slot, "", bounds=tuple(bounds))


def _informs_of(part: DomainTurn, slot: str) -> list[user.Inform]:
    return [act for act in part.all(user.Inform) if act.slot == slot]


def _part_of_the_day_in_a_date(part: DomainTurn, timing: Timing) -> Events:
    days = [text for act in _informs_of(part, timing.day) for text in act.values]
    ends = part_of_the_day(days[-1], beside_a_date=True) if days else None
    if ends and timing.time and not _informs_of(part, timing.time):
        yield events.Bounded(part.name, timing.time, "", bounds=(Constraint(timing.time, "between", ends),))


def _as_bound(part: DomainTurn, each: Field, act: user.Inform) -> Constraint | None:
    if _starts_a_span(part, act) or not act.values:
        return None
    try:
        stretches = [_stretch(part, each, text) for text in act.values]
    except InvalidValueError:
        return None
    return _constraint(each.slot, act.operator or "is", stretches)


def _starts_a_span(part: DomainTurn, act: user.Inform) -> bool:
    """As in "between Friday and Sunday", and "from two until four"."""
    span = part.domain.schema.span
    if not span or span[0] != act.slot:
        return False
    has_an_end = part.has(user.Until) or bool(_informs_of(part, span[1]))
    return act.operator == "between" or (act.operator == "at least" and has_an_end)


def _constraint(slot: str, operator: Operator, stretches: list[Stretch]) -> Constraint | None:
    """None for a single value, and for a stretch that is ruled out."""
    firsts, lasts = zip(*stretches, strict=True)
    are_values = firsts == lasts
    match operator:
        case "at least" | "below":
            return Constraint(slot, operator, firsts[:1])
        case "at most" | "above":
            return Constraint(slot, operator, lasts[-1:])
        case "is not":
            return Constraint(slot, operator, firsts) if are_values else None
    if operator == "between" or not are_values:
        return Constraint(slot, "between", (firsts[0], lasts[-1]))
    return Constraint(slot, "any of", firsts) if len(firsts) > 1 else None


def _stretch(part: DomainTurn, each: Field, text: str) -> Stretch:
    if each.kind == "time" and (ends := part_of_the_day(text)):
        return ends
    if each.kind == "date" and (days := run_of_days(text, part.turn.now.date())):
        return days[0].isoformat(), days[1].isoformat()
    value = read_value(each, text, part.turn.now)
    return value, value
