"""Where a table lies among the rows of a file: its header, and the rows that are no entities."""

import re
from collections.abc import Iterator, Sequence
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
    others = _outside(pairs, groups)
    below_names = [low for top, low in others if top]
    if not others or any(map(readings, below_names)):
        return False
    if below_names:  # the first column has its name above, and nothing else below
        top, low = others[0]
        return low in ("", top) and pairs.index(others[0]) < min(groups)
    return _need_their_groups([pairs[at][1] for at in groups], set(groups.values()))


def _outside(pairs: list[tuple[str, str]], groups: dict[int, str]) -> list[tuple[str, str]]:
    return [pair for at, pair in enumerate(pairs) if at not in groups and any(pair)]


def _need_their_groups(names: list[str], groups: set[str]) -> bool:
    return len(groups) > 1 and len(set(names)) < len(names)


def header_row(rows: list[list[str]], slots: Sequence[str]) -> tuple[int, int]:
    """How many of `slots` the header names, and the number of rows above it.

    It is the row that names most of them. Failing that, it is the first that is about as full as any or,
    where that already holds data, the words just above it: some columns have no name.
    """
    wanted = set(map(loose, slots))
    counts = [len(_filled(row)) for row in rows]
    most = max(counts, default=0)
    merits = [
        (len(wanted.intersection(map(loose, row))), count > 0.7 * most)
        for row, count in zip(rows, counts, strict=True)
    ]
    best = max(merits, default=(0, False))
    named, full = best[0], merits.index(best) if merits else 0
    return (named, full) if named or not full else (0, _sparse_header(rows, full, most))


def _sparse_header(rows: list[list[str]], full: int, most: int) -> int:
    """The row above the first `full` one that names only some columns, or else that one."""
    filled, has_data = list(map(_filled, rows)), list(map(_has_data, rows))
    if not has_data[full] and any(has_data[full:]):
        return full
    for above, places in enumerate(filled[:full]):
        if len(places) < max(2, 0.4 * most) or has_data[above] or not all(filled[above:full]):
            continue
        is_unbroken = places[-1] - places[0] < len(places) + has_data[full]
        if is_unbroken and not rows[above][places[0]].strip().endswith(":"):
            return above
    return full


def _filled(row: list[str]) -> list[int]:
    return [at for at, cell in enumerate(row) if cell.strip()]


def _has_data(row: list[str]) -> bool:
    return any(readings(cell.strip()) or date_readings(cell) for cell in row)


def no_entities(rows: dict[int, list[str]], header: list[str]) -> dict[int, str]:
    """By number, a row of units below the header, rows of totals, and the remarks below a table."""
    named = [at for at, name in enumerate(header) if name]
    if len(rows) < 2 or len(named) < 2:
        return {}
    first, second = islice(rows, 2)
    found = {}
    if _are_units([(rows[first][at].strip(), rows[second][at].strip()) for at in named]):
        found[first] = "in a row of units"
    found |= _footer(rows, named)
    return found | dict.fromkeys(_subtotals(rows, named), "a row of totals")


def _are_units(pairs: list[tuple[str, str]]) -> bool:
    """Each pair is a cell of the first row and the one below it."""
    if pairs[0][0] or any(readings(cell) for cell, _ in pairs):
        return False
    words = [below for cell, below in pairs if not is_blank(cell)]
    return not words or any(map(readings, words))


def _footer(rows: dict[int, list[str]], named: list[int]) -> dict[int, str]:
    last, found = max(rows), {}
    for number in islice(reversed(rows), min(len(rows) - 1, 10)):
        texts = _texts(rows[number], named)
        if _sums_up(texts, len(named), is_last=number == last):
            found[number] = "a row of totals"
        elif len(texts) == 1 and (_REMARK.search(texts[0]) or number - 1 not in rows):
            found[number], last = "a remark below the table", max(n for n in rows if n < number)
        else:
            break
    return found


def _subtotals(rows: dict[int, list[str]], named: list[int]) -> Iterator[int]:
    for number, cells in rows.items():
        is_titled = "" in cells and _SUMMARY.fullmatch(cells[named[0]].strip(" :"))
        if is_titled and _sums_up(_texts(cells, named), len(named), is_last=False):
            yield number


def _texts(cells: list[str], named: list[int]) -> list[str]:
    return [text for at in named if (text := cells[at].strip())]


def _sums_up(texts: list[str], width: int, is_last: bool) -> bool:
    """A title such as Total, and then only numbers. If it fills the row, it must be the table's last."""
    title, *others = texts or [""]
    if not (_SUMMARY.match(title) and all(map(readings, others))):
        return False
    return len(texts) < width or (is_last and bool(_SUMMARY.fullmatch(title.rstrip(":"))))
