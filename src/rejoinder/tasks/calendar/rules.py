"""What a calendar's keys come to for one row."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from rejoinder.errors import RejoinderError
from rejoinder.tasks.calendar.hours import NEVER, is_written_out, read_closed, read_hours
from rejoinder.tasks.calendar.schema import MOST, Amount, CalendarSchema
from rejoinder.tasks.tables.files import Table
from rejoinder.tasks.values import DAY, is_blank

_WHOLE = re.compile(r"(\d{1,7})(?:\.0+)? ?(?:min\w*\.?|nights?)?")


class Rules(NamedTuple):
    hours: str = NEVER
    """With the closed days."""
    length: int = DAY
    """In minutes: of a booking or, where users give its end, of the shortest."""
    every: int = DAY
    capacity: int = 0
    fits: tuple[tuple[str, int], ...] = ()
    """Booking details, each with its most."""


def rules_of(calendar: CalendarSchema, cells: Mapping[str, str], fits: Mapping[str, str]) -> Rules:
    """A row with no hours, minutes or capacity is never free. A cell that cannot be read is an error."""

    def text(given: str) -> str:
        found = given if is_written_out(given) else cells[given]
        return "" if is_blank(found) else found

    def number(given: Amount | None, most: int) -> int:
        return _whole(given, cells[given], most) if isinstance(given, str) else given or 0

    hours = read_hours(text(calendar.hours) or NEVER) + read_closed(map(text, calendar.closed))
    if calendar.minutes is None:
        length, every = DAY * (number(calendar.min_nights, MOST["min_nights"]) or 1), DAY
    else:
        length, every = number(calendar.minutes, DAY), number(calendar.every, DAY)
    capacity = number(calendar.capacity, MOST["capacity"])
    limits = {slot: number(given, MOST["capacity"]) for slot, given in fits.items()}
    sizes = tuple((slot, most) for slot, most in limits.items() if most)
    return Rules(hours, length, every or length, capacity, sizes) if length and capacity else Rules()


def row_problems(
    calendar: CalendarSchema, fits: Mapping[str, str], table: Table, label: str | None
) -> Iterator[str]:
    """Give `label` if bookings find their row by it."""
    first: dict[str, int] = {}
    for row, name in enumerate(table.columns[label] if label else ()):
        if first.setdefault(name, row) != row:
            yield (
                f"{table.where(row)}: another row has the {label} {name!r}, and a calendar must tell them "
                "apart. Rename one, or set `key` to a column that does."
            )
    columns, read = [*calendar.columns, *fits.values()], set[tuple[str, ...]]()
    for row, cells in enumerate(zip(*(table.columns[column] for column in columns), strict=True)):
        if cells not in read:
            read.add(cells)
            try:
                rules_of(calendar, dict(zip(columns, cells, strict=True)), fits)
            except RejoinderError as error:
                yield f"{table.where(row)}: {error}"


def _whole(column: str, cell: str, most: int) -> int:
    if is_blank(cell):
        return 0
    found = _WHOLE.fullmatch(cell.lower())
    if not found or int(found[1]) > most:
        raise RejoinderError(f"{column} is {cell!r}. The calendar needs a whole number up to {most:,}.")
    return int(found[1])
