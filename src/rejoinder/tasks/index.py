"""Which rows meet a set of constraints, as an AND of precomputed row bitsets.

A column keeps one bitset for each value while that is small. Past that it writes codes as a few digits
and keeps one bitset for each value of each digit, so that its size grows with the rows alone.
The functions take NumPy or JAX arrays, with any leading batch axes.
"""

from collections.abc import Sequence
from functools import reduce
from operator import and_
from typing import Any

import numpy as np

WORD = 32
_BUDGET = 2**22
"""Bits that one digit of a column may take."""


def build_bitsets(cells: np.ndarray, values: int, ordered: bool) -> np.ndarray:
    """Bitsets of shape (digits, base + 1, words) for a column of codes up to `values`.

    Entry v holds the rows whose digit is v or, in an ordered column, at least v. The extra entry is empty
    in an ordered column and holds every row in any other.
    """
    limit = values + 2  # with UNSET, and one code for all the values that the task does not know
    digits = 1
    while max(32, _BUDGET // len(cells)) ** digits < limit:
        digits += 1
    base = int(limit ** (1 / digits)) + 1
    entries = np.arange(base + 1)[:, None]
    bits = np.zeros((digits, base + 1, -(-len(cells) // WORD) * WORD), bool)
    for place in range(digits):
        digit = cells // base**place % base
        bits[place, :, : len(cells)] = digit >= entries if ordered else (digit == entries) | (entries == base)
    return np.packbits(bits, axis=-1, bitorder="little").view("<u4")


def rows_meeting(bitsets: Any, ordered: bool, code: Any) -> Any:
    """The bitset of rows that meet one constraint. A code of 0 or less constrains nothing."""
    xp = bitsets.__array_namespace__()
    places, base = bitsets.shape[0], bitsets.shape[1] - 1
    code = xp.minimum(xp.maximum(code, 0), base**places - 1)
    digits = [code // base**place % base for place in range(places)] if places > 1 else [code]

    def entry(place: int, digit: Any) -> Any:
        return xp.take(bitsets[place], digit, axis=0, mode="clip")

    if not ordered:
        return reduce(and_, (entry(place, xp.where(code > 0, d, base)) for place, d in enumerate(digits)))
    rows = entry(0, digits[0])
    for place in range(1, places):  # a higher digit wins; an equal one leaves it to the lower digits
        rows = entry(place, digits[place] + 1) | (entry(place, digits[place]) & rows)
    return rows


def rows_meeting_all(bitsets: Sequence[Any], ordered: Sequence[bool], codes: Sequence[Any]) -> Any:
    return reduce(and_, map(rows_meeting, bitsets, ordered, codes))


def row_numbers(rows: np.ndarray) -> np.ndarray:
    """The rows in one bitset."""
    return np.flatnonzero(np.unpackbits(rows.astype("<u4").view(np.uint8), bitorder="little"))
