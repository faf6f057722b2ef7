"""The search flow: constraints come in, and the count and the row in focus follow from them."""

from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.events import Events, owe
from rejoinder.agent.flows.constraints import LOWER, UPPER, is_sooner, merged
from rejoinder.agent.sources.base import Row
from rejoinder.agent.turn import DomainTurn
from rejoinder.dialogue import acts as user
from rejoinder.english.slots import party_and_room
from rejoinder.tasks.constraints import Constraint, Order
from rejoinder.tasks.task import Field

_MOST_ITEMS = 10
"""That are wanted of one list cell."""


def constrain(part: DomainTurn, each: Field, new: Constraint | None) -> Events:
    """Take in a constraint, or with None that any value will do."""
    earlier = part.state.constraints.get(each.slot, ())
    held = _together(part, each, earlier, new) if new else ()
    # It is not plain that the new one takes the place of another from the same breath, or in a list cell.
    is_unclear = (new and _holds_several(each)) or each.slot in part.informed
    if is_unclear and (lost := _lost(earlier, held)):
        yield owe(agent.Withdrawn(part.name, lost))
    yield events.Constrained(part.name, each.slot, held)
    if _terms(held) != _terms(earlier):
        yield events.Moved(part.name)


def withdraw(part: DomainTurn, slots: Collection[str]) -> Events:
    """The one way for a constraint to go that the user has not taken back. It is always said."""
    if dropped := tuple(each for each in part.state.query if each.slot in slots):
        yield owe(agent.Withdrawn(part.name, dropped))
    yield events.Unconstrained(part.name, tuple(slots))


def give_up(part: DomainTurn, slots: Collection[str]) -> Events:
    """Withdraw what the user would still prefer."""
    wanted = tuple(each for each in part.state.query if each.slot in slots and each.slot != part.label)
    yield events.GivenUp(part.name, wanted)
    yield from withdraw(part, slots)


def refresh(part: DomainTurn) -> Events:
    """Count the matches and settle the focus, which stays while it fits."""
    is_choosing = part.has(user.Select) and part.state.listed
    # An unknown name is said once.
    if part.has_name and not (part.state.focus or part.informed or is_choosing):
        yield events.Moved(part.name)
    if part.moved:
        yield from _reconcile_times(part)
        yield from _reconcile_name(part)
        yield events.Searched(part.name)
    yield from _recount(part)
    if room := _room_needed(part):
        yield from constrain(part, part.domain.fields[room.slot], room)
        yield events.Searched(part.name)
        yield from _recount(part)


def sort_order(part: DomainTurn) -> Order | None:
    """Someone who must arrive by a time wants the last such row of a timetable, not the first."""
    if part.state.order:
        return part.state.order
    times = [each for each in part.state.query if part.domain.fields[each.slot].kind == "time"]
    if times and all(each.operator in UPPER for each in times):
        return Order(times[-1].slot, descending=True)
    return None


def leave_name(part: DomainTurn) -> Events:
    """To look at others is to give up the name that picked out one."""
    if part.state.count == 1 and part.has_name and part.label not in part.informed:
        yield from withdraw(part, [part.label])
        yield events.Counted(part.name, part.count(part.state.query))


def unmet_slots(part: DomainTurn) -> list[str]:
    """Those whose constraints no row meets, whatever the others."""
    return [slot for slot, held in part.state.constraints.items() if not part.count(held)]


def blocking_slots(part: DomainTurn) -> list[str]:
    """Those whose constraints alone stand in the way of a match."""
    return [slot for slot, held in part.state.constraints.items() if held and matches_without(part, [slot])]


def matches_without(part: DomainTurn, slots: Sequence[str], limit: int = 1) -> list[Row]:
    """Matches of the other constraints, those closest to a missed bound first."""
    query = part.state.query
    bounds = [each for each in query if each.slot in slots and each.operator in (*LOWER, *UPPER)]
    order = Order(bounds[0].slot, bounds[0].operator in LOWER) if bounds else part.state.order
    return part.source.search([each for each in query if each.slot not in slots], order, limit).rows


def _together(
    part: DomainTurn, each: Field, earlier: tuple[Constraint, ...], new: Constraint
) -> tuple[Constraint, ...]:
    """A list or a description can hold several wanted things. A later one is added if a cell has all."""
    if _holds_several(each):
        others = tuple(old for old in earlier[-_MOST_ITEMS:] if old.values != new.values)
        if not others or each.slot in part.informed or part.count([*others, new]):
            return (*others, new)
    return merged(each, earlier, new)


def _holds_several(each: Field) -> bool:
    return each.kind == "list" or each.column.is_prose


def _lost(earlier: Sequence[Constraint], held: Sequence[Constraint]) -> tuple[Constraint, ...]:
    kept = {(each.operator, value) for each in held for value in each.values}
    return tuple(old for old in earlier if any((old.operator, value) not in kept for value in old.values))


def _terms(constraints: Iterable[Constraint]) -> list[tuple[str, tuple[str, ...]]]:
    return [(each.operator, each.values) for each in constraints]


def _recount(part: DomainTurn) -> Events:
    count, rows = part.first_match(sort_order(part))
    yield events.Counted(part.name, count)
    yield from _refocus(part, rows[0] if rows else None)


def _room_needed(part: DomainTurn) -> Constraint | None:
    """A party of six wants a row that sleeps six, unless they have said that any size will do."""
    row, slots = part.state.focus, party_and_room(part.domain) if _sizes_by_party(part) else None
    if not (row and slots and (size := part.details.get(slots[0].slot))):
        return None
    room, held = Constraint(slots[1].slot, "at least", (size,)), part.state.constraints.get(slots[1].slot)
    is_settled = held is not None and (not held or room in held)
    return None if is_settled or not row.cells[room.slot] or not part.misses(row, [room]) else room


def _sizes_by_party(part: DomainTurn) -> bool:
    """A calendar with `fits` refuses a large party by itself, and simulated users know no such rule."""
    calendar = part.domain.schema.calendar
    return part.turn.state.reads_back and not (calendar and calendar.fits)


def _refocus(part: DomainTurn, first: Row | None) -> Events:
    state, before = part.state, part.state.focus
    if before and state.named:
        is_first = first is not None and first.key == before.key
        if kept := first if is_first else part.source.get(before.key, () if state.pinned else state.query):
            yield events.Refreshed(part.name, kept)
            return
        if not part.moved:
            yield owe(agent.UnknownName(part.name, part.name_of(before), gone=True))
            yield events.Blocked(part.name)
    yield events.Refocused(part.name, first, state.count == 1 and part.has_name, forgets_offers=part.moved)


def _reconcile_times(part: DomainTurn) -> Events:
    """Of an arrival before its departure, the one that was given earlier goes."""
    constraints, fields = part.state.constraints, part.domain.fields
    for later, earlier in part.domain.schema.after.items():
        ends, starts = constraints.get(later), constraints.get(earlier)
        if ends and starts and is_sooner(fields[later], ends[-1], fields[earlier], starts[-1]):
            yield from withdraw(part, [slot for slot in (later, earlier) if slot not in part.informed])


def _reconcile_name(part: DomainTurn) -> Events:
    """Where a name and a search rule each other out, the one that was given earlier goes."""
    if not part.has_name or part.first_match(sort_order(part)).count:
        return
    if part.label not in part.informed:
        yield from _drop_name(part)
    elif rows := matches_without(
        part, [slot for slot in part.state.constraints if slot not in part.informed]
    ):
        yield from give_up(part, [each.slot for each in part.misses(rows[0], part.state.query)])


def _drop_name(part: DomainTurn) -> Events:
    """While its booking is in the making, a real name goes only if the user says so."""
    state, unmet = part.state, unmet_slots(part)
    if part.label in unmet or (state.focus and not (state.draft or unmet)):
        yield from withdraw(part, [part.label])
        if state.draft:
            yield events.Drafted(part.name, replace(state.draft, asked=False))
