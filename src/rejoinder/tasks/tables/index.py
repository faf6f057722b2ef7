"""Which rows meet a set of wishes, as an AND of precomputed row bitsets.

A column keeps one bitset for each value while that is small. Past that it writes codes as a few digits
and keeps one bitset for each value of each digit, so that its size grows with the rows alone.
The functions take NumPy or JAX arrays, with any leading batch axes.

A wish is one integer: a value's code, with its kind in the high bits.

    kind    of names            of a column under `compare`, where a higher code is better
    PLAIN   is a                a or better
    NOT     is not a            worse than a
    PAIR    any of a and b      from a to b
    BEST                        the best of the matches. To whoever has the goal, a is that value.
"""

from collections.abc import Sequence
from functools import reduce
from operator import and_, or_
from typing import Any

import numpy as np

PLAIN, NOT, PAIR, BEST = range(4)
PAIR_LIMIT = 2**14
"""Both codes of a pair are below this."""
KNOWN, _NO_ROW = -1, 2**29
WORD = 32
_KIND_SHIFT, _PAIR_SHIFT = 29, 14
_BUDGET = 2**22
"""Bits that one digit of a column may take."""


def wish_code(kind: Any, first: Any, second: Any = 0) -> Any:
    return kind << _KIND_SHIFT | second << _PAIR_SHIFT | first


def wish_parts(wish: Any) -> tuple[Any, Any, Any]:
    """The kind and two codes, of which only a pair uses the second. No wish at all has the code 0."""
    wish = wish * (wish > 0)
    kind, codes = wish >> _KIND_SHIFT, wish & (2**_KIND_SHIFT - 1)
    second = (codes >> _PAIR_SHIFT) * (kind == PAIR)
    return kind, codes - (second << _PAIR_SHIFT), second


def build_bitsets(items: np.ndarray, values: int, ordered: bool) -> np.ndarray:
    """Bitsets of shape (layers, digits, base + 1, words) for a column of codes up to `values`.

    `items` has a code for each row, or several for a list cell. Entry v holds the rows whose digit is v or,
    in an ordered column, at least v. The extra entry is empty in an ordered column and holds every row in
    any other. A list's items need a layer each, unless one digit is enough.
    """
    rows, layers = len(items), items.reshape(len(items), -1).T
    limit = values + 2  # with UNSET, and one code for all the values that the task does not know
    digits = 1
    while max(32, _BUDGET // rows) ** digits < limit:
        digits += 1
    base = int(limit ** (1 / digits)) + 1
    entries = np.arange(base + 1)[:, None]

    def layer(cells: np.ndarray) -> np.ndarray:
        bits = np.zeros((digits, base + 1, -(-rows // WORD) * WORD), bool)
        for place in range(digits):
            digit = cells // base**place % base
            bits[place, :, :rows] = digit >= entries if ordered else (digit == entries) | (entries == base)
        return _packed(bits)

    return np.stack([*map(layer, layers)]) if digits > 1 else reduce(or_, map(layer, layers))[None]


def build_slices(cells: np.ndarray) -> np.ndarray:
    """For each bit of the cells' ranks, the highest first, the bitset of rows that have it."""
    ranks = np.pad(np.unique(cells, return_inverse=True)[1], (0, -len(cells) % WORD))
    return _packed(ranks >> np.arange(int(ranks.max()).bit_length())[::-1, None] & 1)


def lookups(wish: Any, ordered: Any) -> tuple[Any, Any]:
    """Two codes for `rows_having` on a last axis, and whether the second's rows are added, or taken away."""
    xp, (kind, first, second) = wish.__array_namespace__(), wish_parts(wish)
    taken = xp.where(kind == NOT, first, xp.where(kind == PAIR, second + ordered, _NO_ROW))
    codes = xp.stack([xp.where((kind == NOT) | (kind == BEST), KNOWN, first), taken], axis=-1)
    return codes, (kind == PAIR) & xp.logical_not(ordered)


def rows_having(bitsets: Any, ordered: bool, codes: Any) -> Any:
    """The rows with each code, or a better one. The code 0 has every row, and KNOWN all but the blank."""
    if ordered:
        return _at_least(bitsets[0], abs(codes))
    rows = reduce(or_, (_equal(layer, codes * (codes > 0), codes == 0) for layer in bitsets))
    return rows ^ bitsets[0, 0, -1] * (codes == KNOWN)[..., None]


def combine(first: Any, second: Any, adds: Any) -> Any:
    """The rows that meet a wish, from those of its `lookups`."""
    return (first & ~second) | second * adds[..., None]


def rows_meeting(bitsets: Any, ordered: bool, wish: Any) -> Any:
    """The bitset of rows that meet one wish. A code of 0 or less constrains nothing."""
    codes, adds = lookups(wish, ordered)
    pair = rows_having(bitsets, ordered, codes)
    return combine(pair[..., 0, :], pair[..., 1, :], adds)


def rows_meeting_all(bitsets: Sequence[Any], ordered: Sequence[bool], codes: Sequence[Any]) -> Any:
    return reduce(and_, map(rows_meeting, bitsets, ordered, codes))


def row_numbers(rows: np.ndarray) -> np.ndarray:
    """The rows in one bitset."""
    return np.flatnonzero(np.unpackbits(rows.astype("<u4").view(np.uint8), bitorder="little"))


def _packed(bits: np.ndarray) -> np.ndarray:
    return np.packbits(bits, axis=-1, bitorder="little").view("<u4")


def _digits(bitsets: Any, codes: Any) -> list[Any]:
    places, base = bitsets.shape[0], bitsets.shape[1] - 1
    codes = bitsets.__array_namespace__().minimum(codes, base**places - 1)
    return [codes // base**place % base for place in range(places)] if places > 1 else [codes]


def _equal(bitsets: Any, codes: Any, any_value: Any) -> Any:
    xp, every_row = bitsets.__array_namespace__(), bitsets.shape[1] - 1
    digits = (xp.where(any_value, every_row, digit) for digit in _digits(bitsets, codes))
    return reduce(and_, (bitsets[place].take(d, axis=0, mode="clip") for place, d in enumerate(digits)))


def _at_least(bitsets: Any, codes: Any) -> Any:
    lowest, *higher = _digits(bitsets, codes)
    rows = bitsets[0].take(lowest, axis=0, mode="clip")
    for entries, digit in zip(bitsets[1:], higher, strict=True):
        # A higher digit wins; an equal one leaves it to the lower digits.
        rows = entries.take(digit + 1, axis=0, mode="clip") | entries.take(digit, axis=0, mode="clip") & rows
    return rows
