"""How well written messages are read, act by act."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import cycle, islice
from typing import Any, NamedTuple

from rejoinder.agent.sources import open_sources
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.formats.wire import write_acts
from rejoinder.talk.context import Context
from rejoinder.talk.understanding.assembly import acts_of
from rejoinder.talk.understanding.lexicon import Slot
from rejoinder.talk.understanding.reader import Reader, Weights
from rejoinder.talk.understanding.written import Business, WrittenMessage
from rejoinder.tasks.corpus import Act
from rejoinder.tasks.schema.definition import TaskSchema
from rejoinder.tasks.tables.files import Table
from rejoinder.tasks.task import Task
from rejoinder.tasks.values import WEEKDAYS
from rejoinder.training.understanding import Spelling, calibration_error

_NOW = datetime(2027, 1, 4, 10)
_ROWS = 12
_CELLS = {
    "yes or no": ["yes", "no"], "time": ["06:00", "23:00"], "date": ["2026-01-05", "2027-12-20"],
    "weekday": WEEKDAYS, "phone": ["01632960100"], "email": ["desk@example.org"], "person": ["Li Wei"],
    "prose": ["Ask at the desk for more about this one."],
}  # fmt: skip
_MANNERS = ("greet", "thank", "bye")
_CHECKED = 0.5
"""The agent checks a constraint whose confidence is lower."""


class Outcome(NamedTuple):
    message: WrittenMessage
    missed: set[Act]
    extra: set[Act]
    is_flagged: bool
    """The reply would quote words back, check a constraint or say that it did not understand."""
    confidences: list[tuple[float, bool]]
    """Of each constraint that was heard, and whether it is right."""
    meant: Sequence[user.UserAct]
    heard: Sequence[user.UserAct]


def outcomes(
    task: Task, messages: Iterable[WrittenMessage], weights: Weights | None = None
) -> Iterator[Outcome]:
    """A message's right acts are those that its labels make."""
    reader, spelling = Reader(task, open_sources(task), weights), Spelling(task, _NOW)
    lexicons = reader.lexicons(Context(task))

    def spelt(acts: Sequence[Any]) -> set[Act]:
        """Which words are quoted back is a matter of taste, and so are manners."""
        acts = [user.Unmatched() if isinstance(act, user.Unmatched) else act for act in acts]
        written = {spelling.spelt(*act) for act in write_acts(task, acts)}
        return {act for act in written if act[0] not in _MANNERS}

    for message in messages:
        text, situation, labels = message
        context = Context(task, task.find(situation.topic), reply=situation.reply)
        heard = acts_of(reader.read(text, list(lexicons.values()), situation, _NOW), text, context, lexicons)
        meant = acts_of(labels, text, context, lexicons)
        found, right = spelt(heard), spelt(meant)
        wishes = [act for act in heard if isinstance(act, user.Inform)]
        confidences = [(wish.confidence, spelt([wish]) <= right) for wish in wishes]
        doubts = [act for act in heard if isinstance(act, user.Unmatched | user.OffTopic)]
        is_flagged = bool(not heard or doubts) or any(wish.confidence < _CHECKED for wish in wishes)
        yield Outcome(message, right - found, found - right, is_flagged, confidences, meant, heard)


def scores_of(outcomes: Iterable[Outcome]) -> dict[str, Any]:
    counts, confidences = Counter[str](), []
    for outcome in outcomes:
        is_wrong = bool(outcome.missed or outcome.extra)
        counts.update(messages=1, right=not is_wrong, unflagged=is_wrong and not outcome.is_flagged)
        confidences += outcome.confidences
    return {
        "messages": counts["messages"],
        "wholly_right": counts["right"] / counts["messages"],
        "wrong_unflagged": counts["unflagged"] / counts["messages"],
        "calibration_error": calibration_error(confidences),
    }


def business_task(business: Business) -> Task:
    """The business as a task, with a few made-up rows."""
    domains, tables = {}, {}
    for name, (_, *slots) in business.domains.items():
        details = {"book": {slot.name: _offered(slot) for slot in slots if slot.is_detail}}
        if columns := [slot for slot in slots if not slot.is_detail]:
            domains[name], tables[name] = details | _searched(name, columns), _table(name, columns)
        else:
            domains[name] = details | {"answers": {"confirmation": ["A1"]}}
    return Task(TaskSchema.model_validate({"name": business.name, "domains": domains}), tables)


def _offered(detail: Slot) -> Any:
    return list(detail.values) or (_CELLS["yes or no"] if detail.kind == "yes or no" else detail.kind)


def _searched(name: str, columns: list[Slot]) -> dict[str, Any]:
    types = {slot.name: "text" if slot.kind == "prose" else slot.kind for slot in columns}
    return {"table": name, "search": list(types), "label": columns[0].name, "types": types}


def _table(name: str, columns: list[Slot]) -> Table:
    rows = max(_ROWS, *(len(slot.values) for slot in columns))
    return Table({slot.name: list(islice(cycle(_cells(slot)), rows)) for slot in columns}, name)


def _cells(slot: Slot) -> Sequence[str]:
    if slot.kind == "number":
        return [f"{end:.15g}" for end in slot.extent]
    return slot.values or _CELLS[slot.kind]
