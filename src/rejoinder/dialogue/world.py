"""A task as arrays for the simulator: its ontology, and the rows of its tables."""

import dataclasses
from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from rejoinder.dialogue.ontology import NONE, DomainInts, FieldCodes, FieldMask, Ontology, pick
from rejoinder.dialogue.rules.registry import GUIDED, Rules
from rejoinder.dialogue.tracking.layout import LongTable, Shelf, arrange
from rejoinder.learn.environment import Spec
from rejoinder.learn.spaces import ActSet
from rejoinder.tasks.tables.index import NOT, PAIR, wish_parts
from rejoinder.tasks.task import Field, Task
from rejoinder.tasks.values import UNSET

HORIZON = 40

jax.tree_util.register_static(Rules)  # programs take them beside a world


class World(eqx.Module, Ontology):
    xp: ClassVar[Any] = jnp

    shelves: list[Shelf]
    long_tables: list[LongTable]
    column_of: FieldCodes
    """A searched field's place among the columns of the shelves and then the long tables, or NONE."""
    table_of: DomainInts
    """A domain's place among those tables, or NONE."""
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
        cell_counts = np.array([len(each.cells) for each in fields], np.int32)
        choice_counts = np.array([len(each.choices) for each in fields], np.int32)
        shelves, long_tables = arrange(domains)
        tables: list[Shelf | LongTable] = [*shelves, *long_tables]
        columns = [number for table in tables for number in np.ravel(table.fields).tolist()]
        searchable = [number for table in tables for number in np.ravel(table.domains).tolist()]
        arrays = {
            "column_of": np.array(
                [columns.index(f.number) if f.searched else NONE for f in fields], np.int32
            ),
            "table_of": np.array(
                [searchable.index(d.number) if d.searched else NONE for d in domains], np.int32
            ),
            "all_cells": np.concatenate([each.cells for each in fields]),
            "first_cell": cell_counts.cumsum(dtype=np.int32) - cell_counts,
            "all_choices": np.concatenate([*(each.choices for each in fields), [UNSET]], dtype=np.int32),
            "first_choice": choice_counts.cumsum(dtype=np.int32) - choice_counts,
            "choice_count": choice_counts,
        }
        return cls(
            **vars(Ontology.of(task)),
            shelves=shelves,
            long_tables=long_tables,
            items={f.number: _items_by_code(f) for f in fields if f.searched and f.items.shape[1] > 1},  # type: ignore[misc]
            **{name: np.asarray(array) for name, array in arrays.items()},  # type: ignore[arg-type]
        )

    def spec(self, rules: Rules = GUIDED) -> Spec:
        """The world must hold real arrays."""
        layout = rules.layout(self.ontology())
        space = ActSet(len(layout.act_groups), layout.act_groups)
        return Spec(layout.features, space, HORIZON, layout.roles, layout.prompts)

    def ontology(self) -> Ontology:
        """On NumPy, so that working with it compiles nothing."""
        names = [each.name for each in dataclasses.fields(Ontology)]
        return Ontology(**jax.device_get({name: getattr(self, name) for name in names}))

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
