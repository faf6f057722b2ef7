"""A task's domains and slots as arrays, without its rows. Vectors run over its fields or its domains.

The tracker and the rules need no more than this. They call `world.xp` where they would call NumPy, so that
the same code runs on NumPy in a live turn and on JAX in the simulator, whose `World` extends this class.
"""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from rejoinder.arrays.shapes import Array, Bool, Float, Int
from rejoinder.tasks.task import Task
from rejoinder.tasks.values import UNSET

FieldMask = Bool[Array, " fields"]
FieldCodes = Int[Array, " fields"]
DomainMask = Bool[Array, " domains"]
DomainInts = Int[Array, " domains"]

NONE = -1
"""No row, no field, no domain, or no value told."""


@dataclass(eq=False)
class Ontology:
    xp: ClassVar[Any] = np

    informable: int = field(metadata={"static": True})
    """The first so many fields are those that users give values to."""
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

    @classmethod
    def of(cls, task: Task) -> Self:
        fields, domains = task.fields, task.domains
        domain_of = np.array([each.domain.number for each in fields], np.int32)
        label = np.array([each is each.domain.label for each in fields])
        searched = np.array([each.searched for each in fields])
        scale = [each.vocabulary for each in fields]
        vocabulary_of = np.array([id(each.vocabulary) for each in fields])
        slot_of = np.array([each.slot.casefold() for each in fields])
        place = np.array([each.domain.searched.index(each) if each.searched else NONE for each in fields])
        own = [np.flatnonzero(domain_of == domain.number) for domain in domains]
        arrays = {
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
        }
        return cls(task.informable, **{name: np.asarray(array) for name, array in arrays.items()})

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


def pick(values: Array, index: Array) -> Array:
    """`values[index]`, where an index out of range gives the nearest entry."""
    return values.take(index, axis=0, mode="clip")
