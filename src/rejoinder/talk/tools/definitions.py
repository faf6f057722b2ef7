"""The tools of a task: their names, their parameters and their JSON schemas."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, Literal, NamedTuple, get_args

import msgspec

from rejoinder.agent.handlers.browsing import LONGEST_LIST
from rejoinder.dialogue.acts import Statistic
from rejoinder.english.prompts import PARAMETERS, TOOLS
from rejoinder.errors import RejoinderError, unknown
from rejoinder.talk.llm.prompt import example_values
from rejoinder.tasks.task import Domain, Field, Task
from rejoinder.tasks.values import words_of

WRITING = ("book", "amend", "cancel")
_FORMS = {"date": "2027-02-09", "time": "19:30"}


class ToolError(RejoinderError):
    """A call that came to nothing. The message is for the model, which may try again."""


class Parameter(NamedTuple):
    name: str
    type: Any
    description: str
    required: bool = False
    slots: tuple[str, ...] = ()
    """The keys of one that is an object."""

    @property
    def schema(self) -> dict[str, Any]:
        schema = {"type": "string", **msgspec.json.schema(self.type), "description": self.description}
        if self.slots:
            schema["properties"] = {slot: {"type": "string"} for slot in self.slots}
            schema["additionalProperties"] = False
        return schema

    def checked(self, value: Any) -> Any:
        """Models write numbers and truths bare, where the schema asks for text."""
        value = {key: _text(part) for key, part in value.items()} if isinstance(value, dict) else value
        try:
            value = msgspec.convert(_text(value) if self.type is str else value, self.type, strict=False)
        except msgspec.ValidationError as error:
            raise ToolError(f"{self.name}: {error}.") from None
        if not self.slots:
            return value
        for slot in value.keys() - self.slots:
            raise ToolError(f"{self.name}: {unknown('key', slot, self.slots)}")
        return {slot: text for slot, text in value.items() if text.strip()}


class Tool(NamedTuple):
    name: str
    kind: str
    domain: Domain | None
    description: str
    parameters: list[Parameter]

    @property
    def schema(self) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": {each.name: each.schema for each in self.parameters},
            "required": [each.name for each in self.parameters if each.required],
            "additionalProperties": False,
        }

    def checked(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """An argument that is null or empty counts as not given."""
        known = {each.name: each for each in self.parameters}
        for name in arguments.keys() - known.keys():
            raise ToolError(unknown("argument", name, known))
        given = {
            name: known[name].checked(value) for name, value in arguments.items() if value not in (None, "")
        }
        if missing := [each.name for each in self.parameters if each.required and not given.get(each.name)]:
            raise ToolError(f"{self.name} needs {' and '.join(missing)}.")
        return given


def tools_of(task: Task, with_free_times: Collection[Domain] = ()) -> dict[str, Tool]:
    """By name. Only the domains `with_free_times` have a way to tell what is free."""
    nouns = ["_".join(re.findall("[a-z0-9]+", " ".join(words_of(d.name))))[:40] for d in task.domains]
    tools = []
    for domain, noun in zip(task.domains, nouns, strict=True):
        suffix = noun if noun and nouns.count(noun) == 1 else f"{noun}{domain.number + 1}"
        kinds = dict(_reading(domain)) | dict(_booking(domain, domain in with_free_times))
        for kind, parameters in kinds.items():
            description = TOOLS[kind].format(domain=domain.name, about=domain.schema.description).strip()
            tools.append(Tool(f"{kind}_{suffix}", kind, domain, description, parameters))
    if any(domain.details for domain in task.domains):
        tools.append(Tool("list_bookings", "list", None, TOOLS["list"], _proof(task.domains, required=False)))
        tools.append(Tool("cancel_booking", "cancel", None, TOOLS["cancel"], _proof(task.domains)))
    return {tool.name: tool for tool in tools}


def contact_fields(domain: Domain) -> list[Field]:
    return [each for each in domain.details if each.kind in ("phone", "email")]


def _reading(domain: Domain) -> Iterator[tuple[str, list[Parameter]]]:
    if not domain.has_table:
        return
    columns = [domain.fields[slot] for slot in domain.schema.columns]
    search = [_conditions(domain, PARAMETERS["filters"].format(slots=_described(columns)))]
    if ordered := [each.slot for each in columns if each.column.has_order]:
        search.append(Parameter("sort_by", _one_of(ordered), PARAMETERS["sort_by"]))
        search.append(Parameter("descending", bool, PARAMETERS["descending"]))
    yield "search", [*search, Parameter("limit", int, PARAMETERS["limit"].format(most=LONGEST_LIST))]
    yield "describe", _row(domain)
    statistic = Parameter("statistic", _one_of(get_args(Statistic)), PARAMETERS["statistic"], required=True)
    column = Parameter("column", _one_of(domain.schema.columns), PARAMETERS["column"])
    yield "aggregate", [statistic, column, _conditions(domain, PARAMETERS["where"])]


def _booking(domain: Domain, has_free_times: bool) -> Iterator[tuple[str, list[Parameter]]]:
    if not domain.details:
        return
    details = Parameter("details", dict[str, str], "", slots=tuple(domain.schema.book))
    if has_free_times:
        rows = [_conditions(domain, PARAMETERS["where"])] if domain.has_table else []
        yield "free_times", [*rows, details._replace(description=PARAMETERS["bounds"])]
    wanted = PARAMETERS["details"].format(slots=_described(domain.details))
    yield "book", [details._replace(description=wanted, required=True), *_row(domain)]
    changes = details._replace(description=PARAMETERS["changes"])
    yield "amend", [*_proof([domain]), changes, *_row(domain, "new_name", required=False)]


def _row(domain: Domain, wording: str = "name", required: bool = True) -> list[Parameter]:
    """What picks out one row."""
    if not domain.has_table:
        return []
    conditions = _conditions(domain, PARAMETERS["telling_apart"])
    if not (label := domain.label):
        return [conditions._replace(required=required)]
    name = Parameter("name", str, PARAMETERS[wording].format(label=label.slot), required)
    suffices = len(set(label.texts)) == len(label.texts) and not domain.schema.required
    return [name] if suffices else [name, conditions]


def _proof(domains: Collection[Domain], required: bool = True) -> list[Parameter]:
    reference = Parameter("reference", str, PARAMETERS["reference"], required)
    has_contact = any(map(contact_fields, domains))
    return [reference, Parameter("contact", str, PARAMETERS["contact"])] if has_contact else [reference]


def _conditions(domain: Domain, description: str) -> Parameter:
    return Parameter("where", dict[str, str], description, slots=tuple(domain.schema.columns))


def _described(fields: Collection[Field]) -> str:
    def notes(each: Field) -> Iterator[str]:
        if each.kind != "text":
            yield f"{each.kind}, as {_FORMS[each.kind]}" if each.kind in _FORMS else each.kind
        if each.ordered:
            yield f"a bare value means {each.domain.schema.compare[each.slot]}"
        if each.description:
            yield each.description
        if each.kind in ("text", "list") and each is not each.domain.label:
            yield ", ".join(example_values(each))

    noted = {each.slot: "; ".join(filter(None, notes(each))) for each in fields}
    return ", ".join(f"{slot} ({note})" if note else slot for slot, note in noted.items())


def _one_of(values: Collection[str]) -> Any:
    return Literal[tuple(values)]


def _text(value: Any) -> Any:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else str(value) if isinstance(value, int | float) else value
