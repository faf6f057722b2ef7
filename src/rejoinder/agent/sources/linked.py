"""Tables with `links`. A cell that holds another row's key is shown, and searched, as that row's name."""

from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from rejoinder.agent.sources.base import Amounts, Found, Row, Source, Tally
from rejoinder.tasks.constraints import BY_WORDS, EXCLUDING, Constraint, Order

_FEW, _MOST = 10, 10_000
"""Up to so many linked rows are looked up one by one, and so many are read at once."""


class Link(NamedTuple):
    """The table that a column points into."""

    source: Source
    label: str

    def row(self, cell: str) -> Row | None:
        """The row with this key, or else the only one with this name."""
        if not cell:
            return None
        if row := self.source.get(cell):
            return row
        named = self.source.search([Constraint(self.label, "is", (cell,))])
        return named.rows[0] if named.count == 1 else None

    def names(self, cells: Collection[str]) -> dict[str, str]:
        """A cell that is no row's key stands for itself."""
        rows = self.source.search([], limit=_MOST).rows if len(cells) > _FEW else map(self.source.get, cells)
        by_key = {row.key: row.cells[self.label] for row in rows if row}
        return {cell: by_key.get(cell) or cell for cell in cells}

    def on_cells(self, constraint: Constraint) -> Constraint:
        """A constraint on the names of linked rows, as one on what the cells hold."""
        by_words = constraint.operator in BY_WORDS
        named = Constraint(self.label, "contains" if by_words else "any of", constraint.values)
        rows = self.source.search([named], limit=_MOST).rows
        cells = [cell for row in rows for cell in (row.key, row.cells[self.label])]
        operator = "is not" if constraint.operator in EXCLUDING else "any of"
        return replace(constraint, operator=operator, values=(*constraint.values, *cells))


class LinkedSource:
    def __init__(self, source: Source, links: Mapping[str, Link]) -> None:
        self._source, self._links = source, links

    def search(
        self, constraints: Sequence[Constraint], order: Order | None = None, limit: int = 1, offset: int = 0
    ) -> Found:
        count, rows = self._source.search(self._on_cells(constraints), order, limit, offset)
        return Found(count, self._followed(rows))

    def get(self, key: str, constraints: Sequence[Constraint] = ()) -> Row | None:
        row = self._source.get(key, self._on_cells(constraints))
        return self._followed([row])[0] if row else None

    def values(self, slot: str, limit: int) -> list[str]:
        cells = self._source.values(slot, limit)
        return list(dict.fromkeys(self._links[slot].names(cells).values())) if slot in self._links else cells

    def tally(self, slot: str, constraints: Sequence[Constraint]) -> Tally:
        by_cell = self._source.tally(slot, self._on_cells(constraints))
        if slot not in self._links:
            return by_cell
        by_name = Counter[str]()
        for cell, name in self._links[slot].names(by_cell).items():
            by_name[name] += by_cell[cell]
        return dict(by_name.most_common())

    def amounts(self, slot: str, constraints: Sequence[Constraint]) -> Amounts:
        return self._source.amounts(slot, self._on_cells(constraints))

    def version(self) -> Hashable | None:
        versions = (self._source.version(), *(link.source.version() for link in self._links.values()))
        return None if None in versions else versions

    def _on_cells(self, constraints: Sequence[Constraint]) -> list[Constraint]:
        links = self._links
        return [links[each.slot].on_cells(each) if each.slot in links else each for each in constraints]

    def _followed(self, rows: list[Row]) -> list[Row]:
        for slot, link in self._links.items():
            targets = {cell: link.row(cell) for cell in {row.cells[slot] for row in rows}}
            rows = [_pointing(row, slot, targets[row.cells[slot]], link.label) for row in rows]
        return rows


def _pointing(row: Row, slot: str, target: Row | None, label: str) -> Row:
    if target is None:
        return row
    name = target.cells[label] or row.cells[slot]
    return replace(row, cells=row.cells | {slot: name}, links=row.links | {slot: target.key})
