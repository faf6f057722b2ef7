"""Typed features as the tracker's arrays, and its arrays as typed choices. Masks are in compact form.

Values become hashes, as the tracker only asks whether two are the same. So the policy sees the flags that
it was trained on, and never a value.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from rejoinder.agent.policy.features import Choices, DomainFeatures, Memory, TurnFeatures
from rejoinder.arrays.compact import compact, flag
from rejoinder.dialogue.ontology import NONE, DomainInts, DomainMask, FieldCodes, FieldMask
from rejoinder.dialogue.tracking.tracker import splitting
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.task import Domain, Field, Task
from rejoinder.tasks.values import DONT_CARE, UNSET


class CodedValues(NamedTuple):
    """The tracker's arrays of these names, as the handlers have left them."""

    belief: FieldCodes
    current: FieldCodes
    count: DomainInts
    focus: DomainInts
    confidence: Any
    """Of this turn's values alone."""


class CodedFlags(NamedTuple):
    """Those of `DomainFeatures`, set only in the domains that were `raised`."""

    informed: FieldMask
    requested: FieldMask
    blocking: FieldMask
    told: FieldMask
    splits: FieldMask
    halves: FieldMask
    raised: DomainMask
    searched: DomainMask
    """Where `splits` and `halves` are new."""
    mentioned: DomainMask
    wants_offer: DomainMask
    wants_another: DomainMask
    wants_list: DomainMask
    wants_booking: DomainMask
    declined: DomainMask
    full: DomainMask
    answered: DomainMask


class GeneralFlags(NamedTuple):
    """Those of `TurnFeatures`."""

    closes: Any
    affirms: Any
    negates: Any
    unclear: Any


class CodedChoices(NamedTuple):
    """As `Choices`: four masks of fields, and then masks of domains."""

    of_fields: tuple[FieldMask, ...]
    of_domains: tuple[DomainMask, ...]


class Coder:
    def __init__(self, task: Task) -> None:
        self._domains = {domain.name: _DomainCoder(domain) for domain in task.domains}
        self._sure = np.ones(len(task.fields), np.float32)

    def encode(self, memory: Memory, features: TurnFeatures) -> tuple[CodedValues, CodedFlags]:
        values = CodedValues(
            memory.belief.copy(),
            memory.current.copy(),
            memory.count.copy(),
            memory.focus.copy(),
            self._sure.copy(),
        )
        flags = _NO_FLAGS
        for part in features.domains:
            coder = self._domains[part.domain.name]
            coder.write_values(values, part)
            flags = coder.add_flags(flags, part)
        return values._replace(confidence=compact(values.confidence)), flags

    def decode(self, coded: CodedChoices, speaks_of: DomainMask) -> dict[str, Choices]:
        return {name: coder.choices(coded) for name, coder in self._domains.items() if speaks_of & coder.flag}


_NO_FLAGS = CodedFlags(*[0] * len(CodedFlags._fields))


class _DomainCoder:
    def __init__(self, domain: Domain) -> None:
        self.flag, self._domain = flag(domain.number), domain
        self._flags = _flags_of(domain.fields.values())
        self._askable = _flags_of([*domain.searched, *domain.details])

    def write_values(self, values: CodedValues, part: DomainFeatures) -> None:
        self._write_row(values, part)
        self._write_constraints(values, part)
        self._write_details(values, part)
        for slot, confidence in part.informed.items():
            if confidence < 1:
                values.confidence[self._domain.fields[slot].number] = confidence

    def add_flags(self, flags: CodedFlags, part: DomainFeatures) -> CodedFlags:
        splits, halves = self._splitting(part)
        return CodedFlags(
            flags.informed | _mask(self._askable, part.informed),
            flags.requested | _mask(self._flags, part.requested),
            flags.blocking | _mask(self._askable, part.blocking),
            flags.told | _mask(self._flags, part.told),
            flags.splits | splits,
            flags.halves | halves,
            flags.raised | self.flag,
            flags.searched | (0 if part.alike is None else self.flag),
            flags.mentioned | (self.flag if part.mentioned else 0),
            flags.wants_offer | (self.flag if part.wants_offer else 0),
            flags.wants_another | (self.flag if part.wants_another else 0),
            flags.wants_list | (self.flag if part.wants_list else 0),
            flags.wants_booking | (self.flag if part.wants_booking else 0),
            flags.declined | (self.flag if part.declined else 0),
            flags.full | (self.flag if part.full else 0),
            flags.answered | (self.flag if part.answered else 0),
        )

    def choices(self, coded: CodedChoices) -> Choices:
        tells, asks, checks, relaxes = coded.of_fields
        return Choices(
            _slots(self._flags, tells),
            _slots(self._askable, asks),
            _slots(self._askable, checks),
            _slots(self._askable, relaxes),
            *[mask & self.flag != 0 for mask in coded.of_domains],
        )

    def _splitting(self, part: DomainFeatures) -> tuple[int, int]:
        splits = halves = 0
        for slot, alike in (part.alike or {}).items():
            does_split, does_halve = splitting(alike, part.matches)
            splits |= self._askable[slot] * does_split
            halves |= self._askable[slot] * does_halve
        return splits, halves

    def _write_row(self, values: CodedValues, part: DomainFeatures) -> None:
        domain = self._domain
        row = _code(part.focus.key) if part.focus else NONE
        if row != values.focus[domain.number]:
            cells = part.focus.cells if part.focus else {}
            for slot, each in domain.fields.items():
                values.current[each.number] = _code(cells.get(slot, ""))
        values.focus[domain.number] = row
        values.count[domain.number] = max(part.matches, row != NONE) if domain.has_table else 1

    def _write_constraints(self, values: CodedValues, part: DomainFeatures) -> None:
        waived = self._domain.schema.required if part.named else ()
        for each in self._domain.searched:
            if constraints := part.constraints.get(each.slot):
                values.belief[each.number] = _constraints_code(constraints)
            elif part.order and part.order.slot == each.slot:  # to the simulator, a wish for the best
                values.belief[each.number] = _code("highest" if part.order.descending else "lowest")
            else:
                is_open = constraints is None and each.slot not in waived
                values.belief[each.number] = UNSET if is_open else DONT_CARE

    def _write_details(self, values: CodedValues, part: DomainFeatures) -> None:
        for each in self._domain.details:
            text = part.details.get(each.slot)
            code = UNSET if text is None else _code(text) or DONT_CARE
            values.belief[each.number] = values.current[each.number] = code


def _flags_of(fields: Iterable[Field]) -> dict[str, int]:
    return {each.slot: flag(each.number) for each in fields}


def _mask(flags: dict[str, int], slots: Iterable[str]) -> int:
    mask = 0
    for slot in slots:
        mask |= flags.get(slot, 0)
    return mask


def _slots(flags: dict[str, int], mask: int) -> list[str]:
    return [slot for slot, its_flag in flags.items() if mask & its_flag] if mask else []


@lru_cache(maxsize=4096)
def _code(text: str) -> int:
    return crc32(text.encode(errors="replace")) % 2**30 + 1 if text else UNSET


@lru_cache(maxsize=256)
def _constraints_code(constraints: tuple[Constraint, ...]) -> int:
    return _code("|".join([part for each in constraints for part in (each.operator, *each.values)]).lower())
