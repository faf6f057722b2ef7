"""Finding the row that a user means, and putting one before them."""

from collections.abc import Generator, Iterable

from rapidfuzz import fuzz, process

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.events import Event, Events, owe
from rejoinder.agent.sources.base import Row
from rejoinder.agent.turn import DomainTurn
from rejoinder.dialogue.acts import Entity
from rejoinder.english.values import amount_of
from rejoinder.english.words import content_words
from rejoinder.tasks.constraints import Constraint, Order
from rejoinder.tasks.task import Field
from rejoinder.tasks.values import words_of

PAGE = 5
"""Rows that are listed at a time."""
LONG_PAGE = 12
"""Whoever asks for a list gets all that is left of it, up to so many."""
_MOST_NAMES, _MAIN_FACTS, _MOST_NAMESAKES = 20_000, 10, 200
_FEW, _MOST_WORDS = 3, 4
_SIMILAR, _TYPO = 70, 85
"""How alike two names are, in hundredths."""


def offer(part: DomainTurn, row: Row, slots: Iterable[str] = (), suggested: bool = True) -> Events:
    """Name a row, which comes into focus, with some of its cells."""
    name = part.name_of(row)
    yield events.Offered(part.name, row)
    yield owe(agent.Offer(part.name, name, suggested))
    for slot in slots:
        if slot != part.label:
            yield owe(agent.Tell(part.name, name, slot, row.cells[slot]))


def move_to(part: DomainTurn, row: Row | None, order: Order | None) -> Events:
    if row:
        yield from offer(part, row, ordered_slots(order))
        yield events.Moved(part.name)
    elif part.state.count:
        yield owe(agent.NoMore(part.name))


def winners(each: Field, descending: bool, rows: list[Row]) -> list[Row]:
    amounts = {row.key: amount_of(each, row.cells[each.slot]) for row in rows}
    known = sorted((amount for amount in amounts.values() if amount is not None), reverse=descending)
    return [row for row in rows if len(known) > 1 and amounts[row.key] == known[0]]


def ordered_slots(order: Order | None) -> list[str]:
    return [each.slot for each in order.parts] if order else []


def main_facts(part: DomainTurn, row: Row) -> list[str]:
    known = [slot for slot in part.domain.schema.columns if slot != part.label and row.cells[slot]]
    return known[:_MAIN_FACTS] or [part.label]


def in_view(part: DomainTurn) -> list[Row]:
    """The rows that a question without a name is about."""
    state = part.state
    if state.compared:
        return part.rows(state.compared)
    if state.focus and state.named:
        return [state.focus]
    if part.has_name and not state.count:  # the row that was named misses another constraint
        count, rows = part.source.search(state.constraints[part.label])
        if count == 1:
            return rows
    return part.rows(state.listed[-LONG_PAGE:])


def find(part: DomainTurn, entity: Entity) -> Generator[Event, None, Row | None]:
    """The row with a name or at a place. If there is none, the user is told."""
    if isinstance(entity, int):
        if not (row := _at_place(part, entity)):
            yield owe(agent.Remark(part.name, "ask_which"))
        return row
    if row := _with_name(part, entity):
        return row
    if len(meant := _names_like(part, entity, _TYPO)) == 1 and (row := _with_name(part, meant[0])):
        return row  # the answer names its row
    yield owe(agent.UnknownName(part.name, entity, _names_like(part, entity, _SIMILAR)))
    return None


def at_hand(part: DomainTurn, named: Constraint) -> list[Row]:
    """The rows with part of a name among those in view or listed, or else the like of the row in focus."""
    state = part.state
    for keys in ([row.key for row in in_view(part)], state.listed[-LONG_PAGE:]):
        if rows := _among(part, keys, named):
            return rows
    return _variants(part, named) or _among(part, state.discussed[::-1], named)


def rows_meant(part: DomainTurn, name: str, slot: str) -> tuple[Constraint, ...]:
    """What picks out the rows that a question on `slot` means by part of a name. Empty if it is one row."""
    named = Constraint(part.label, "contains", (name,))
    if part.count([Constraint(part.label, "is", (name,))]):
        return ()
    is_after_a_miss = not part.state.count and slot in part.state.constraints  # "where is it, then?"
    if not is_after_a_miss and (rows := at_hand(part, named)):
        return (Constraint(part.label, "any of", tuple(map(part.name_of, rows))),) if rows[1:] else ()
    narrowed = (*part.state.query, named)
    return narrowed if part.count(narrowed) else (named,)


def _among(part: DomainTurn, keys: Iterable[str], named: Constraint) -> list[Row]:
    return [row for key in keys if (row := part.source.get(key, [named]))]


def _variants(part: DomainTurn, named: Constraint) -> list[Row]:
    """After the Large Rubber Plant, "the small" is the Small Rubber Plant."""
    if not (part.state.focus and part.state.named):
        return []
    known, said = words_of(part.name_of(part.state.focus)), set(words_of(" ".join(named.values)))
    rows = part.source.search([named], limit=_MOST_NAMESAKES).rows if known else []
    rests = [set(words_of(part.name_of(row))) - said for row in rows]
    return [row for row, rest in zip(rows, rests, strict=True) if known[-1] in rest and rest.issubset(known)]


def is_unknown_name(part: DomainTurn) -> bool:
    """Whether the search fails because no row has the name."""
    return not part.state.count and part.has_name and not part.count(part.state.constraints[part.label])


def is_moot(part: DomainTurn, wish: Constraint) -> bool:
    """The user has named one row, and it meets the wish, so neither a yes nor a no would change anything."""
    is_beside_a_name = (
        part.turn.in_words and part.has_name and wish.slot != part.label and part.state.count == 1
    )
    return is_beside_a_name and part.count(part.state.constraints[part.label]) == 1


def report_unknown_name(part: DomainTurn) -> Events:
    """A likely typo is asked about."""
    typed = part.state.constraints[part.label][-1].values[0]
    similar = _names_like(part, typed, _SIMILAR) or _names_with_a_word(part, typed)
    yield owe(agent.UnknownName(part.name, typed, similar))
    if meant := _names_like(part, typed, _TYPO):
        yield owe(agent.Check(part.name, Constraint(part.label, "is", meant[:1])))


def _names_with_a_word(part: DomainTurn, name: str) -> tuple[str, ...]:
    """As Mend with Gold is for "gold repair", if few rows have the word."""
    words = content_words(name)[:_MOST_WORDS] if part.turn.in_words else []
    found = (part.source.search([Constraint(part.label, "contains", (word,))], limit=_FEW) for word in words)
    names = (part.name_of(row) for count, rows in found if count <= _FEW for row in rows)
    return tuple(dict.fromkeys(names))[:_FEW]


def _at_place(part: DomainTurn, place: int) -> Row | None:
    keys = part.state.listed or part.state.compared or part.state.offered
    return part.source.get(keys[place - (place > 0)]) if 0 < abs(place) <= len(keys) else None


def _with_name(part: DomainTurn, name: str) -> Row | None:
    """Of several, one that is at hand, or else one that meets the constraints."""
    for named in (Constraint(part.label, "is", (name,)), Constraint(part.label, "contains", (name,))):
        found = part.source.search([named])
        if found.count > 1:
            near = at_hand(part, named)
            return (near or part.source.search([*part.state.query, named]).rows or found.rows)[0]
        if found.count:
            return found.rows[0]
    return None


def _names_like(part: DomainTurn, name: str, score: int) -> tuple[str, ...]:
    names = part.source.values(part.label, _MOST_NAMES)
    close = process.extract(
        name, names, scorer=fuzz.ratio, processor=str.casefold, limit=3, score_cutoff=score
    )
    return tuple(text for text, *_ in close)
