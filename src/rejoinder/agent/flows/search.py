"""The search flow: constraints come in, and the count and the row in focus follow from them."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec.structs import replace

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.events import Events, owe
from rejoinder.agent.flows.cautions import LOOKED_AHEAD, cautions, first_to_serve
from rejoinder.agent.flows.constraints import UPPER, is_sooner, merged
from rejoinder.agent.sources.base import Row
from rejoinder.agent.turn import DomainTurn
from rejoinder.dialogue import acts as user
from rejoinder.english.slots import is_size, party_and_room
from rejoinder.english.values import amount_of
from rejoinder.tasks.constraints import BY_WORDS, EXCLUDING, Constraint, Order
from rejoinder.tasks.task import Field
from rejoinder.tasks.values import words_of

_MOST_ITEMS = 10
"""That are wanted of one list cell."""
_MOST_NAMESAKES = 20
"""Of the rows with part of a name, so many are tried for the one that misses least."""
_SEARCHES = (user.Inform, user.Sort, user.Step, user.Show, user.Suggest, user.Aggregate)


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
    is_left = not part.informed or part.has(user.Another)
    if part.has_name and is_left and not (part.state.focus or is_choosing):
        yield events.Moved(part.name)
    yield from _follow_party(part)
    if hopeless := _hopeless_slots(part):
        yield from give_up(part, hopeless)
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
    exact = _met_exactly(part)
    return Order(exact.slot, descending=exact.operator in UPPER) if exact else None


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
    """Matches of the other constraints, those closest to a missed amount first."""
    others = [each for each in part.state.query if each.slot not in slots]
    amounts = [each for each in part.state.query if each.slot in slots and is_amount(part, each)]
    closest = _closest_to(part, others, amounts, limit) if amounts else []
    return closest or part.source.search(others, part.state.order, limit).rows


def is_amount(part: DomainTurn, wish: Constraint) -> bool:
    """Whether a row can miss it by more or by less."""
    each = part.domain.fields[wish.slot]
    is_ordered = each.column.has_order and wish.operator not in (*EXCLUDING, *BY_WORDS)
    return is_ordered and all(amount_of(each, value) is not None for value in wish.values)


def _closest_to(
    part: DomainTurn, others: Sequence[Constraint], amounts: Sequence[Constraint], limit: int
) -> list[Row]:
    """The first of the amounts' columns decides."""
    each = part.domain.fields[amounts[0].slot]
    values = [value for wish in amounts if wish.slot == each.slot for value in wish.values]
    rows = {row.key: row for value in values for row in _on_either_side(part, others, each, value, limit)}
    return sorted(rows.values(), key=lambda row: _distance(each, row.cells[each.slot], values))[:limit]


def _on_either_side(
    part: DomainTurn, others: Sequence[Constraint], each: Field, value: str, limit: int
) -> Iterator[Row]:
    above, below = Constraint(each.slot, "at least", (value,)), Constraint(each.slot, "below", (value,))
    yield from part.source.search([*others, above], Order(each.slot), limit).rows
    yield from part.source.search([*others, below], Order(each.slot, descending=True), limit).rows


def _distance(each: Field, cell: str, values: Sequence[str]) -> float:
    return min(abs((amount_of(each, cell) or 0) - (amount_of(each, value) or 0)) for value in values)


def _met_exactly(part: DomainTurn) -> Constraint | None:
    """Whoever asks for two berths would rather have two than six. A budget need not be spent."""
    query, fields = part.state.query, part.domain.fields
    if not part.turn.in_words or any(fields[each.slot].column.is_prose for each in query):
        return None
    for bound in (each for each in query if _is_a_size(fields[each.slot], each)):
        if part.count([*query, Constraint(bound.slot, "is", bound.values)]):
            return bound
    return None


def _is_a_size(each: Field, wish: Constraint) -> bool:
    """A whole number, in the direction that a bare one has in its column."""
    is_usual = wish.operator == each.domain.schema.compare.get(each.slot)
    return is_usual and wish.values[0].isdigit() and is_size(each)


def _hopeless_slots(part: DomainTurn) -> list[str]:
    """A value that no row has would block every later search. So would a bound, for a superlative."""
    if part.state.count or not _searches_anew(part):
        return []
    ordered = [act.slot for act in part.acts if isinstance(act, user.Sort | user.Step)]
    earlier = [slot for slot in unmet_slots(part) if slot not in (*part.informed, part.label)]
    if ordered:
        return earlier or _bounds_in_the_way(part, ordered)
    return [slot for slot in earlier if part.domain.fields[slot].kind in ("text", "list")]


def _bounds_in_the_way(part: DomainTurn, ordered: Collection[str]) -> list[str]:
    """ "What is the cheapest, then?" gives up the budget that nothing meets."""
    return [slot for slot in blocking_slots(part) if slot in ordered and slot not in part.informed][:1]


def _searches_anew(part: DomainTurn) -> bool:
    details = [act for act in part.all(user.Inform) if part.domain.fields[act.slot].detail]
    return part.turn.in_words and any(isinstance(act, _SEARCHES) and act not in details for act in part.acts)


def _together(
    part: DomainTurn, each: Field, earlier: tuple[Constraint, ...], new: Constraint
) -> tuple[Constraint, ...]:
    """A list or a description can hold several wanted things. A later one is added if a cell has all."""
    if _holds_several(each):
        others = tuple(old for old in earlier[-_MOST_ITEMS:] if not _is_said_again(old, new))
        if not others or each.slot in part.informed or part.count([*others, new]):
            return (*others, new)
    return merged(each, earlier, new)


def _is_said_again(old: Constraint, new: Constraint) -> bool:
    """As it was, as one of a choice, or in words that it would rule out: "poor sleep" after "no sleep"."""
    sought = set(words_of(" ".join(new.values)))
    rules_out = old.operator == "lacks" and new.operator == "contains"
    is_repeated = old.values == new.values or (new.operator == "any of" and set(old.values) < set(new.values))
    return is_repeated or (rules_out and all(sought.issuperset(words_of(v)) for v in old.values))


def _holds_several(each: Field) -> bool:
    return each.kind == "list" or each.column.is_prose


def _lost(earlier: Sequence[Constraint], held: Sequence[Constraint]) -> tuple[Constraint, ...]:
    kept = {(each.operator, value) for each in held for value in each.values}
    return tuple(old for old in earlier if any((old.operator, value) not in kept for value in old.values))


def _terms(constraints: Iterable[Constraint]) -> list[tuple[str, tuple[str, ...]]]:
    return [(each.operator, each.values) for each in constraints]


def _recount(part: DomainTurn) -> Events:
    order, rejected = sort_order(part), part.state.rejected
    count, rows = part.first_match(order)
    yield events.Counted(part.name, count)
    if count > 1 and rows and (rows[0].key in rejected or cautions(part, rows[0])):
        found = part.source.search(part.state.query, order, len(rejected) + LOOKED_AHEAD).rows
        rows = [row for row in found if row.key not in rejected] or rows
    yield from _refocus(part, first_to_serve(part, rows))


def _follow_party(part: DomainTurn) -> Events:
    """The room that an earlier number called for changes with that number."""
    slots = party_and_room(part.domain) if part.given and _sizes_by_party(part) else None
    before = part.turn.before.domains.get(part.name)
    if not (slots and before and (size := part.given.get(slots[0].slot))) or slots[1].slot in part.informed:
        return
    room = Constraint(slots[1].slot, "at least", (before.details.get(slots[0].slot, ""),))
    if part.state.constraints.get(room.slot) == (room,):
        yield from constrain(part, slots[1], replace(room, values=(size,)))


def _room_needed(part: DomainTurn) -> Constraint | None:
    """A party of six wants a row that sleeps six, unless they have said that any size will do."""
    row, slots = part.state.focus, party_and_room(part.domain) if _sizes_by_party(part) else None
    if not (row and slots and (size := part.details.get(slots[0].slot))):
        return None
    room, held = Constraint(slots[1].slot, "at least", (size,)), part.state.constraints.get(slots[1].slot)
    is_settled = held is not None and (not held or room in held)
    if is_settled or not row.cells[room.slot]:
        return None
    is_listing = part.turn.in_words and part.has(user.Show)
    is_needed = is_listing and 0 < part.count([*part.state.query, room]) < part.state.count
    return room if is_needed or part.misses(row, [room]) else None


def _sizes_by_party(part: DomainTurn) -> bool:
    """With `fits`, a calendar refuses a large party by itself, and simulated users know no such rule."""
    schema = part.domain.schema
    return part.turn.state.reads_back and not (schema.calendar and schema.fits)


def _refocus(part: DomainTurn, first: Row | None) -> Events:
    state, before = part.state, part.state.focus
    if before and state.named and not _is_outdone(part, before, first):
        is_first = first is not None and first.key == before.key
        if kept := first if is_first else part.source.get(before.key, () if state.pinned else state.query):
            yield events.Refreshed(part.name, kept)
            return
        if not part.moved:
            yield owe(agent.UnknownName(part.name, part.name_of(before), gone=True))
            yield events.Blocked(part.name)
    yield events.Refocused(part.name, first, state.count == 1 and part.has_name, forgets_offers=part.moved)


def _is_outdone(part: DomainTurn, row: Row, first: Row | None) -> bool:
    """A row that still fits gives way to one that now leads the user's order, or has their very number."""
    if not first or first.key == row.key or not _is_still_looking(part):
        return False
    if part.state.order:
        return part.moved and first.key not in part.state.offered
    exact = _met_exactly(part)
    return bool(exact and exact.slot in part.informed and row.cells[exact.slot] != first.cells[exact.slot])


def _is_still_looking(part: DomainTurn) -> bool:
    has_chosen = part.state.pinned or part.state.draft or part.has(user.Step, user.Book, user.Affirm)
    return part.turn.in_words and bool(part.informed) and not has_chosen


def _reconcile_times(part: DomainTurn) -> Events:
    """Of an arrival before its departure, the one that was given earlier goes."""
    constraints, fields = part.state.constraints, part.domain.fields
    for later, earlier in part.domain.schema.after.items():
        ends, starts = constraints.get(later), constraints.get(earlier)
        if ends and starts and is_sooner(fields[later], ends[-1], fields[earlier], starts[-1]):
            yield from withdraw(part, [slot for slot in (later, earlier) if slot not in part.informed])


def _reconcile_name(part: DomainTurn) -> Events:
    """Where a name and a search rule each other out, the one that was given earlier goes."""
    if _has_left_name(part):
        yield from withdraw(part, [part.label])
    if not part.has_name or part.first_match(sort_order(part)).count:
        return
    if part.label not in part.informed:
        yield from _drop_name(part)
        return
    earlier = [slot for slot in part.state.constraints if slot not in part.informed]
    if rows := matches_without(part, earlier, _MOST_NAMESAKES):
        yield from _make_way_for(part, min(rows, key=lambda row: len(part.misses(row, part.state.query))))


def _make_way_for(part: DomainTurn, row: Row) -> Events:
    """To say "no, the Old Mill", or to pick it from the near misses, is to take back what it misses."""
    slots = [each.slot for each in part.misses(row, part.state.query)]
    if part.turn.in_words and (part.has(user.Negate) or row.key in part.state.listed):
        yield from withdraw(part, slots)
    else:
        yield from give_up(part, slots)


def _has_left_name(part: DomainTurn) -> bool:
    """The user has since turned to a row of another name."""
    state = part.state
    if not (part.has_name and state.pinned and state.focus) or part.label in part.informed:
        return False
    return bool(part.misses(state.focus, state.constraints[part.label]))


def _drop_name(part: DomainTurn) -> Events:
    """While its booking is in the making, a real name goes only if the user says so."""
    state, unmet = part.state, unmet_slots(part)
    is_held = state.draft and not part.has(user.Amend)
    if part.label in unmet or part.has(user.Another) or (state.focus and not (unmet or is_held)):
        yield from withdraw(part, [part.label])
        if state.draft:
            yield events.Drafted(part.name, replace(state.draft, asked=False))
