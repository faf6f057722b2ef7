"""A task as arrays. Vectors run over its fields (F), its domains (D) or its acts."""

from typing import Self

import equinox as eqx
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from rejoinder.dialogue.tracking.layout import LongTable, Shelf, arrange
from rejoinder.tasks.tables.index import NOT, PAIR, wish_parts
from rejoinder.tasks.task import Field, Task
from rejoinder.tasks.values import UNSET

FieldMask = Bool[Array, " fields"]
FieldCodes = Int[Array, " fields"]
DomainMask = Bool[Array, " domains"]
DomainInts = Int[Array, " domains"]

NONE = -1
"""No row, no field, no domain, or no value told."""


class World(eqx.Module):
    informable: int = eqx.field(static=True)
    """The first so many fields are those that users give values to."""
    shelves: list[Shelf]
    long_tables: list[LongTable]
    column_of: FieldCodes
    """A searched field's place among the columns of the shelves and then the long tables, or NONE."""
    table_of: DomainInts
    """A domain's place among those tables, or NONE."""
    at_place: Bool[Array, "places fields"]
    """The fields that are their domain's first searched column, its second, and so on."""

    member: Bool[Array, "domains fields"]
    fields_of: Int[Array, "most domains"]
    """Each domain's fields, over and over until the column is full."""
    domain_of: FieldCodes
    searched: FieldMask
    required: FieldMask
    detail: FieldMask
    either: FieldMask
    """Booking details of which one is enough, such as a taxi's two times."""
    ordered: FieldMask
    deadline: FieldMask
    """Bounds of the form "by this time"."""
    label: FieldMask
    unique: FieldMask
    """Searched labels that pick out one row."""
    requestable: FieldMask
    kin: Bool[Array, "fields fields"]
    """Pairs of fields in different domains that have one name and one vocabulary."""

    has_table: DomainMask
    bookable: DomainMask
    """Domains with a table and booking details."""
    label_of: DomainInts

    all_cells: Int[Array, " cells"]
    first_cell: FieldCodes
    all_choices: Int[Array, " choices"]
    first_choice: FieldCodes
    choice_count: FieldCodes
    items: dict[int, Int[Array, "items codes"]]
    """For each field of list cells, the items of the cell that has each code."""

    @classmethod
    def of(cls, task: Task) -> Self:
        fields, domains = task.fields, task.domains
        domain_of = np.array([each.domain.number for each in fields], np.int32)
        cell_counts = np.array([len(each.cells) for each in fields], np.int32)
        choice_counts = np.array([len(each.choices) for each in fields], np.int32)
        label = np.array([each is each.domain.label for each in fields])
        searched = np.array([each.searched for each in fields])
        scale = [each.vocabulary for each in fields]
        vocabulary_of = np.array([id(each.vocabulary) for each in fields])
        slot_of = np.array([each.slot.casefold() for each in fields])
        shelves, long_tables = arrange(domains)
        tables: list[Shelf | LongTable] = [*shelves, *long_tables]
        columns = [number for table in tables for number in np.ravel(table.fields).tolist()]
        searchable = [number for table in tables for number in np.ravel(table.domains).tolist()]
        place = np.array([each.domain.searched.index(each) if each.searched else NONE for each in fields])
        own = [np.flatnonzero(domain_of == domain.number) for domain in domains]
        arrays = {
            "column_of": np.array(
                [columns.index(f.number) if f.searched else NONE for f in fields], np.int32
            ),
            "table_of": np.array(
                [searchable.index(d.number) if d.searched else NONE for d in domains], np.int32
            ),
            "at_place": place == np.arange(max(place.max() + 1, 1))[:, None],
            "member": domain_of == np.arange(len(domains))[:, None],
            "fields_of": np.stack([np.resize(some, max(map(len, own))) for some in own], 1, dtype=np.int32),
            "domain_of": domain_of,
            "searched": searched,
            "required": [each.slot in each.domain.schema.required for each in fields],
            "detail": [each.detail for each in fields],
            "either": [
                f.detail and any(f.slot in pair for pair in f.domain.schema.after.items()) for f in fields
            ],
            "ordered": [each.ordered for each in fields],
            "deadline": [getattr(s, "is_time", False) and getattr(s, "at_most", False) for s in scale],
            "label": label,
            "unique": label & searched & [len(np.unique(each.cells)) == len(each.cells) for each in fields],
            "requestable": [each.requested for each in fields],
            "kin": (vocabulary_of[:, None] == vocabulary_of)
            & (slot_of[:, None] == slot_of)
            & (domain_of[:, None] != domain_of),
            "has_table": [domain.has_table for domain in domains],
            "bookable": [domain.has_table and bool(domain.details) for domain in domains],
            "label_of": np.int32([domain.label.number if domain.label else 0 for domain in domains]),  # type: ignore[arg-type]
            "all_cells": np.concatenate([each.cells for each in fields]),
            "first_cell": cell_counts.cumsum(dtype=np.int32) - cell_counts,
            "all_choices": np.concatenate([*(each.choices for each in fields), [UNSET]], dtype=np.int32),
            "first_choice": choice_counts.cumsum(dtype=np.int32) - choice_counts,
            "choice_count": choice_counts,
        }
        return cls(
            informable=task.informable,
            shelves=shelves,
            long_tables=long_tables,
            items={f.number: _items_by_code(f) for f in fields if f.searched and f.items.shape[1] > 1},  # type: ignore[misc]
            **{name: np.asarray(array) for name, array in arrays.items()},  # type: ignore[arg-type]
        )

    @property
    def fields(self) -> int:
        return self.member.shape[1]

    @property
    def domains(self) -> int:
        return self.member.shape[0]

    def any_in_domain(self, mask: FieldMask) -> DomainMask:
        return pick(mask, self.fields_of).any(0)

    def count_in_domain(self, mask: FieldMask) -> Float[Array, " domains"]:
        # As a product this is one fast kernel, which XLA does not recompute in every consumer.
        return self.member.astype(np.float32) @ mask.astype(np.float32)

    def missing_details(self, belief: FieldCodes) -> FieldMask:
        one_is_known = self.spread(self.any_in_domain(self.either & (belief > UNSET)))
        return self.detail & (belief == UNSET) & ~(self.either & one_is_known)

    def spread(self, by_domain: Array) -> Array:
        """Each field gets its domain's entry."""
        return pick(by_domain, self.domain_of)

    def cells(self, rows: DomainInts) -> FieldCodes:
        """The cells of one row of each domain. Meaningless for booking details and for missing rows."""
        return pick(self.all_cells, self.first_cell + self.spread(rows))

    def meets(self, cells: FieldCodes, want: FieldCodes) -> FieldMask:
        """Whether each cell meets its field's wish, if there is one."""
        kind, first, second = wish_parts(want)
        holds = (cells == first) | ((kind == PAIR) & (cells == second))
        for number, items in self.items.items():
            held = items.take(cells[number], axis=1, mode="clip")
            in_list = ((held == first[number]) | ((kind[number] == PAIR) & (held == second[number]))).any()
            holds |= in_list & (np.arange(self.fields) == number)
        holds |= self.ordered & (cells > first) & ((kind != PAIR) | (cells < second))
        return (want <= UNSET) | ((cells > UNSET) & (holds ^ (kind == NOT)))

    def other_values(self, codes: FieldCodes, lots: Array) -> FieldCodes:
        """For each field a value unlike its code, if it has another, drawn by a lot between 0 and 1."""
        place = (lots * (self.choice_count - 1)).astype(np.int32)
        drawn = pick(self.all_choices, self.first_choice + place)
        last = pick(self.all_choices, self.first_choice + self.choice_count - 1)
        return (drawn + (drawn == codes) * (last - drawn)) * (self.choice_count > 0)


def _items_by_code(each: Field) -> np.ndarray:
    items = np.zeros((each.items.shape[1], len(each.vocabulary) + 2), np.int32)
    items[:, each.cells] = each.items.T
    return items


def pick(values: Array, index: Array) -> Array:
    """`values[index]`, where an index out of range gives the nearest entry."""
    return values.take(index, axis=0, mode="clip")
