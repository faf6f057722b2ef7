"""New goals that always have a solution.

A goal's outline (its domains, and which slots it constrains, asks, books and falls back on) comes from
a training goal, or is made up from the schema. Its values are then read off a random row.
"""

from __future__ import annotations  # or naming `np.random` would import it into every chat

from collections.abc import Sequence

import numpy as np

from rejoinder.tasks.goals import ABSENT, Goal, blank_goals, has_match, link_entities, playable_goals
from rejoinder.tasks.task import Domain, Field, Task
from rejoinder.tasks.values import UNSET

MADE_UP_SHARE = 0.1
"""Of the outlines, beside logged ones. They cover the slots and domains that the logs do not."""
ENOUGH_GOALS = 50
"""Fewer logged goals than this are too few to score on, and give a smaller share of the outlines."""
_TRIES = 8


def sample_goals(
    task: Task, count: int, seed: int, among: Sequence[Domain] = (), curious: bool = False
) -> Goal:
    """`count` goals. With `among`, all outlines are made up, from those domains.

    `curious` users also ask about slots that the schema does not list under `request`, as real ones may.
    """
    rng = np.random.default_rng(seed)
    goals = _made_up_outlines(task, among or task.domains, count, rng)
    logged = playable_goals(task, [] if among else [dialogue.goal for dialogue in task.split("train")])
    if len(logged.want):
        rows = np.flatnonzero(
            rng.random(count) >= max(MADE_UP_SHARE, 1 - len(logged.want) / ENOUGH_GOALS / 4)
        )
        drawn = logged.select(rng.integers(len(logged.want), size=len(rows)))
        for part, replacement in zip(goals, drawn, strict=True):
            part[rows] = replacement
    if not curious:
        goals.asks[
            :,
            [
                each.number
                for each in task.fields
                if each.searched and each.slot not in each.domain.schema.request
            ],
        ] = False
    falls_back = goals.first != goals.want
    for domain in task.domains:
        rows = np.flatnonzero(goals.order[:, domain.number] != ABSENT)
        want = goals.want[rows]
        _fill_constraints(domain, want, rng)
        _fill_details(domain, want, rng)
        goals.want[rows] = want
        numbers = np.array([each.number for each in domain.fields.values()])
        goals.first[np.ix_(rows, numbers)] = _first_choices(domain, want, falls_back[rows], rng)[:, numbers]
    return goals


def _made_up_outlines(task: Task, domains: Sequence[Domain], count: int, rng: np.random.Generator) -> Goal:
    goals = blank_goals(task, count)
    sizes = rng.choice([1, 2, 3], count, p=[0.35, 0.5, 0.15])
    lots = rng.random((count, len(domains)))
    chosen = lots.argsort(1).argsort(1) < sizes[:, None]
    comes_last = np.array([bool(domain.schema.takes) for domain in domains])
    places = np.where(chosen, lots + comes_last, 3).argsort(1).argsort(1)
    for column, domain in enumerate(domains):
        rows = np.flatnonzero(chosen[:, column])
        goals.order[rows, domain.number] = places[rows, column]
        part = goals.select(rows)
        _outline_wish(domain, part, rng)
        goals.want[rows], goals.first[rows], goals.asks[rows] = part.want, part.first, part.asks
    linking = [domain.fields[slot].number for domain in domains for slot in domain.schema.takes]
    wanted, goals.want[:, linking] = goals.want[:, linking], UNSET
    link_entities(task, goals)
    goals.want[:, linking] = goals.first[:, linking] = wanted * (goals.source[:, linking] == ABSENT)
    return goals


def _outline_wish(domain: Domain, part: Goal, rng: np.random.Generator) -> None:
    """Mark the wanted slots of one domain with a 1, and those with another first choice with a 2 there."""
    count, label = len(part.want), domain.label
    everyone = np.ones(count, bool)

    def some(fields: list[Field], chance: float, at_least_one: np.ndarray) -> tuple[list[int], np.ndarray]:
        lots = rng.random((count, len(fields)))
        lowest = lots == lots.min(1, keepdims=True, initial=1)
        return [each.number for each in fields], (lots < chance) | (lowest & at_least_one[:, None])

    features = [each for each in domain.searched if each is not label]
    numbers, constrained = some(features, min(0.65, 4 / max(len(features), 1)), everyone)
    by_name = (rng.random(count) < (0.2 if features else 1)) & (label in domain.searched)
    part.want[:, numbers] = constrained & ~by_name[:, None]
    part.want[:, [domain.fields[slot].number for slot in domain.schema.required]] = ~by_name[:, None]
    if label:
        part.want[:, label.number] = by_name
    books = (rng.random(count) < (0.55 if domain.has_table else 1)) & bool(domain.details)
    part.want[:, [each.number for each in domain.details]] = books[:, None]

    requested = [domain.fields[slot] for slot in domain.schema.request or domain.schema.answers]
    numbers, asked = some(features, 0.12, ~everyone)
    part.asks[:, numbers] = asked
    numbers, asked = some(requested, min(0.45, 2 / max(len(requested), 1)) if domain.has_table else 1, ~books)
    part.asks[:, numbers] |= asked
    part.asks[:] &= part.want == UNSET

    part.first[:] = np.where(part.first == UNSET, part.want, part.first)
    for fields, chance in ((domain.searched, 0.3), (domain.details if domain.has_table else [], 0.2)):
        numbers, changed = some(fields, 0, rng.random(count) < chance)
        part.first[:, numbers] = part.want[:, numbers] * (1 + changed)


def _fill_constraints(domain: Domain, want: np.ndarray, rng: np.random.Generator) -> None:
    """Read the constraints off a random row. An unknown cell constrains nothing."""
    rows = rng.integers(domain.table.rows, size=len(want))
    for column in domain.searched:
        codes = column.cells[rows]
        if column.ordered and len(column.choices):  # a nearby bound that the row meets
            looser = np.searchsorted(column.choices, codes, "right") - 1 - rng.integers(4, size=len(want))
            codes = np.minimum(codes, column.choices[np.maximum(looser, 0)])
        want[:, column.number] = np.where(want[:, column.number] != UNSET, codes, UNSET)
    for one, other in domain.schema.differ:
        if domain.fields[other].searched:
            want[_clashes(domain, want, one, other), domain.fields[other].number] = UNSET


def _fill_details(domain: Domain, want: np.ndarray, rng: np.random.Generator) -> None:
    for detail in domain.details:
        wanted = want[:, detail.number] != UNSET
        want[wanted, detail.number] = _draw(detail, wanted.sum(), rng)
    for one, other in domain.schema.differ:
        if (detail := domain.fields[other]).detail:
            clash = _clashes(domain, want, one, other)
            want[clash, detail.number] = _other_than(detail, want[clash, detail.number], rng)
    for later, earlier in domain.schema.after.items():
        if domain.fields[later].detail and domain.fields[earlier].detail:  # one time fixes the other
            pair = np.array([domain.fields[later].number, domain.fields[earlier].number])
            both = np.flatnonzero(want[:, pair].all(1))
            want[both, rng.choice(pair, len(both))] = UNSET


def _first_choices(
    domain: Domain, want: np.ndarray, falls_back: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Other values in the slots that fall back: constraints that no row meets, and any other details."""
    first, falls_back = want.copy(), falls_back & (want != UNSET)
    rows = np.flatnonzero(falls_back[:, [column.number for column in domain.searched]].any(1))
    for _ in range(_TRIES if len(rows) else 0):
        trial = want[rows]
        for column in domain.searched:
            changed = falls_back[rows, column.number]
            trial[changed, column.number] = _draw(column, changed.sum(), rng)
        fails = ~has_match(domain, trial)
        first[rows[fails]] = trial[fails]
        rows = rows[~fails]
    for detail in domain.details:
        changed = falls_back[:, detail.number]
        first[changed, detail.number] = _other_than(detail, want[changed, detail.number], rng)
    for one, other in domain.schema.differ:
        clash = _clashes(domain, first, one, other)
        first[clash] = want[clash]
    return first


def _clashes(domain: Domain, want: np.ndarray, one: str, other: str) -> np.ndarray:
    codes = want[:, domain.fields[one].number]
    return (codes != UNSET) & (codes == want[:, domain.fields[other].number])


def _draw(each: Field, count: int, rng: np.random.Generator) -> np.ndarray:
    return rng.choice(each.choices, count) if len(each.choices) else np.zeros(count, np.int32)


def _other_than(each: Field, codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if len(each.choices) < 2:
        return codes
    step = rng.integers(1, len(each.choices), size=len(codes))
    return each.choices[(np.searchsorted(each.choices, codes) + step) % len(each.choices)]
