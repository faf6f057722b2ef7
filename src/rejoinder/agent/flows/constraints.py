"""How a new constraint is read, and what it does to earlier ones."""

from collections.abc import Iterable
from datetime import datetime

from msgspec.structs import replace

from rejoinder.agent.flows.words import resolved
from rejoinder.agent.sources.base import Source
from rejoinder.dialogue.acts import Inform, Verify
from rejoinder.dialogue.formats.wire import MOST_VALUES
from rejoinder.english import reasons
from rejoinder.english.values import InvalidValueError, amount_of, read_value
from rejoinder.tasks.constraints import BY_WORDS, EXCLUDING, Constraint, Operator, Order
from rejoinder.tasks.task import Field
from rejoinder.tasks.values import loose

LOWER: tuple[Operator, ...] = ("at least", "above")
UPPER: tuple[Operator, ...] = ("at most", "below")


def read_constraint(each: Field, act: Inform | Verify, source: Source, now: datetime) -> Constraint:
    """The constraint that an act means. A value that no cell equals is looked for within cells."""
    values = tuple(read_value(each, text, now) for text in act.values)
    operator = _operator_of(each, act)
    if not values or (operator == "between" and len(values) != 2):
        raise InvalidValueError(reasons.NEEDS_TWO_ENDS if values else reasons.NEEDS_A_VALUE)
    if operator in (*LOWER, *UPPER, "between"):
        values = _as_bounds(each, values)[: 2 if operator == "between" else 1]
    return resolved(each, Constraint(each.slot, operator, values, getattr(act, "confidence", 1.0)), source)


def read_order(each: Field, descending: bool) -> Order:
    if each.detail or not each.column.has_order:
        raise InvalidValueError(reasons.NO_ORDER)
    return Order(each.slot, descending)


def merged(each: Field, earlier: Iterable[Constraint], new: Constraint) -> tuple[Constraint, ...]:
    """A slot's constraints after a new one. Exclusions add up, and so do bounds that leave some room."""
    kept: list[Constraint] = []
    for old in earlier:
        if old.operator == new.operator and new.operator in EXCLUDING:
            new = replace(new, values=(*_other_values(old, new), *new.values)[-MOST_VALUES:])
        else:
            kept += _left_of(each, old, new)
    return (*kept, new)


def is_sooner(each: Field, new: Constraint, other: Field, than: Constraint) -> bool:
    """Whether one constraint's time is no later than another's."""
    one, two = amount_of(each, new.values[-1]), amount_of(other, than.values[0])
    return one is not None and two is not None and one <= two


def _operator_of(each: Field, act: Inform | Verify) -> Operator:
    compared = each.domain.schema.compare.get(each.slot, "equal")
    operator: Operator = act.operator or ("is" if compared == "equal" else compared)
    return "any of" if operator == "is" and len(act.values) > 1 else operator


def _as_bounds(each: Field, values: tuple[str, ...]) -> tuple[str, ...]:
    """From the lowest, but for times, whose range may pass midnight."""
    amounts = [amount_of(each, value) for value in values]
    if None in amounts:
        raise InvalidValueError(reasons.NO_BOUNDS)
    if each.kind == "time":
        return values
    return tuple(value for _, value in sorted(zip(amounts, values, strict=True)))


def _left_of(each: Field, old: Constraint, new: Constraint) -> list[Constraint]:
    """What still holds of an earlier constraint."""
    if _makes_idle(each, old, new):
        return []
    either_excludes = old.operator in EXCLUDING or new.operator in EXCLUDING
    if either_excludes and old.operator in ("is", "any of", "is not", *BY_WORDS):
        others = _other_values(old, new)
        return [replace(old, values=others)] if others else []
    if new.operator in EXCLUDING:
        return [old]
    return [end for end in _ends(old) if _leaves_room(each, end, new)]


def _makes_idle(each: Field, old: Constraint, new: Constraint) -> bool:
    """Once a house is wanted, "not a flat" says no more."""
    return old.operator == "is not" and new.operator in ("is", "any of") and each.kind != "list"


def _other_values(old: Constraint, new: Constraint) -> tuple[str, ...]:
    named = set(map(loose, new.values))
    return tuple(value for value in old.values if loose(value) not in named)


def _ends(new: Constraint) -> list[Constraint]:
    if new.operator != "between":
        return [new]
    low, high = new.values
    return [Constraint(new.slot, "at least", (low,)), Constraint(new.slot, "at most", (high,))]


def _leaves_room(each: Field, one: Constraint, other: Constraint) -> bool:
    low, high = (one, other) if one.operator in LOWER else (other, one)
    return low.operator in LOWER and high.operator in UPPER and not is_sooner(each, high, each, low)
