"""What was read of a task, and everything that is wrong with it."""

from collections import Counter
from os import PathLike
from pathlib import Path
from typing import Any

from rejoinder.talk.phrasing.templates import Templates
from rejoinder.tasks.calendar.checking import explain
from rejoinder.tasks.loading import load_task
from rejoinder.tasks.problems import Problems
from rejoinder.tasks.task import Domain, Field, Task
from rejoinder.tasks.values import UNSET, amount_text

_EXAMPLES = 4


def check_task(task: str | PathLike[str], data: str | Path | None = None) -> dict[str, Any]:
    """Load a task as training would. `problems` is empty if it can be trained; see docs/tasks.md."""
    problems = Problems()
    with problems.gather():
        loaded = load_task(task if isinstance(task, str) else Path(task), data)
        if loaded.schema.phrases:
            Templates(loaded)
        return {"problems": [], **describe(loaded)}
    return {"problems": list(dict.fromkeys(problems))}


def describe(task: Task) -> dict[str, Any]:
    return {
        "name": task.name,
        "domains": {
            domain.name: {
                "table": domain.schema.table,
                "rows": domain.table.rows if domain.has_table else 0,
                "slots": {each.slot: _describe_slot(each) for each in _own_fields(domain)},
                "form": domain.schema.is_form,
                "owner": domain.schema.owner,
                "links": domain.schema.links,
                "calendar": list(explain(domain)),
            }
            for domain in task.domains
        },
        "dialogues": dict(Counter(dialogue.split for dialogue in task.dialogues)),
        "goals": sum(bool(dialogue.goal) for dialogue in task.dialogues),
        "notes": task.notes,
    }


def _own_fields(domain: Domain) -> list[Field]:
    return domain.details if domain.schema.is_form else list(domain.fields.values())


def _describe_slot(each: Field) -> dict[str, Any]:
    calendar = each.domain.schema.calendar
    roles = {
        "label": each is each.domain.label,
        "search": each.searched,
        "request": each.requested,
        "book": each.detail,
        "calendar": calendar is not None and each.slot in calendar.columns and not each.requested,
    }
    held = each.choices if each.detail else each.items.ravel()
    codes = [code for code in dict.fromkeys(held.tolist()) if code]
    found: dict[str, Any] = {
        "roles": [role for role, plays in roles.items() if plays],
        "kind": each.kind,
        "values": len(codes),
        "unknown": int((each.cells == UNSET).sum()),
    }
    if each.detail or each.kind not in ("number", "time", "date"):
        return found | {"examples": [each.vocabulary.text(code) for code in codes[:_EXAMPLES]]}
    ends = [amount_text(each.kind, end) for end in each.column.extent or ()]
    found |= {"range": ends, "unit": each.column.unit}
    return found | {"compare": each.domain.schema.compare[each.slot]} if each.ordered else found
