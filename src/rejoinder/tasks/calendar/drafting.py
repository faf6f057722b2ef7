"""The bookings that a table suggests, for a first task file."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from rejoinder.errors import RejoinderError
from rejoinder.tasks.calendar.rules import rules_of
from rejoinder.tasks.calendar.schema import CalendarSchema
from rejoinder.tasks.schema.fits import guess_fits
from rejoinder.tasks.tables.files import Table
from rejoinder.tasks.values import is_blank, loose, spaced

_COLUMNS = {
    "hours": r".*\b(?:hours|opening|open|availability|schedule)\b.*",
    "minutes": r"(?:appointment |slot |session |booking )?(?:minutes|mins|duration|length)(?: \(?min\w*\)?)?",
    "capacity": r"capacity|places|units|quantity",
    "min_nights": r"min\w*\.? (?:stay|nights)",
    "closed": r"closed(?: days| on)?|away|leave|holidays?|days off",
}
"""What a column may be called, for each key of a calendar."""
_BY_THE_NIGHT = re.compile(r"\b(?:per|a) night\b|\bnightly\b")
_USUAL_MINUTES = 30
_SAMPLE = 200


class Suggestion(NamedTuple):
    keys: dict[str, Any]
    """Of the domain: `book`, `calendar`, and for stays `span` and `fits`."""
    is_sure: bool
    """A shop has opening hours too, and takes no bookings."""

    @property
    def bookkeeping(self) -> list[str]:
        """Columns that the calendar needs, and that users neither choose by nor ask about."""
        calendar = self.keys["calendar"] if self.is_sure else {}
        return [calendar[key] for key in ("closed", "capacity") if key in calendar]


def suggest_calendar(table: Table) -> Suggestion | None:
    found = {key: slot for key in _COLUMNS if (slot := _column_for(key, table))}
    free = _free_name(table)
    people = {free("customer", "booked by"): "person", free("mobile", "contact number"): "phone"}
    start, nights, guests = free("arrival", "check in"), free("nights", "stay"), free("guests", "people")
    fits = guess_fits([guests], _columns_of_counts(table))
    if _is_by_the_night(table) or fits or "min_nights" in found:
        calendar: dict[str, Any] = {
            key: found[key] for key in ("capacity", "min_nights", "closed") if key in found
        }
        book = {start: "date", nights: "number", guests: "number"} | people
        keys = {"book": book, "span": [start, nights]} | ({"fits": fits} if fits else {})
        return Suggestion(keys | {"calendar": calendar}, "min_nights" in found)
    if "hours" not in found:
        return None
    calendar = {"hours": "", "minutes": _USUAL_MINUTES} | found
    book = {free("date", "day"): "date", free("time", "booking time"): "time"} | people
    return Suggestion({"book": book, "calendar": calendar}, "minutes" in found)


def _free_name(table: Table) -> Callable[..., str]:
    """Gives the first of some names that no column has."""
    taken = set(map(loose, table.columns))
    return lambda *names: next((name for name in names if loose(name) not in taken), f"booking {names[0]}")


def _is_by_the_night(table: Table) -> bool:
    return any(_BY_THE_NIGHT.search(spaced(slot)) for slot in table.columns)


def _columns_of_counts(table: Table) -> list[str]:
    known = {slot: [c for c in cells[:_SAMPLE] if not is_blank(c)] for slot, cells in table.columns.items()}
    return [slot for slot, cells in known.items() if cells and all(map(str.isdigit, cells))]


def _column_for(key: str, table: Table) -> str | None:
    named = [slot for slot in table.columns if re.fullmatch(_COLUMNS[key], spaced(slot).strip())]
    return next((slot for slot in named if _can_be(key, slot, table)), None)


def _can_be(key: str, slot: str, table: Table) -> bool:
    """Whether a calendar can read the column's cells as this key."""
    cells = [cell for cell in dict.fromkeys(table.columns[slot][:_SAMPLE]) if not is_blank(cell)]
    calendar = CalendarSchema.model_validate({key: slot})
    with suppress(RejoinderError):
        for cell in cells:
            rules_of(calendar, {slot: cell}, {})
        return bool(cells) and slot in calendar.columns
    return False
