"""A task whose logs hold nothing that people wrote. This is what a run learns from and keeps."""

import re
from collections import defaultdict
from datetime import date, timedelta
from functools import cache

from rejoinder.tasks.corpus import Act, Dialogue, Turn, Wish
from rejoinder.tasks.task import Field, Task
from rejoinder.tasks.values import DAY, amount_text, clock_text, is_dont_care, key_of, loose, parse_time

_SHORT_NUMBER = 6
"""Digits of a bound or a count. A longer number may be a card's or a phone's."""
_COUNTS = {"choice", "more", "back", "additional"}
"""The slots whose values count rows."""
_COUNT = re.compile(r"[+-]?\d{1,6}")
_KEYWORDS = {
    "", "none", "?", "any", "ref", "choice", "notbook", "general", "booking", "descending", "more", "back",
    "additional",
}  # fmt: skip
"""Words that acts give a meaning of their own."""


def without_private_logs(task: Task) -> Task:
    """Text and ids go. A value stays if the task itself holds it, and otherwise gets a stand-in."""
    if task.schema.keep_logs or not task.dialogues:
        return task
    stand_ins: dict[str, dict[str, int]] = defaultdict(dict)

    @cache
    def value(each: Field | None, text: str) -> str:
        if public := _public(task, each, text):
            return public
        kind = each.kind if each else "text"
        known = stand_ins[each.slot if each and each.detail and kind == "number" else kind]
        return _stand_in(each, known.setdefault(key_of(text), len(known) + 1))

    def field(domain: str, slot: str) -> Field | None:
        meant = task.domains if loose(domain) == "booking" else [task.find(domain)]
        found = [each.find(slot) for each in meant if each]
        return next((each for each in found if each), None)

    def act(intent: str, domain: str, slot: str, text: str) -> Act:
        each = field(domain, slot)
        name = domain if task.find(domain) or loose(domain) in _KEYWORDS else "other"
        is_reference = not each and loose(slot) in ("ref", "reference")
        is_count = not each and loose(slot) in _COUNTS and _COUNT.fullmatch(text)
        said = "none" if is_reference else text if is_count or not text else value(each, text)
        return intent, name, slot if each or is_reference or loose(slot) in _KEYWORDS else "other", said

    def wish(domain: str, given: Wish) -> Wish:
        search, book, first = (
            {slot: value(field(domain, slot), text) for slot, text in part.items()}
            for part in (given.search, given.book, given.first)
        )
        return Wish(search, given.request, book, first)

    dialogues = [
        Dialogue(
            [Turn(turn.speaker, [act(*each) for each in turn.acts]) for turn in dialogue.turns],
            {name: wish(name, given) for name, given in dialogue.goal.items()},
            split=dialogue.split,
            booked={
                name: value(getattr(task.find(name), "label", None), t) for name, t in dialogue.booked.items()
            },
        )
        for dialogue in task.dialogues
    ]
    tables = {domain.name: domain.table for domain in task.domains}
    return Task(task.schema, tables, dialogues, task.notes, task.hashes, task.faq)


def _public(task: Task, each: Field | None, text: str) -> str | None:
    """The value in words that tell nothing of the person, if there are such."""
    if loose(text) in _KEYWORDS or is_dont_care(text) or task.find(text):
        return text
    if each is None:
        return None
    return _held(task, each, text) or _bound(each, text) or _reference(task, text)


def _held(task: Task, each: Field, text: str) -> str | None:
    """The task's own spelling of a cell or a listed value."""
    takes = [task.require(name, each.name).label for name in each.domain.schema.takes.get(each.slot, [])]
    return next(filter(None, (held.column.spelling(text) for held in (each, *takes) if held)), None)


def _reference(task: Task, text: str) -> str | None:
    """A value that points at another, as "the same day as my hotel" does."""
    if "same" not in text.casefold().split() and not text.casefold().startswith("near "):
        return None
    others = [other.name for other in task.domains if loose(other.name) in loose(text)]
    if others:
        return f"same as the {others[0]}"
    return "the same" if "same" in loose(text) else None


def _bound(each: Field, text: str) -> str | None:
    """A time, a date or a number that a search of this column might name."""
    if each.detail:
        return None
    if each.kind == "time":
        return text if parse_time(text) is not None else None
    amount = each.column.amount(text) if each.kind in ("number", "date") else None
    if amount is None or abs(amount) >= 10**_SHORT_NUMBER:
        return None
    # A long number that a row must equal may be a customer's own.
    is_measure = each.kind == "date" or each.ordered or abs(amount) < 1000
    return amount_text(each.kind, amount) if is_measure else None


def _stand_in(each: Field | None, number: int) -> str:
    """Made up from the order in which values appear, and valid for its kind and range."""
    kind = each.kind if each else "text"
    if each and each.detail and kind in ("number", "time"):
        least, most = each.range
        if kind == "time":
            least, most = (9 * 60, 21 * 60) if most - least >= DAY - 1 else (least, most)
            return clock_text(int(least + 15 * (number - 1) % ((most - least) % DAY + 1)) % DAY)
        return amount_text(kind, least + (number - 1) % (int(most - least) + 1))
    letters = "".join("abcdefghij"[int(digit)] for digit in str(number))
    return {
        "person": f"Guest N{letters}",
        "email": f"guest{number}@example.org",
        "phone": f"+441632960{number % 1000:03}",
        "date": str(date(2032, 1, 1) + timedelta(number % 1000)),
        "time": "12:00",
        "number": str(number),
    }.get(kind, f"unlisted {number}")
