"""Where a table lies among the rows of a file: its header, and the rows that are no entities."""

import re
from collections.abc import Sequence
from itertools import islice, pairwise, zip_longest

from rejoinder.tasks.values import date_readings, is_blank, loose, readings

TOP = 50
"""The header is among so many first rows."""
_SUMMARY = re.compile(
    r"(?:(?:grand |sub ?-?)?totals?|sum|average|avg|mean|median|count"
    r"|summe|gesamt|durchschnitt|totale|totaal)\b",
    re.IGNORECASE,
)
_REMARK = re.compile(r"^[*#(©]|[:©]| [a-z]+ |\d{4}|\d \w{3}|^\w+ (?:[a-z]+ ?)+\.?$")
"""Tells "Prices include VAT" or "Exported 1 Jan" from a name."""


def find_header(rows: list[list[str]], slots: Sequence[str]) -> tuple[list[str], int]:
    """The names of the columns, and the number of rows up to the header's end. It may take two."""
    above = header_row(rows, slots)[1]
    for upper in range(max(above - 2, 0), min(above + 1, len(rows) - 2)):
        if names := _stacked_names(rows[upper], rows[upper + 1], set(map(loose, slots))):
            return names, upper + 2
    return rows[above] if rows else [], above + 1


def _stacked_names(upper: list[str], lower: list[str], wanted: set[str]) -> list[str] | None:
    """If the rows are one header, in which "price" over "adult" and "child" names two columns.

    Such a column is "price adult", unless the task knows it by one of those words alone.
    """
    pairs = [(top.strip(), low.strip()) for top, low in zip_longest(upper, lower, fillvalue="")]
    groups = _groups(pairs)
    if not groups or not _is_one_header(pairs, groups):
        return None
    names = [top or low for top, low in pairs]
    for at, group in groups.items():
        joined = f"{group} {pairs[at][1]}"
        names[at] = next((name for name in (joined, *pairs[at][::-1]) if loose(name) in wanted), joined)
    return names


def _groups(pairs: list[tuple[str, str]]) -> dict[int, str]:
    """For each column that shares the name above it with its neighbours, that name."""
    groups: dict[int, str] = {}
    for at, ((left_top, left_low), (top, low)) in enumerate(pairwise(pairs)):
        group = left_top or groups.get(at)
        if group and left_low and low and not top and left_top != left_low:
            groups[at] = groups[at + 1] = group
    return groups


def _is_one_header(pairs: list[tuple[str, str]], groups: dict[int, str]) -> bool:
    """And not a title above a header, or a header with nameless columns above its first row."""
    others = [pair for at, pair in enumerate(pairs) if at not in groups and any(pair)]
    if not others or any(readings(low) for top, low in others if top):
        return False
    if not any(top for top, _ in others):
        return len({pairs[at][1] for at in groups}) < len(groups) and len(set(groups.values())) > 1
    top, low = others[0]
    return bool(top) and low in ("", top) and pairs.index(others[0]) < min(groups)


def header_row(rows: list[list[str]], slots: Sequence[str]) -> tuple[int, int]:
    """How many of `slots` the header names, and the number of rows above it.

    It is the row that names most of them. Failing that, it is the first that is about as full as any or,
    where that already holds data, the words just above it: some columns have no name.
    """
    wanted = set(map(loose, slots))
    filled = [[at for at, cell in enumerate(row) if cell.strip()] for row in rows]
    most = max(map(len, filled), default=0)
    merits = [
        (len(wanted.intersection(map(loose, row))), len(places) > 0.7 * most)
        for row, places in zip(rows, filled, strict=True)
    ]
    named, full = max(merits, default=(0, False))[0], merits.index(max(merits)) if merits else 0
    if named or not full:
        return named, full
    has_data = [any(readings(cell.strip()) or date_readings(cell) for cell in row) for row in rows]
    for above, places in enumerate(filled[:full] if has_data[full] or not any(has_data[full:]) else ()):
        is_header = len(places) >= max(2, 0.4 * most) and not has_data[above] and all(filled[above:full])
        is_unbroken = is_header and places[-1] - places[0] < len(places) + has_data[full]
        if is_unbroken and not rows[above][places[0]].strip().endswith(":"):
            return 0, above
    return 0, full


def no_entities(rows: dict[int, list[str]], named: list[int]) -> dict[int, str]:
    """By number, a row of units below the header, rows of totals, and the remarks below a table."""

    def filled(number: int) -> list[str]:
        return [cell for cell in (rows[number][at].strip() for at in named) if cell]

    def sums_up(number: int) -> bool:
        title, *others = filled(number) or [""]
        if not (_SUMMARY.match(title) and all(map(readings, others))):
            return False
        return len(others) + 1 < len(named) or (
            number == last and bool(_SUMMARY.fullmatch(title.rstrip(":")))
        )

    last, found = max(rows, default=0), {}
    if len(rows) < 2 or len(named) < 2:
        return {}
    first, second = islice(rows, 2)
    under = [(rows[first][at].strip(), rows[second][at].strip()) for at in named]
    is_wordy = not under[0][0] and not any(readings(cell) for cell, _ in under)
    names_units = any(cell and not is_blank(cell) and readings(below) for cell, below in under)
    if is_wordy and (names_units or all(is_blank(cell) for cell, _ in under)):
        found[first] = "in a row of units"
    for number in islice(reversed(rows), min(len(rows) - 1, 10)):
        if sums_up(number):
            found[number] = "a row of totals"
        elif len(cells := filled(number)) == 1 and (_REMARK.search(cells[0]) or number - 1 not in rows):
            found[number], last = "a remark below the table", max(n for n in rows if n < number)
        else:
            break
    subtotals = (
        n for n, cells in rows.items() if "" in cells and _SUMMARY.fullmatch(cells[named[0]].strip(" :"))
    )
    return found | {number: "a row of totals" for number in subtotals if sums_up(number)}
