"""Acts in a few plain words, which a customer may be shown and the reader can read."""

from datetime import datetime

from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.english.values import read_value
from rejoinder.talk.lessons.expressions import is_number
from rejoinder.tasks.task import Field, Task
from rejoinder.tasks.values import InvalidValueError, loose, spaced

PERSONAL = "person", "email", "phone"
_MOVES: dict[type, str] = {
    user.Another: "another one", user.Show: "list them", user.Describe: "tell me more",
    user.Suggest: "you choose", user.Book: "book it", user.Amend: "change my booking",
    user.Cancel: "cancel it", user.Recall: "what have I booked", user.Availability: "is there room",
    user.Handoff: "talk to a person", user.Help: "help", user.Pause: "wait", user.Repeat: "say that again",
}  # fmt: skip


def field_of(task: Task, act: UserAct) -> Field | None:
    domain = task.find(act.domain)
    return domain.fields.get(getattr(act, "slot", "")) if domain else None


def is_customers_own(each: Field) -> bool:
    """Its values may tell who a customer is."""
    is_free = each.detail and each.kind == "text" and not each.listed
    return is_free or bool(each.domain.schema.owner) or (each.detail and each.kind in PERSONAL)


def is_known(each: Field, value: str) -> bool:
    """The agent can use it, as it can "a fortnight" for the nights, and cannot "a jiffy"."""
    if is_customers_own(each) or each.kind in ("date", "yes or no"):
        return True
    if each.kind not in ("number", "time", "weekday"):
        return bool(each.column.spelling(value))
    try:
        return bool(read_value(each, value, datetime.now()))
    except InvalidValueError:
        return False


def opens_a_domain(task: Task, act: UserAct) -> bool:
    """To want a taxi is to want to book one."""
    domain = task.find(act.domain)
    return isinstance(act, user.Open) or (
        isinstance(act, user.Book) and bool(domain and not domain.has_table)
    )


def words_for(task: Task, act: UserAct) -> str:
    """Empty for an act that is never guessed: a yes, a no, a goodbye, or one with a customer's own data."""
    if opens_a_domain(task, act):
        return spaced(act.domain)
    if each := field_of(task, act):
        return _about(each, act)
    return "" if getattr(act, "reference", "") or getattr(act, "of", ()) else _MOVES.get(type(act), "")


def _about(each: Field, act: UserAct) -> str:
    name = spaced(each.slot)
    match act:
        case user.Inform(values=[_, *_]) if not is_customers_own(each):
            return _wish(each, act)
        case user.Request(of=()) | user.Verify(of=()):
            return name
        case user.DontCare():
            return f"any {name}"
        case user.Sort():
            return f"{'highest' if act.descending else 'lowest'} {name}"
        case user.Step():
            return f"{'lower' if act.descending else 'higher'} {name}"
    return ""


def _wish(each: Field, act: user.Inform) -> str:
    name, values = spaced(each.slot), (" and " if act.operator == "between" else " or ").join(act.values)
    if each.kind == "yes or no":
        return name if (loose(values) == "yes") != (act.operator == "is not") else f"no {name}"
    operator = {"is not": "not", "lacks": "without", "is": "", "any of": "", "contains": ""}
    lead = operator.get(act.operator or "is", act.operator)
    needs_a_name = each.kind == "number" and is_number(act.values[-1])
    if values == "1":
        name = "person" if name == "people" else name.removesuffix("s")
    return f"{lead} {values} {name if needs_a_name else ''}".strip()
