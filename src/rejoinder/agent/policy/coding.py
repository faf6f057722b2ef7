"""Typed features as the tracker's arrays, and its arrays as typed choices.

Values become hashes, as the tracker only asks whether two are the same. So the policy sees the flags that
it was trained on, and never a value.
"""

from functools import lru_cache
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from rejoinder.agent.policy.features import Choices, DomainFeatures, Memory, TurnFeatures
from rejoinder.dialogue.ontology import NONE, Ontology
from rejoinder.dialogue.tracking.tracker import Lookup
from rejoinder.dialogue.turns import SystemTurn, silent_user
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.task import Task
from rejoinder.tasks.values import DONT_CARE, UNSET


class Heard(NamedTuple):
    tracker: Any
    turn: Any
    found: Any
    answered: Any
    """By domain, as is `declined`."""
    declined: Any


def encode(world: Ontology, memory: Memory, features: TurnFeatures) -> Heard:
    tracker = Memory(*map(np.array, memory))
    turn = silent_user(world)._replace(
        closes=np.array(features.closes),
        affirms=np.array(features.affirms),
        negates=np.array(features.negates),
    )
    carried = memory.belief, memory.count, memory.focus, memory.current, memory.blocking
    found = Lookup(np.zeros(world.fields, bool), *map(np.array, carried))
    heard = Heard(tracker, turn, found, np.zeros(world.domains, bool), tracker.declined.copy())
    for part in features.domains:
        _encode_row(heard, part, features.in_words)
        _encode_constraints(heard, part)
        _encode_booking(heard, part)
        _encode_requests(heard, part)
    return heard


def _encode_row(heard: Heard, part: DomainFeatures, in_words: bool) -> None:
    domain, found = part.domain, heard.found
    row = _code(part.focus.key) if part.focus else NONE
    if row != found.focus[domain.number]:
        cells = part.focus.cells if part.focus else {}
        for slot, each in domain.fields.items():
            found.current[each.number] = _code(cells.get(slot, ""))
            if in_words:
                heard.tracker.told[each.number] = NONE
    found.focus[domain.number] = row
    found.count[domain.number] = max(part.matches, row != NONE) if domain.has_table else 1


def _encode_constraints(heard: Heard, part: DomainFeatures) -> None:
    found = heard.found
    for each in part.domain.searched:
        if (constraints := part.constraints.get(each.slot)) is None:
            is_waived = part.named and each.slot in part.domain.schema.required
            found.belief[each.number] = DONT_CARE if is_waived else UNSET
        else:
            found.belief[each.number] = _constraints_code(constraints) or DONT_CARE
            found.informed[each.number] = each.slot in part.informed
            if constraints:
                heard.turn.confidence[each.number] = min(constraints[-1].confidence, 1)
        found.blocking[each.number] = each.slot in part.blocking


def _encode_booking(heard: Heard, part: DomainFeatures) -> None:
    found, number = heard.found, part.domain.number
    for each in part.domain.details:
        text = part.details.get(each.slot)
        code = UNSET if text is None else _code(text) or DONT_CARE
        found.belief[each.number] = found.current[each.number] = code
        found.informed[each.number] = text is not None and each.slot in part.informed
        if part.booked is not None:
            heard.tracker.booked_with[each.number] = code
    if part.booked is not None:
        heard.tracker.booked[number] = found.focus[number] if part.booked else NONE
    heard.turn.books[number], heard.declined[number] = part.wants_booking, part.declined


def _encode_requests(heard: Heard, part: DomainFeatures) -> None:
    fields, number = part.domain.fields, part.domain.number
    for slot in part.requested:
        heard.turn.requests[fields[slot].number] = True
    for slot in part.told:
        heard.tracker.told[fields[slot].number] = heard.found.current[fields[slot].number]
    heard.turn.opens[number], heard.turn.picks[number] = True, part.wants_offer
    heard.answered[number] = part.answered


@lru_cache(maxsize=4096)
def _code(text: str) -> int:
    return crc32(text.encode(errors="replace")) % 2**30 + 1 if text else UNSET


@lru_cache(maxsize=256)
def _constraints_code(constraints: tuple[Constraint, ...]) -> int:
    return _code("|".join([part for each in constraints for part in (each.operator, *each.values)]).lower())


def choices_in(task: Task, reply: SystemTurn) -> dict[str, Choices]:
    acts, found = reply.acts, {}
    flags = (
        acts.count,
        acts.recommend,
        reply.lists,
        acts.no_offer,
        acts.offer_booking,
        acts.book,
        acts.no_booking,
    )
    for domain in task.domains:
        choices = Choices(
            [slot for slot, each in domain.fields.items() if reply.values[each.number] != NONE],
            [each.slot for each in (*domain.searched, *domain.details) if acts.request[each.number]],
            [each.slot for each in domain.searched if reply.checks[each.number]],
            [each.slot for each in domain.searched if reply.relaxes[each.number]],
            *[bool(flag[domain.number]) for flag in flags],
        )
        if any(choices):
            found[domain.name] = choices
    return found
