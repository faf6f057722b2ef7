"""A figure that was worked out from cells, written as those cells are."""

import re

from rejoinder.tasks.task import Field

_DIGITS = re.compile(r"\d(?:[\d.,' ]*\d)?")
_SCALE = re.compile(r"(?<=\d) ?(?:k|m|bn|thousand|million|billion)\b", re.IGNORECASE)
_GROUPED_FROM = 10_000
"""So that an average year has no comma."""


def in_form_of(each: Field, cell: str, amount: float) -> str:
    """With the cell's unit or currency."""
    if (each.column.amount(cell) or 0) < 0:
        cell = re.sub("[-\u2212]", "", cell, count=1)
    digits = _DIGITS.search(cell)
    text = _written_like(digits[0] if digits else "", abs(amount), each.column.convention)
    if digits:
        is_in_full = each.column.amount(digits[0]) == each.column.amount(cell)  # unlike "£2k"
        text = _DIGITS.sub(text, cell if is_in_full else _SCALE.sub("", cell), count=1)
    return f"-{text}" if amount < 0 else text


def _written_like(digits: str, size: float, decimal: str | None) -> str:
    """A fraction gets two places, or three digits if it is tiny."""
    places = 2 if round(size, 2) % 1 or re.search(r"[.,]\d\d$", digits) else 0
    grouping = "," if size >= _GROUPED_FROM or "," in digits else ""
    text = f"{size:.3g}" if 0 < size < 0.1 else f"{size:{grouping}.{places}f}"
    return text.replace(",", "").replace(".", ",") if decimal == "," else text
