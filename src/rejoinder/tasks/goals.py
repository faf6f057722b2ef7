"""Goals as arrays, and their translation to and from the logged form."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rejoinder.tasks.corpus import Wish
from rejoinder.tasks.tables.operators import wish_text
from rejoinder.tasks.task import Domain, Task
from rejoinder.tasks.values import DONT_CARE, UNSET

ABSENT = -1
AMENDS, ADDS, CANCELS = 1, 2, 3
"""What a user may do once they have a booking."""


class Goal(NamedTuple):
    """What a user wants. Each array may have leading batch axes."""

    want: Any
    """By field, the code of the constraint or booking detail, or UNSET."""
    first: Any
    """The same for what the user tries first: no row meets such constraints, and such details are full."""
    asks: Any
    """By field, whether the user wants to be told it."""
    source: Any
    """By field, the label field of the domain whose entity is the value (a taxi's ends), or ABSENT."""
    order: Any
    """By domain, its place among those that the user takes up, or ABSENT."""
    sequel: Any
    """By domain, AMENDS, ADDS, CANCELS or 0."""
    earlier: Any
    """By field, a detail as it is booked before the user amends that booking or adds another, or UNSET."""

    def select(self, index: Any) -> "Goal":
        return Goal(*(part[index] for part in self))


def blank_goals(task: Task, count: int) -> Goal:
    shape = count, len(task.fields)
    return Goal(
        want=np.zeros(shape, np.int32),
        first=np.zeros(shape, np.int32),
        asks=np.zeros(shape, bool),
        source=np.full(shape, ABSENT, np.int32),
        order=np.full((count, len(task.domains)), ABSENT, np.int32),
        sequel=np.zeros((count, len(task.domains)), np.int32),
        earlier=np.zeros(shape, np.int32),
    )


def encode_goals(task: Task, logged: Sequence[Mapping[str, Wish]]) -> Goal:
    goals = blank_goals(task, len(logged))
    for row, wishes in enumerate(logged):
        for place, (name, wish) in enumerate(wishes.items()):
            domain = task.require(name, "goal")
            goals.order[row, domain.number] = place
            for slot in wish.request:
                goals.asks[row, domain.require(slot, "goal").number] = True
            final = wish.search | wish.book
            for codes, texts in ((goals.want, final), (goals.first, final | wish.first)):
                for slot, text in texts.items():
                    each = domain.require(slot, "goal")
                    codes[row, each.number] = each.vocabulary.code(text) or UNSET
    link_entities(task, goals)
    return goals


def playable_goals(task: Task, logged: Sequence[Mapping[str, Wish]]) -> Goal:
    """The logged goals that have a solution, with only those first choices that do fail."""
    goals = encode_goals(task, [wishes for wishes in logged if wishes])
    drop_needless_fallbacks(task, goals)
    return goals.select(solvable(task, goals))


def decode_goal(task: Task, goal: Goal) -> dict[str, Wish]:
    wishes = {}
    for domain in sorted(task.domains, key=lambda domain: goal.order[domain.number]):
        if goal.order[domain.number] == ABSENT:
            continue
        wishes[domain.name] = wish = Wish()
        for slot, each in domain.fields.items():
            want, first = int(goal.want[each.number]), int(goal.first[each.number])
            if want:
                (wish.book if each.detail else wish.search)[slot] = wish_text(each, want)
            if first != want:
                wish.first[slot] = wish_text(each, first or DONT_CARE)
            if goal.asks[each.number]:
                wish.request.append(slot)
    return wishes


def link_entities(task: Task, goals: Goal) -> None:
    """Tie each detail that takes an entity, and has no value, to another of the goal's earlier domains."""
    for domain in (domain for domain in task.domains if domain.schema.takes):
        numbers = [each.number for each in domain.details]
        booking = goals.want[:, numbers].any(1) | (not domain.has_table)
        for row in np.flatnonzero(booking & (goals.order[:, domain.number] != ABSENT)):
            order = goals.order[row]
            earlier = [d for d in task.domains if 0 <= order[d.number] < order[domain.number]]
            earlier.sort(key=lambda d: order[d.number])
            for slot, allowed in domain.schema.takes.items():
                source = next((d for d in earlier if d.name in allowed), None)
                if source and source.label and goals.want[row, domain.fields[slot].number] == UNSET:
                    goals.source[row, domain.fields[slot].number] = source.label.number
                    earlier.remove(source)


def has_match(domain: Domain, want: np.ndarray) -> np.ndarray:
    """For each of a batch of constraints, whether any row meets it."""
    parts = [domain.matches(want[start : start + 512]).any(-1) for start in range(0, len(want), 512)]
    return np.concatenate(parts) if parts else np.zeros(0, bool)


def drop_needless_fallbacks(task: Task, goals: Goal) -> int:
    """Forget the first choices that do match a row, and count them."""
    dropped = 0
    for domain, columns in _searched_columns(task):
        rows = np.flatnonzero((goals.first != goals.want)[:, columns].any(1))
        needless = np.ix_(rows[has_match(domain, goals.first[rows])], columns)
        goals.first[needless] = goals.want[needless]
        dropped += len(needless[0])
    return dropped


def solvable(task: Task, goals: Goal) -> np.ndarray:
    """For each goal, whether every one of its domains has a row that meets it."""
    found = np.ones(len(goals.want), bool)
    for domain, columns in _searched_columns(task):
        rows = np.flatnonzero(goals.want[:, columns].any(1))
        found[rows] &= has_match(domain, goals.want[rows])
    return found


def _searched_columns(task: Task) -> Iterator[tuple[Domain, list[int]]]:
    return ((domain, [each.number for each in domain.searched]) for domain in task.domains if domain.searched)
