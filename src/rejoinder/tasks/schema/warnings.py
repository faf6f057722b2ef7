"""What is odd in a task that can be trained all the same."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np

from rejoinder.tasks.calendar.checking import warnings_about
from rejoinder.tasks.corpora.logs import CLOSINGS
from rejoinder.tasks.corpora.unknown_names import acts_of
from rejoinder.tasks.corpus import Wish
from rejoinder.tasks.goals import encode_goals, solvable
from rejoinder.tasks.problems import some
from rejoinder.tasks.tables.files import Table
from rejoinder.tasks.task import Domain, Field, Task
from rejoinder.tasks.values import UNSET, is_blank, is_dont_care, loose

_MANGLED = re.compile(r"#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|#+)|\d[.,]\d+E\+(09|1\d)")
_INTENTS = {
    "user": ["inform", "request", "reqalts", "book", "affirm", "negate", "greet", "hello", *CLOSINGS],
    "system": "inform request select recommend nooffer offerbook book offerbooked nobook "  # noqa: SIM905
    "confirm reqmore greet welcome bye".split(),
}


def warnings_of(task: Task) -> Iterator[str]:
    for domain in task.domains:
        if domain.has_table:
            yield from _about_table(task, domain)
    for domain in task.domains:
        yield from warnings_about(domain)
    yield from _about_intents(task)
    yield from _about_goals(task)


def _about_table(task: Task, domain: Domain) -> Iterator[str]:
    yield from domain.table.notes
    yield from _about_owners(domain)
    for slot, other in domain.schema.links.items():
        yield from _about_link(domain.fields[slot], task.require(other, "links"))
    for slot in domain.schema.columns:
        yield from _about_column(domain.fields[slot])


def _about_intents(task: Task) -> Iterator[str]:
    for speaker, known in _INTENTS.items():
        intents = Counter(loose(act[0]) for act in acts_of(task.dialogues, speaker))
        if strange := [f"{intent} ({count:,})" for intent, count in intents.items() if intent not in known]:
            yield f"These {speaker} intents in the logs mean nothing to the agent: {some(strange, 12)}."
    if task.dialogues and not any(dialogue.demonstrates for dialogue in task.dialogues):
        yield "The logs have no system acts, so they show what users say and not what to answer."


def _about_goals(task: Task) -> Iterator[str]:
    goals = [dialogue.goal for dialogue in task.dialogues if dialogue.goal]
    if unlisted := sorted(each.name for each in _asked_for(task, goals) if not each.requested):
        yield (
            f"Logged goals ask for {some(unlisted)}. List those under `request`, "
            "so that Inform F1 counts them when they are told unasked."
        )
    if impossible := int((~solvable(task, encode_goals(task, goals))).sum()):
        yield (
            f"No row meets {impossible:,} of the {len(goals):,} logged goals, "
            "so simulated users leave those out."
        )


def _asked_for(task: Task, goals: list[dict[str, Wish]]) -> set[Field]:
    asked = {(name, slot) for goal in goals for name, wish in goal.items() for slot in wish.request}
    return {task.require(name, "goal").require(slot, "goal") for name, slot in asked}


def _rows(table: Table, numbers: list[int]) -> str:
    return f"{table.place}, row{'s' if len(numbers) > 1 else ''} {some(map(table.number, numbers))}"


def _about_owners(domain: Domain) -> Iterator[str]:
    if not (owner := domain.schema.owner):
        return
    cells, first = domain.table.columns[owner], dict[str, int]()
    if blank := [row for row, cell in enumerate(cells) if is_blank(cell)]:
        yield f"{_rows(domain.table, blank)}: no {owner}, so no caller sees it. Fill it in."
    for row, cell in enumerate(cells):
        if cells[other := first.setdefault(cell.casefold(), row)] != cell:
            yield (
                f"{_rows(domain.table, [other, row])}: {cells[other]!r} and {cell!r} count as two owners. "
                "If they are one, spell them alike."
            )
            return


def _about_link(each: Field, other: Domain) -> Iterator[str]:
    """A database's snapshot may lack both rows and their primary key, so it shows nothing."""
    if other.schema.database:
        return
    slots = filter(None, [other.schema.key, other.schema.label_slot])
    known = {loose(cell) for slot in slots for cell in other.table.columns[slot]}
    strange = {cell for cell in each.column.texts if cell and loose(cell) not in known}
    if rows := [row for row, cell in enumerate(each.texts) if cell in strange]:
        yield (
            f"{_rows(each.domain.table, rows)}: {each.slot} is {each.texts[rows[0]]!r}, which names no "
            f"{other.name}. Mend it, or set `key` in [domains.{other.name}] to the column that holds it."
        )


def _is_for_closed_days(each: Field) -> bool:
    calendar = each.domain.schema.calendar
    return calendar is not None and each.slot in calendar.closed


def _about_column(each: Field) -> Iterator[str]:
    table, texts = each.domain.table, each.texts
    rows = partial(_rows, table)

    unknown = np.flatnonzero(each.cells == UNSET).tolist()
    if len(unknown) == table.rows and not _is_for_closed_days(each):
        yield f"{table.place}: {each.slot} is blank in every row. Fill it in, or take it out of the task."
    elif unknown and each is each.domain.label:
        yield (
            f'{rows(unknown)}: no {each.slot}, so it is offered as "unknown". Fill it in, or delete the row.'
        )
    if each.ordered:
        return
    if each.kind in ("number", "time", "date") and (odd := next(each.column.problems(), None)):
        yield f"{odd} Until then such cells meet no bound."
    if mangled := [row for row, text in enumerate(texts) if _MANGLED.fullmatch(text)]:
        yield (
            f"{rows(mangled)}: {each.slot} is {texts[mangled[0]]!r}, which a spreadsheet may have made. "
            "Check it."
        )
    if not each.searched or each is each.domain.label:
        return
    first: dict[str, int] = {}
    for row in sorted(np.unique(each.cells, return_index=True)[1].tolist()):
        if each.cells[row] == UNSET:
            continue
        if (other := first.setdefault(loose(texts[row]), row)) != row:
            both = f"{texts[other]!r} and {texts[row]!r}"
            yield (
                f"{rows([other, row])}: {both} count as two values of {each.slot}. If they are one, "
                "spell them alike."
            )
        if is_dont_care(texts[row]):
            yield (
                f"{rows([row])}: {each.slot} is {texts[row]!r}, "
                "which is a value like others and matches no other."
            )
