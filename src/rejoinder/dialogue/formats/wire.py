"""A user's acts as they arrive and leave: typed, as JSON objects, or as four strings. See docs/agent.md."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, get_args

import msgspec
from msgspec.structs import replace

from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.errors import RejoinderError, unknown
from rejoinder.tasks.constraints import Operator
from rejoinder.tasks.corpus import Act
from rejoinder.tasks.schema.definition import GENERAL
from rejoinder.tasks.task import Domain, Field, Task
from rejoinder.tasks.values import is_dont_care, loose, spaced

MOST_ACTS = 200
LONGEST_STRING = 1000
MOST_VALUES = 50
REFERENCE = "Ref"
"""The slot of a booking's reference."""

OPERATOR_INTENTS: dict[Operator | None, str] = {
    None: "Inform", "is": "Exactly", "is not": "Exclude", "any of": "AnyOf", "at least": "AtLeast",
    "at most": "AtMost", "above": "Above", "below": "Below", "between": "Between", "contains": "Contains",
    "lacks": "Lacks",
}  # fmt: skip
_OPERATORS = {intent.lower(): operator for operator, intent in OPERATOR_INTENTS.items()}
_SEVERAL_VALUES = ("is not", "any of", "between", "lacks")
_KINDS: dict[str, Any] = {kind.__name__.lower(): kind for kind in get_args(UserAct)} | {
    "reqalts": user.Another, "hello": user.Greet, "thanks": user.Thank, "thankyou": user.Thank,
    "goodbye": user.Bye,
}  # fmt: skip
_TEXTS: dict[type, str] = {
    user.Refer: "to",
    user.Unmatched: "words",
    user.Amend: "reference",
    user.Cancel: "reference",
    user.Recall: "reference",
    user.Until: "value",
    user.Identify: "value",
    user.Aggregate: "statistic",
}
_NUMBERS: dict[type, str] = {user.Adjust: "by", user.Total: "quantity", user.Select: "place"}
_FLAGS = ("descending", "more", "additional", "back", "all")
_CORPUS_FORMS: dict[type, tuple[str, str, str]] = {
    user.Open: ("Inform", "none", "none"),
    user.Suggest: ("Inform", "Choice", "any"),
    user.Decline: ("Inform", "Notbook", "none"),
    user.Another: ("Reqalts", "none", "none"),
}
_NO_SLOT: dict[str, Any] = {"": user.Open, "none": user.Open, "choice": user.Suggest, "notbook": user.Decline}
_NO_VALUE = {"", "none", "?", "notmentioned"}
_REFERRING = re.compile(r"\b(?:(same)|near|close to|next to)\b", re.IGNORECASE)
_decode_acts = msgspec.json.Decoder(list[Act | UserAct]).decode


def read_acts(task: Task, acts: Any) -> tuple[list[UserAct], list[str]]:
    """Typed acts in the task's own spelling of names, and a diagnostic for each that cannot be used."""
    read: list[UserAct] = []
    diagnostics: list[str] = []
    for given in _checked(acts):
        for act in _from_strings(task, given, diagnostics) if isinstance(given, tuple) else [given]:
            if isinstance(given, tuple) and read and _continues(read[-1], act):
                act = replace(act, values=read.pop().values + act.values)  # type: ignore[union-attr]
            if spelled := _spelled(task, act, diagnostics):
                read.append(spelled)
    return read, diagnostics


def write_acts(task: Task, acts: Iterable[UserAct]) -> list[Act]:
    """Four strings leave out an act's confidence, and the entities of a `Verify` or a `Compare`."""
    return [written for act in acts for written in _to_strings(task, act)]


def _checked(acts: Any) -> list[Act | UserAct]:
    try:
        given = acts if isinstance(acts, list | tuple | str | dict) else list(acts)
        checked = _decode_acts(msgspec.json.encode(given))  # what cannot be written could not be saved
        sizes = [len(text) for act in checked for text in (act if type(act) is tuple else _strings_of(act))]
    except UnicodeEncodeError:
        raise RejoinderError("an act holds half of a surrogate pair, which is no character.") from None
    except (msgspec.ValidationError, TypeError, RecursionError) as error:
        raise RejoinderError(
            f"a turn is a list of acts, each typed or [intent, domain, slot, value] as strings ({error})."
        ) from None
    if len(checked) > MOST_ACTS or max(sizes, default=0) > LONGEST_STRING:
        raise RejoinderError(f"a turn may hold {MOST_ACTS} acts, and a string {LONGEST_STRING} characters.")
    return checked


def _strings_of(act: Any) -> Iterator[str]:
    for part in act if isinstance(act, tuple) else msgspec.structs.astuple(act):
        if isinstance(part, tuple):
            if len(part) > MOST_VALUES:
                raise RejoinderError(f"an act may hold {MOST_VALUES} values or entities.")
            yield from _strings_of(part)
        elif isinstance(part, str):
            yield part


def _from_strings(task: Task, act: Act, diagnostics: list[str]) -> list[UserAct]:
    intent, name, slot, value = loose(act[0]), act[1], act[2], act[3].strip()
    domain, has_value = task.find(name), loose(value) not in _NO_VALUE
    if intent in _OPERATORS or intent in ("request", "book"):
        column, key = domain and domain.find(slot), loose(slot)
        if not column and key in ("ref", "reference") and intent != "book":
            return [user.Request(name, REFERENCE)]
        if not column and key in _NO_SLOT and intent != "book":
            return [_NO_SLOT[key](name)]
        if intent == "request":
            return [user.Request(name, slot, (value,) if has_value else ())]
        if intent != "book":
            return [_value_act(task, column or None, name, slot, value, _OPERATORS[intent])]
        if column:
            return [_value_act(task, column, name, slot, value, None), user.Book(name)]
    if not (kind := _KINDS.get(intent)):
        diagnostics.append(f"unknown intent {act[0]!r}")
        return []
    known = kind.__struct_fields__
    parts: dict[str, Any] = {flag: True for flag in _FLAGS if flag in known and flag == loose(value)}
    if "slot" in known:
        parts["slot"] = slot
    if "values" in known:
        parts["values"] = (value,)
    if kind is user.Aggregate:
        return _aggregate(name, slot, loose(value) if has_value else "count", diagnostics)
    if kind in _TEXTS and has_value and not parts.get("all"):
        parts[_TEXTS[kind]] = value
    if kind is user.Describe and has_value:
        parts["of"] = (value,)
    if kind is user.Show and re.fullmatch(r"[0-9]{1,4}", value):
        parts["count"] = int(value)
    if kind in _NUMBERS:
        if not re.fullmatch(r"[+-]?[0-9]{1,9}", value):
            diagnostics.append(f"{act[0]} takes a whole number, and {value!r} is none")
            return []
        parts[_NUMBERS[kind]] = int(value)
    return [kind(name, **parts)]


def _aggregate(domain: str, slot: str, statistic: Any, diagnostics: list[str]) -> list[UserAct]:
    if statistic not in get_args(user.Statistic):
        diagnostics.append(unknown("statistic", statistic, get_args(user.Statistic)))
        return []
    return [user.Aggregate(domain, "" if statistic == "count" else slot, statistic)]


def _value_act(
    task: Task, each: Field | None, name: str, slot: str, value: str, operator: Operator | None
) -> UserAct:
    """The corpora write indifference and references where a value would be."""
    key, plain = loose(value), user.Inform(name, slot, (value,), operator)
    referring = _REFERRING.search(value)
    takes = (
        [other for other in each.domain.schema.takes.get(each.slot, []) if loose(other) == key]
        if each
        else []
    )
    if not (referring or takes or key in _NO_VALUE or is_dont_care(value)):
        return plain
    if each and each.vocabulary.code(value) and not each.ordered:
        return plain
    if key in _NO_VALUE:
        return user.Open(name)
    if not (referring or takes):
        return user.DontCare(name, slot)
    others = takes or [d.name for d in task.domains if loose(d.name) in key and d is not task.find(name)]
    return user.Refer(name, slot, "".join(others[:1])) if others or (referring and referring[1]) else plain


def _continues(earlier: UserAct, act: UserAct) -> bool:
    """Several values are written as several acts in a row."""
    return (
        isinstance(act, user.Inform)
        and act.operator in _SEVERAL_VALUES
        and isinstance(earlier, user.Inform)
        and (earlier.operator, loose(earlier.domain)) == (act.operator, loose(act.domain))
        and loose(act.slot) == loose(earlier.slot)
        and len(earlier.values) < MOST_VALUES
    )


def _spelled(task: Task, act: Any, diagnostics: list[str]) -> UserAct | None:
    """An act whose domain is left to the topic keeps its slot as given."""
    domain = task.find(act.domain)
    if not domain:
        if loose(act.domain) in ("", "none", GENERAL, "booking"):
            return replace(act, domain="")
        diagnostics.append(f"unknown domain {act.domain!r}")
        return None
    return in_domain(domain, act, diagnostics)


def in_domain(domain: Domain, act: Any, diagnostics: list[str]) -> UserAct:
    """The act as one of this domain. If the domain lacks its slot, it becomes `Unmatched`."""
    slot = getattr(act, "slot", REFERENCE)
    is_count = type(act) is user.Aggregate and not slot
    if is_count or (slot == REFERENCE and (type(act) is user.Request or not hasattr(act, "slot"))):
        return act if act.domain == domain.name else replace(act, domain=domain.name)
    if each := domain.find(slot):
        return replace(act, domain=domain.name, slot=each.slot)
    diagnostics.append(f"{domain.name} has no slot {slot!r}, so it constrains nothing")
    if isinstance(act, user.DontCare):
        return user.Open(domain.name)
    values = [value for value in getattr(act, "values", ()) if loose(value) not in ("yes", "true")]
    return user.Unmatched(domain.name, " ".join([spaced(slot), *values]), not isinstance(act, user.Inform))


def _to_strings(task: Task, act: Any) -> list[Act]:
    kind, name, domain = type(act), act.domain or GENERAL, task.find(act.domain)
    if kind in _CORPUS_FORMS:
        intent, slot, value = _CORPUS_FORMS[kind]
        return [(intent, name, slot, value)]
    slot = getattr(act, "slot", "") or "none"
    slot = each.wire if domain and (each := domain.find(slot)) else slot
    if kind is user.DontCare:
        return [("Inform", name, slot, "dontcare")]
    if kind is user.Inform:
        return [(OPERATOR_INTENTS[act.operator], name, slot, value) for value in act.values]
    if kind is user.Request:
        return [("Request", name, slot, str(entity)) for entity in act.of or ["?"]]
    values = [*getattr(act, "values", ()), *(flag for flag in reversed(_FLAGS) if getattr(act, flag, False))]
    if part := _TEXTS.get(kind) or _NUMBERS.get(kind):
        values = [*filter(None, [str(getattr(act, part))]), *values]
    elif kind is user.Describe:
        values = list(map(str, act.of))
    elif kind is user.Show and act.count:
        values.append(str(act.count))
    intent = kind.__name__.lower() if kind in (user.Greet, user.Thank, user.Bye) else kind.__name__
    return [(intent, name, slot, "".join(values[:1]) or "none")]
