"""What a model is sent to read a message. All that is fixed comes first, so that a server can cache it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

import msgspec

from rejoinder.agent.booking import Booking
from rejoinder.dialogue.acts import Statistic, json_schema
from rejoinder.english.prompts import READER
from rejoinder.talk.context import Context
from rejoinder.tasks.constraints import Operator
from rejoinder.tasks.task import Field, Task

MOST_ACTS = 16
_EXAMPLE_VALUES = 12
_LONGEST_EXAMPLE = 60
_LONGEST_ENUM = 250
"""OpenAI limits the total length of a longer one, and allows 1,000 values in a whole schema."""
_PERSONAL = ("person", "email", "phone")


def instructions(task: Task) -> str:
    return "\n".join([READER, "", *_described_acts(), "", *_described_task(task)])


def situation(text: str, context: Context, candidates: Mapping[str, Sequence[str]]) -> str:
    """The message and what surrounds it, as JSON."""
    parts = {
        "today": context.today and context.today.strftime("%A %Y-%m-%d"),
        "bookings": [_summary(context.task, booking) for booking in context.bookings],
        "topic": context.topic and context.topic.name,
        "agent's last turn": context.reply or context.system,
        "candidates": candidates,
    }
    return msgspec.json.encode(
        {key: part for key, part in parts.items() if part} | {"message": text}
    ).decode()


def response_format(task: Task) -> dict[str, Any]:
    """The acts with the task's own names, in OpenAI's strict form: each key is required, and has a type."""
    slots = dict.fromkeys(["", *(each.slot for each in task.fields)])
    names = {"domain": _one_of(["", *task.schema.domains]), "slot": _one_of(list(slots))}
    forms: dict[str, Any] = {key: {"$ref": f"#/$defs/{key}"} for key in names}
    forms["to"] = forms["domain"]
    forms["operator"] = {"anyOf": [_one_of(get_args(Operator)), {"type": "null"}]}
    forms["statistic"] = _one_of(get_args(Statistic))
    acts = [
        _strict({"act": _one_of([name])} | {key: forms.get(key, form) for key, form in keys.items()})
        for name, _, keys in _kinds()
    ]
    schema = _strict({"acts": {"type": "array", "items": {"anyOf": acts}, "maxItems": MOST_ACTS}})
    return {
        "type": "json_schema",
        "json_schema": {"name": "turn", "strict": True, "schema": schema | {"$defs": names}},
    }


def _kinds() -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each kind of act: its name, its description, and the schemas of the keys that a model fills."""
    for name, kind in json_schema()["$defs"].items():
        keys = {
            key: {keyword: part for keyword, part in form.items() if keyword != "default"}
            for key, form in kind["properties"].items()
            if key not in ("act", "confidence")
        }
        yield name.lower(), kind["description"], keys


def _strict(properties: dict[str, Any]) -> dict[str, Any]:
    required = list(properties)
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _one_of(values: Sequence[str]) -> dict[str, Any]:
    return {"type": "string", "enum": list(values)} if len(values) <= _LONGEST_ENUM else {"type": "string"}


def _described_acts() -> Iterator[str]:
    yield "Acts, with their keys beside act and domain:"
    for name, description, keys in _kinds():
        yield f"- {name}({', '.join(key for key in keys if key != 'domain')}): {description}"
    yield f"Operators: null, {', '.join(get_args(Operator))}. Statistics: {', '.join(get_args(Statistic))}."
    yield "`of` lists names, or places in the agent's last list from 1."
    yield "`refer`'s `slot` is the one to be filled, and its `to` is the domain that the value comes from."


def _described_task(task: Task) -> Iterator[str]:
    for domain in task.domains:
        yield f"Domain {domain.name}. {domain.schema.description}".strip()
        for each in domain.fields.values():
            notes = ["booking detail" if each.detail else "column", each.kind]
            notes += ["names a row"] if each is domain.label else []
            notes += [f"compare: {domain.schema.compare[each.slot]}"] if each.ordered else []
            parts = [f"- {each.slot} ({', '.join(notes)})", each.description, ", ".join(example_values(each))]
            yield " ".join(filter(None, parts))


def example_values(each: Field) -> list[str]:
    """No cell of a private table is an example, as every caller's prompt starts alike."""
    if each.detail:
        values = each.listed
    elif each.searched and each.kind != "time" and not each.domain.schema.owner:
        values = each.column.commonest
    else:
        values = []
    shown = [value[:_LONGEST_EXAMPLE] for value in values[:_EXAMPLE_VALUES]]
    return [*shown, "..."] if len(values) > len(shown) else shown


def _summary(task: Task, booking: Booking) -> dict[str, str]:
    fields = task.require(booking.domain, "booking").fields
    details = {slot: text for slot, text in booking.details.items() if fields[slot].kind not in _PERSONAL}
    return details | {"domain": booking.domain, "name": booking.name, "reference": booking.reference}
