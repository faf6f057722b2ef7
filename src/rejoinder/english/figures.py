"""A figure that was worked out from cells, written as those cells are."""

import re

from rejoinder.tasks.task import Field

_DIGITS = re.compile(r"\d(?:[\d.,' ]*\d)?")
_SCALE = re.compile(r"(?<=\d) ?(?:k|m|bn|thousand|million|billion)\b", re.IGNORECASE)
_GROUPED_FROM = 10_000
"""So that an average year has no comma."""


def in_form_of(each: Field, cell: str, amount: float) -> str:
    """With the cell's unit or currency. A fraction gets two places, or three digits if it is tiny."""
    cell, size = re.sub("[-\u2212]", "", cell, count=1) if _is_negative(each, cell) else cell, abs(amount)
    digits, has_comma = _DIGITS.search(cell), each.column.convention == ","
    places = 2 if round(size, 2) % 1 or (digits and re.search(r"[.,]\d\d$", digits[0])) else 0
    is_grouped = size >= _GROUPED_FROM or "," in cell
    grouping = "," if is_grouped and not has_comma else ""
    text = f"{size:.3g}" if 0 < size < 0.1 else f"{size:{grouping}.{places}f}"
    text = text.replace(".", ",") if has_comma else text
    if digits:
        is_in_full = each.column.amount(digits[0]) == each.column.amount(cell)  # unlike "£2k"
        text = _DIGITS.sub(text, cell if is_in_full else _SCALE.sub("", cell), count=1)
    return f"-{text}" if amount < 0 else text


def _is_negative(each: Field, cell: str) -> bool:
    return (each.column.amount(cell) or 0) < 0
