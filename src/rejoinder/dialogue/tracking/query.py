"""Table queries: how many rows fit the belief, which of them to talk about, and which wish is in the way."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import and_
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.custom_batching import sequential_vmap
from jaxtyping import Array, Bool, Int, UInt32

from rejoinder.arrays.lanes import keep
from rejoinder.arrays.tracing import as_one_operation
from rejoinder.dialogue.ontology import NONE, DomainInts, DomainMask, FieldCodes, FieldMask, pick
from rejoinder.dialogue.tracking.layout import LongTable, Shelf
from rejoinder.dialogue.turns import LISTED
from rejoinder.dialogue.world import World
from rejoinder.tasks.tables.index import BEST, KNOWN, WORD, combine, lookups, rows_having, wish_parts

_VERY_LONG = 512
"""Words."""
Rows = UInt32[Array, "tables words"]
Skip = Callable[[Array, Callable[[], Array], Callable[[], Array]], Array]
"""Given whether some work is needless, what stands for it then, and the work. A batch cannot branch."""


def _never(needless: Array, otherwise: Callable[[], Array], work: Callable[[], Array]) -> Array:
    return work()


class Found(NamedTuple):
    count: DomainInts
    rows: Int[Array, "listed domains"]
    """The match to talk about, and those after it; NONE where they run out."""
    blocking: FieldMask
    """Where nothing matches, the wishes without any one of which something would."""
    alike: FieldCodes
    """How many of the matches have the same cell as the one to talk about."""


class _Query(NamedTuple):
    """Its fields begin with NONE, so each is one place further on."""

    codes: Int[Array, "fields 2"]
    adds: FieldMask
    wants_best: FieldMask
    ordered: FieldMask
    start: DomainInts
    backwards: DomainMask


def search(world: World, belief: FieldCodes, start: DomainInts, backwards: DomainMask) -> Found:
    """The row to talk about is the first match from `start` on, or else the first of all (the last, if
    `backwards`). A wish for the best puts the best matches first. A domain without a table has one match.
    """
    wishes, ordered = jnp.pad(belief, (1, 0)), jnp.pad(world.ordered, (1, 0))
    query = _Query(*lookups(wishes, ordered), wish_parts(wishes)[0] == BEST, ordered, start, backwards)
    one = jnp.ones(1, jnp.int32)
    found = [Found(one, jnp.zeros((LISTED, 1), jnp.int32), jnp.zeros(1, bool), one)]  # for NONE
    found += [_search_shelf(shelf, query) for shelf in world.shelves]
    # A long table fills the vector lanes by itself, so it is kept out of `lanewise`.
    found += [as_one_operation(_long_search(table))(table, query) for table in world.long_tables]
    count, rows, blocking, alike = (jnp.concatenate(parts, -1) for parts in zip(*found, strict=True))
    count, rows = (
        pick(count, world.table_of + 1),
        jnp.stack([pick(some, world.table_of + 1) for some in rows]),
    )
    return Found(
        count,
        jnp.where(jnp.arange(LISTED)[:, None] < count, rows, NONE),
        pick(blocking, world.column_of + 1) & world.spread(count == 0),
        pick(alike, world.column_of + 1),
    )


def _search_shelf(shelf: Shelf, query: _Query) -> Found:
    def meeting(codes: Int[Array, "columns tables 2"], adds: Array) -> Array:
        entries = shelf.first_entry[..., None] + jnp.minimum(codes, shelf.last_code[..., None]) - KNOWN
        pairs = pick(shelf.entries, entries)
        return combine(pairs[..., 0, :], pairs[..., 1, :], adds)

    def alike(matches: Rows, cells: Array) -> Array:
        better = jnp.where(pick(query.ordered, shelf.fields + 1), cells + 1, shelf.last_code)
        codes = jnp.stack([cells, better], -1)
        return _count(matches & meeting(codes, jnp.zeros((), bool))).ravel()

    codes = pick(query.codes.ravel(), 2 * (shelf.fields[..., None] + 1) + jnp.arange(2))
    return _scan(meeting(codes, pick(query.adds, shelf.fields + 1)), alike, shelf, query)


def _long_search(table: LongTable) -> Callable[[LongTable, _Query], Found]:
    """A very long table is searched for one episode at a time, so that its bitsets stay in the cache."""
    if table.every_row.size < _VERY_LONG or jax.default_backend() != "cpu":
        return _search_long
    return sequential_vmap(lambda table, query: _search_long(table, query, jax.lax.cond))


def _search_long(table: LongTable, query: _Query, skip: Skip = _never) -> Found:
    def meeting(bitsets: Array, ordered: bool, field: int) -> Rows:
        first, second = (rows_having(bitsets, ordered, code) for code in query.codes[field + 1])
        return keep(combine(first, second, query.adds[field + 1])[None])

    def alike(matches: Rows, cells: Array) -> Array:
        counts = []
        for bitsets, ordered, (cell,) in zip(table.bitsets, table.ordered, cells, strict=True):
            same = rows_having(bitsets, ordered, cell)
            counts.append(
                _count(matches & (same & ~rows_having(bitsets, True, cell + 1) if ordered else same))
            )
        return jnp.concatenate(counts)

    return _scan(list(map(meeting, table.bitsets, table.ordered, table.fields)), alike, table, query, skip)


def _scan(
    met: Sequence[Rows] | Array,
    count_alike: Callable[[Rows, Array], Array],
    tables: Shelf | LongTable,
    query: _Query,
    skip: Skip = _never,
) -> Found:
    """`met` has, for each column, the rows of each table that meet its wish."""
    matches, wanted = reduce(and_, met), pick(query.wants_best, tables.sliced + 1)
    count = _count(matches)

    def best() -> Rows:
        rows = matches
        for first in range(0, len(wanted), WORD):
            rows = _best(rows, tables.slices[first : first + WORD], wanted[first : first + WORD])
        return rows

    def blocking() -> Array:
        so_far, near = met[0], tables.every_row
        for rows in met[1:]:
            so_far, near = so_far & rows, so_far | (near & rows)
        return jnp.concatenate([keep(jax.lax.reduce_or(near & ~rows, [1])) != 0 for rows in met])

    domains, preferred = jnp.asarray(tables.domains), skip(~wanted.any(), lambda: matches, best)
    rows = [_next_row(preferred, pick(query.start, domains), pick(query.backwards, domains))]
    while len(rows) < LISTED:
        rows.append(_next_row(matches, rows[-1] + 1, jnp.zeros(1, bool)))
    cells, size = pick(tables.cells, tables.first_cell + rows[0]), len(met) * len(count)
    return Found(
        count,
        jnp.stack(rows),
        skip(count.all(), lambda: jnp.zeros(size, bool), blocking),
        skip((count < 2).all(), lambda: jnp.ones(size, jnp.int32), lambda: count_alike(matches, cells)),
    )


def _count(rows: Rows) -> Array:
    return jax.lax.population_count(rows).sum(-1).astype(jnp.int32)


def _best(rows: Rows, slices: UInt32[Array, "bits tables words"], wanted: Bool[Array, "bits tables"]) -> Rows:
    """Those of `rows` that rank highest by the `wanted` slices, of which there may be 32.

    Each word finds its own best and spells out their rank, so that the words are compared only once.
    """
    rank = jnp.zeros_like(rows)
    for having, counts in zip(slices, wanted, strict=True):
        higher = rows & having * counts[:, None]
        rows, rank = jnp.where(higher != 0, higher, rows), 2 * rank + (higher != 0)
    return rows * (rank == rank.max(-1, keepdims=True))


def _next_row(rows: Rows, start: Int[Array, " tables"], backwards: Bool[Array, " tables"]) -> Array:
    """Meaningless for a table without rows."""
    words = rows.shape[-1]
    place = jnp.arange(words)
    # Rank the words, so that one minimum finds the word; only then look for its bit.
    rest = jnp.where(backwards[:, None], 3 * words - 1 - place, words + place)
    onwards = _from(rows, start[:, None] - WORD * place)
    rank = jnp.where(onwards != 0, place, jnp.where(rows != 0, rest, 3 * words)).min(-1)
    at = jnp.where(rank < 2 * words, rank % words, 3 * words - 1 - rank)
    word = _from(pick(rows.ravel(), words * jnp.arange(len(rows)) + at), (rank < words) * (start - WORD * at))
    return WORD * at + jnp.where(rank < 2 * words, _lowest_bit(word), _highest_bit(word))


def _from(words: Array, bit: Array) -> Array:
    skipped = jnp.clip(bit, 0, WORD).astype(jnp.uint32)
    return words >> skipped << skipped


def _highest_bit(words: Array) -> Array:
    return WORD - 1 - jax.lax.clz(words).astype(jnp.int32)


def _lowest_bit(words: Array) -> Array:
    return _highest_bit(words & -words)
