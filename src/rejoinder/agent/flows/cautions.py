"""Rows that meet the search and may still not serve: none are left, or they are on another day."""

from collections.abc import Iterator, Sequence
from datetime import date

from rejoinder.agent import replies as agent
from rejoinder.agent.events import Events, owe
from rejoinder.agent.flows.form import booking_day
from rejoinder.agent.sources.base import Row
from rejoinder.agent.turn import DomainTurn
from rejoinder.dialogue import acts as user
from rejoinder.english.dates import weekdays_in
from rejoinder.english.slots import days_of_a_row, party_and_room, says_none_left, stock_of
from rejoinder.english.values import amount_of
from rejoinder.tasks.task import Field

LOOKED_AHEAD = 50
"""Matches that are read to find one that needs no caution."""


def warn(part: DomainTurn) -> Events:
    """When the row in focus is named, when its booking begins, and before it is read back."""
    row = part.state.focus
    if not (row and part.state.named) or part.owes(agent.Booked) or part.has(user.Decline):
        return
    for caution in cautions(part, row):
        if _is_due(part, row, caution) and not _is_told(part, caution):
            yield owe(caution)


def _is_due(part: DomainTurn, row: Row, caution: agent.Caution) -> bool:
    is_named = row.key != part.known_row or part.owes(agent.Offer, agent.ReadBack)
    return is_named or part.has(user.Book) or caution.detail in part.mentioned


def _is_told(part: DomainTurn, caution: agent.Caution) -> bool:
    """The reply answers that there are none."""
    answer = agent.Tell(part.name, caution.entity, caution.slot, caution.value, asked=True)
    return not caution.wanted and answer in part.turn.owed


def cautions(part: DomainTurn, row: Row) -> list[agent.Caution]:
    """Simulated users, who hear no read-back, know no such rule."""
    if not part.turn.state.reads_back or part.domain.schema.owner or not part.domain.has_table:
        return []
    return [*_short_of_stock(part, row), *_on_another_day(part, row)]


def first_to_serve(part: DomainTurn, rows: Sequence[Row]) -> Row | None:
    """The first that needs no caution, if any does. The user's own sort order is kept to."""
    serving = (row for row in rows if part.state.order or not cautions(part, row))
    return next(serving, rows[0] if rows else None)


def _short_of_stock(part: DomainTurn, row: Row) -> Iterator[agent.Caution]:
    if not (stock := stock_of(part.domain)) or not (cell := row.cells[stock.slot]):
        return
    fits = party_and_room(part.domain)
    slot = fits[0].slot if fits and fits[1] is stock else ""
    quantity, left = (part.details | part.mentioned).get(slot, ""), amount_of(stock, cell)
    if says_none_left(stock, cell):
        yield agent.Caution(part.name, part.name_of(row), stock.slot, cell, slot)
    elif quantity.isdigit() and left is not None and left < int(quantity):
        yield agent.Caution(part.name, part.name_of(row), stock.slot, cell, slot, quantity)


def _on_another_day(part: DomainTurn, row: Row) -> Iterator[agent.Caution]:
    day = booking_day(part.domain)
    if not day or not (wanted := (part.details | part.mentioned).get(day.slot)):
        return
    answers = {each: _is_on(each, row.cells[each.slot], day, wanted) for each in days_of_a_row(part.domain)}
    if not any(answers.values()):
        for each in (each for each, is_on in answers.items() if is_on is False):
            yield agent.Caution(
                part.name, part.name_of(row), each.slot, row.cells[each.slot], day.slot, wanted
            )


def _is_on(each: Field, cell: str, day: Field, wanted: str) -> bool | None:
    """None if the cell names no day."""
    own, asked = _weekdays(each, cell), _weekdays(day, wanted)
    if not (own and asked):
        return None
    if each.kind == day.kind == "date":
        return int(amount_of(each, cell) or 0) == int(amount_of(day, wanted) or 0)
    return bool(own & asked)


def _weekdays(each: Field, text: str) -> set[int]:
    if each.kind != "date":
        return weekdays_in(text)
    ordinal = amount_of(each, text)
    return {date.fromordinal(int(ordinal)).weekday()} if ordinal else set()
