"""Numbered lists of rows, the rows that come closest to a failed search, and a slot's values."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.events import MOST_REMEMBERED, Events, owe
from rejoinder.agent.flows.cautions import cautions
from rejoinder.agent.flows.rows import PAGE, move_to, offer, ordered_slots
from rejoinder.agent.flows.search import is_amount, leave_name, matches_without, sort_order
from rejoinder.agent.replies import Shown
from rejoinder.agent.sources.base import Row
from rejoinder.agent.turn import DomainTurn
from rejoinder.dialogue import acts as user
from rejoinder.english.slots import is_journey_end, is_place, is_price
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.task import Field

MOST_VALUES = 30
"""Of a slot, that are told to whoever asks for them."""
_FEW_VALUES = 12
"""That are told unasked."""
_COLUMNS, _NEAREST, _SLOTS_IN_PAIRS = 3, 3, 8
_LONGEST_CELL = 40
"""Characters. A longer one would swamp a list."""
_COPIES = 4
"""So many times the rows to be listed are read, to leave out those that are the same in every cell."""


def show(part: DomainTurn, more: bool = False, limit: int = PAGE, columns: Sequence[str] = ()) -> Events:
    """`columns` are shown even where they tell no rows apart."""
    yield from leave_name(part)
    state = part.state
    shown = state.listed if more else ()
    rows, count = _distinct_matches(part, min(len(shown) + limit, MOST_REMEMBERED))
    rows = rows[len(shown) :]
    if not rows or (count == 1 and not more):
        yield from move_to(part, rows[0] if rows else None, state.order)
        return
    yield owe(agent.Listing(part.name, _lines(part, rows, columns), len(shown) + 1, count))
    yield events.Listed(part.name, (*shown, *(row.key for row in rows)))
    yield events.Refocused(part.name, rows[0])


def show_best_description(part: DomainTurn, new: Sequence[Constraint]) -> Events:
    """The row that fits some words best, with its description, so that the user can judge."""
    sought = [each.slot for each in new if each.operator == "contains"]
    slots = [slot for slot in sought if part.domain.fields[slot].column.is_prose]
    if slots and not part.is_answered and (rows := part.first_match(sort_order(part)).rows):
        yield owe(agent.Count(part.name, part.state.count, part.state.query))
        yield from offer(part, rows[0], dict.fromkeys(slots))


def show_nearest(part: DomainTurn) -> Events:
    """List the rows that miss the fewest constraints, taking each way to miss in turn."""
    slots = _may_be_missed(part)
    minor = [slot for slot in slots if not (is_essential(part, slot) or _is_by_words(part, slot))]
    for size, among in ((1, minor), (2, minor[:_SLOTS_IN_PAIRS]), (1, slots), (2, slots[:_SLOTS_IN_PAIRS])):
        if rows := _nearest(part, among, size):
            yield events.Listed(part.name, tuple(row.key for row in rows))
            yield owe(agent.Listing(part.name, tuple(_near_miss(part, row) for row in rows), 1, 0))
            return


def show_values(part: DomainTurn, each: Field) -> Events:
    values = each.listed if each.detail else part.source.values(each.slot, _FEW_VALUES + 1)
    if values:
        yield owe(agent.Values(part.name, each.slot, tuple(values[:_FEW_VALUES]), len(values) > _FEW_VALUES))
    else:
        yield owe(agent.Ask(part.name, each.slot))


def is_essential(part: DomainTurn, slot: str) -> bool:
    """A row in another city, or a journey to somewhere else, is no near miss."""
    return slot in part.domain.schema.required or is_place(part.domain.fields[slot])


def is_category(part: DomainTurn, slot: str) -> bool:
    each = part.domain.fields[slot]
    return slot != part.label and each.kind in ("text", "list") and not each.column.is_prose


def _lines(part: DomainTurn, rows: Sequence[Row], columns: Sequence[str]) -> tuple[Shown, ...]:
    warned = [caution.slot for row in rows for caution in cautions(part, row)]
    slots = [slot for slot in (*_telling_apart(part, rows), *columns, *warned) if slot != part.label]
    return tuple(Shown(part.name_of(row), {slot: row.cells[slot] for slot in slots}) for row in rows)


def _distinct_matches(part: DomainTurn, limit: int) -> tuple[list[Row], int]:
    """The first so many, and how many there are in all."""
    count, found = part.source.search(part.state.query, sort_order(part), limit * _COPIES)
    first_of_kind: dict[tuple[str, ...], Row] = {}
    for row in found:
        first_of_kind.setdefault(tuple(row.cells.values()), row)
    rows = list(first_of_kind.values())
    return rows[:limit], len(rows) if len(found) == count else count


def _nearest(part: DomainTurn, slots: Sequence[str], size: int) -> list[Row]:
    misses = [missed for missed in combinations(slots, size) if _leaves_a_likeness(part, missed)]
    ways = [
        matches_without(part, missed, _NEAREST) for missed in sorted(misses, key=partial(_kinds_in, part))
    ]
    taken = {rows[place].key: rows[place] for place in range(_NEAREST) for rows in ways if rows[place:]}
    return list(taken.values())[:_NEAREST]


def _kinds_in(part: DomainTurn, slots: Sequence[str]) -> int:
    """A dearer row of the right kind is nearer than one of another kind."""
    return sum(is_category(part, slot) for slot in slots)


def _may_be_missed(part: DomainTurn) -> list[str]:
    """The constrained slots, but for the ends of a journey."""
    constrained = [slot for slot, held in part.state.constraints.items() if held]
    return [slot for slot in constrained if not is_journey_end(part.domain.fields[slot])]


def _is_by_words(part: DomainTurn, slot: str) -> bool:
    return part.domain.fields[slot].column.is_prose


def _leaves_a_likeness(part: DomainTurn, missed: Sequence[str]) -> bool:
    """A row that meets no constraint, and is near none, is no closer than any other."""
    is_near = any(each.slot not in missed or is_amount(part, each) for each in part.state.query)
    return is_near or part.has(user.Nearest)


def _near_miss(part: DomainTurn, row: Row) -> Shown:
    misses = part.misses(row, part.state.query)
    slots = [
        *(each.slot for each in misses),
        *(each.slot for each in cautions(part, row)),
        *ordered_slots(part.state.order),
    ]
    cells = {slot: row.cells[slot] for slot in slots if slot != part.label}
    return Shown(part.name_of(row), cells, misses)


def _telling_apart(part: DomainTurn, rows: Sequence[Row]) -> list[str]:
    """A few columns, and as many more as it takes for no two lines to be the same."""
    candidates = _columns_to_show(part, rows)
    wished = [slot for slot in candidates if _is_ordered_by(part, slot) or part.state.constraints.get(slot)]
    others = [slot for slot in candidates if slot not in wished and _adds_to_the_names(part, rows, slot)]
    slots = [*wished, *others[: max(_COLUMNS - len(wished), 1)]] or candidates[:1]
    for slot in candidates:
        if _distinct_lines(part, rows, [*slots, slot]) > _distinct_lines(part, rows, slots):
            slots.append(slot)
    return slots


def _adds_to_the_names(part: DomainTurn, rows: Sequence[Row], slot: str) -> bool:
    """The level of Beginner Pottery goes without saying."""
    is_in_names = all(row.cells[slot] in part.name_of(row) for row in rows)
    return part.domain.fields[slot].searched and not is_in_names


def _columns_to_show(part: DomainTurn, rows: Sequence[Row]) -> list[str]:
    """The sort order's column, then the short ones that differ: constrained ones and prices first."""
    schema = part.domain.schema
    ordered = [slot for slot in schema.columns if _is_ordered_by(part, slot)]
    constrained = [each.slot for each in part.state.query]
    prices = [slot for slot in schema.columns if is_price(part.domain.fields[slot])]
    differing = [slot for slot in (*constrained, *prices, *schema.columns) if _is_worth_showing(rows, slot)]
    return [slot for slot in dict.fromkeys([*ordered, *differing]) if slot != part.label]


def _is_ordered_by(part: DomainTurn, slot: str) -> bool:
    return slot in ordered_slots(part.state.order)


def _is_worth_showing(rows: Sequence[Row], slot: str) -> bool:
    cells = {row.cells[slot] for row in rows}
    return len(cells) > 1 and max(map(len, cells)) <= _LONGEST_CELL


def _distinct_lines(part: DomainTurn, rows: Sequence[Row], slots: Sequence[str]) -> int:
    return len({tuple(row.cells[slot] for slot in (part.label, *slots)) for row in rows})
