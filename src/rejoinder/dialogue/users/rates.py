"""How often people have each habit, counted in a task's training dialogues."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from weakref import WeakKeyDictionary

import numpy as np

from rejoinder.dialogue.users.styles import MOST_ACTS, UNIFORM_TALK, Habits, Population
from rejoinder.tasks.corpus import Dialogue
from rejoinder.tasks.task import Domain, Field, Task
from rejoinder.tasks.values import is_dont_care

UNSEEN_RATE = 0.15
"""For a habit that the dialogues give too few occasions for, or cannot show."""
LEAST_RATE = 0.05
"""Rarer habits are raised to this, so that training meets them."""
_LEAST_OCCASIONS = 30

Said = list[tuple[str, Domain, Field | None, str]]


_measured = WeakKeyDictionary[Task, Population]()


def measure_population(task: Task) -> Population:
    """Measured once for as long as the task lives."""
    if task not in _measured:
        _measured[task] = _measure(task)
    return _measured[task]


def _measure(task: Task) -> Population:
    occasions, shown = Counter[str](), Counter[str]()
    for dialogue in task.split("train"):
        for name, present in _occasions(task, dialogue):
            occasions[name] += 1
            shown[name] += present

    def rate(name: str, otherwise: float) -> float:
        return shown[name] / occasions[name] if occasions[name] >= _LEAST_OCCASIONS else otherwise

    rates = Habits(*(np.float32(max(rate(name, UNSEEN_RATE), LEAST_RATE)) for name in Habits._fields))
    goes_on = [1 - rate(f"stops at {acts}", 1 / (MOST_ACTS + 1 - acts)) for acts in range(1, MOST_ACTS)]
    return Population(rates, (1 - np.cumprod(goes_on)).astype(UNIFORM_TALK.dtype))  # type: ignore[arg-type]


def _occasions(task: Task, dialogue: Dialogue) -> Iterator[tuple[str, bool]]:
    """Each chance that a user had to show a habit, and whether they did."""
    turns: list[tuple[Said, Said, str]] = []
    asked: Said = []
    for turn in dialogue.turns:
        found = (
            (intent.casefold(), task.find(domain), slot, value) for intent, domain, slot, value in turn.acts
        )
        acts = [(intent, domain, domain.find(slot), value) for intent, domain, slot, value in found if domain]
        if turn.speaker == "system":
            asked = [act for act in acts if act[0] == "request" and act[2]]
        elif acts:
            turns.append((acts, asked, turn.text))

    yield from _declines(dialogue)
    visits = [domain for domain, _ in groupby(acts[-1][1] for acts, _, _ in turns)]
    if len(set(visits)) > 1:
        yield "returns", len(visits) > len(set(visits))
        yield "moves_on", any(len({act[1] for act in acts}) > 1 for acts, _, _ in turns)
        if any(text for _, _, text in turns):
            yield "refers_back", any(_refers_back(task, text) for _, _, text in turns)
    for acts, asked, _ in turns:
        answers = [act[2] in {question[2] for question in asked} for act in acts]
        if any(answers):
            yield "answers_only", all(answers)
        if len(asked) > 1:
            yield "answers_partly", len({act[2] for act in asked} & {act[2] for act in acts}) == 1
    for domain in dict.fromkeys(visits):
        said = [[act for act in acts if act[1] is domain] for acts, _, _ in turns]
        yield from _occasions_in_domain([acts for acts in said if acts], _planned(task, dialogue, domain))


def _declines(dialogue: Dialogue) -> Iterator[tuple[str, bool]]:
    """Offers to book, made to a user whose goal has no booking at all."""
    if dialogue.goal and not any(wish.book for wish in dialogue.goal.values()):
        for offer, reply in pairwise(dialogue.turns):
            if reply.text and any(act[0].casefold() == "offerbook" for act in offer.acts):
                yield "declines_booking", bool(re.search(r"\b(no|not)\b|n't", reply.text, re.IGNORECASE))


def _occasions_in_domain(turns: list[Said], falls_back: bool) -> Iterator[tuple[str, bool]]:
    yield "opens_bare", not any(act[2] for act in turns[0])
    values: dict[Field, str] = {}
    first_said: dict[tuple[str, Field], int] = {}
    repeats = changes = False
    for number, acts in enumerate(turns):
        for intent, _, each, value in acts:
            if each and not is_dont_care(value):
                first_said.setdefault((intent, each), number)
                if intent == "inform":
                    repeats |= values.get(each) == value
                    changes |= each.searched and values.get(each, value) != value
                    values[each] = value
    yield "repeats", repeats
    if not falls_back:
        yield "changes_mind", changes

    constraints = [n for (intent, f), n in first_said.items() if intent == "inform" and f.searched]
    details = [n for (intent, f), n in first_said.items() if intent == "inform" and f.detail]
    requests = [n for (intent, _), n in first_said.items() if intent == "request"]
    if requests and constraints:
        yield "asks_early", min(requests) < max(constraints)
    if requests and details and constraints:
        yield "books_first", min(details) < min(requests)
    # A turn shows where a user chose to stop only if they had more to say (Kaplan and Meier's estimate).
    last = max(first_said.values(), default=0)
    for number, acts in enumerate(turns):
        size = sum(act[2] is not None for act in acts)
        for reached in range(1, min(size + (number < last), MOST_ACTS)):
            yield f"stops at {reached}", reached == size


def _planned(task: Task, dialogue: Dialogue, domain: Domain) -> bool:
    """Whether the user's goal told them to fall back in this domain."""
    return any(wish.first for name, wish in dialogue.goal.items() if task.find(name) is domain)


def _refers_back(task: Task, text: str) -> bool:
    domains = "|".join(re.escape(domain.name) for domain in task.domains if domain.label in domain.searched)
    return bool(re.search(rf"\bthe same\b|\b(from|to|near|leave) the ({domains})\b", text, re.IGNORECASE))
