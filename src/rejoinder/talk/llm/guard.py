"""Which of a model's acts are let through. Replies repeat an act's words, so a model may invent none."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, time
from typing import Any, NamedTuple, get_args

import msgspec
from msgspec.structs import replace

from rejoinder.agent.sources.base import SourceDownError
from rejoinder.dialogue.acts import UserAct
from rejoinder.dialogue.formats.wire import LONGEST_STRING, MOST_VALUES, REFERENCE
from rejoinder.english.values import read_value
from rejoinder.talk.context import Context
from rejoinder.talk.llm.client import ModelError
from rejoinder.talk.llm.prompt import MOST_ACTS
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.task import Domain, Field
from rejoinder.tasks.values import InvalidValueError, parse_truth, words_of

_FIGURES = re.compile(r"[\d:.-]{1,16}")
_PARSED = ("number", "time", "date", "weekday", "email", "phone")
_KEYS = {
    kind.__name__.lower(): {"act", *kind.__struct_fields__} - {"confidence"} for kind in get_args(UserAct)
}


class Checked(NamedTuple):
    acts: list[UserAct]
    faults: list[str]
    """Why each of the other acts was dropped. They quote nothing, so a log may hold them."""


class _Turn(msgspec.Struct):
    acts: list[Any]


class _FaultError(Exception):
    """An act cannot be let through."""


def checked(answer: str, text: str, context: Context) -> Checked:
    """The acts in a model's `answer` about the message `text`."""
    given, guard = _listed_acts(answer), _Guard(text, context)
    result = Checked([], [f"an act beyond the first {MOST_ACTS}" for _ in given[MOST_ACTS:]])
    for each in given[:MOST_ACTS]:
        try:
            result.acts.append(guard.grounded(_typed(each)))
        except _FaultError as fault:
            result.faults.append(str(fault))
    return result


def _listed_acts(answer: str) -> list[Any]:
    """Where a server holds it to no schema, a model may think aloud first, or fence its JSON."""
    answer = answer.rpartition("</think>")[2]
    try:
        return msgspec.json.decode(answer[answer.find("{") : answer.rfind("}") + 1], type=_Turn).acts
    except (msgspec.DecodeError, RecursionError):
        raise ModelError("the language model's answer is no JSON object with a list of acts.") from None


def _typed(given: Any) -> UserAct:
    """A key that is empty, or that this kind of act lacks, says nothing. Values may be bare numbers."""
    if not (isinstance(given, dict) and (keys := _KEYS.get(str(given.get("act"))))):
        raise _FaultError("an act of no known kind")
    parts = {key: part for key, part in given.items() if key in keys and part not in (None, "")}
    if isinstance(values := parts.get("values"), list):
        parts["values"] = [str(value) if type(value) in (int, float) else value for value in values]
    try:
        return msgspec.convert(parts, UserAct)
    except msgspec.ValidationError:
        raise _FaultError(f"a malformed {given['act']}") from None


class _Guard:
    def __init__(self, text: str, context: Context) -> None:
        self._context = context
        self._now = datetime.combine(context.today, time()) if context.today else datetime.now()
        self._typed_words = set(words_of(text))
        self._booked = {
            value
            for each in context.bookings
            for value in (each.name, each.reference, *each.details.values())
        }

    def grounded(self, act: Any) -> UserAct:
        """The act, if its names are the task's and its words are the user's, the table's or a parser's."""
        slot, domains = getattr(act, "slot", ""), self._domains_of(act)
        fields = [each for domain in domains if (each := domain.find(slot))]
        if slot and slot != REFERENCE and not fields:
            raise _FaultError("an unknown slot")
        quotes = [getattr(act, key) for key in ("words", "reference") if getattr(act, key, "")]
        if not all(map(self._is_known, quotes)):
            raise _FaultError("words that the message lacks")
        return self._with_values_checked(act, fields, domains)

    def _domains_of(self, act: Any) -> list[Domain]:
        """Those that it may be about."""
        task = self._context.task
        if not all(task.find(name) for name in (act.domain, getattr(act, "to", "")) if name):
            raise _FaultError("an unknown domain")
        return [task.require(act.domain, "act")] if act.domain else task.domains

    def _with_values_checked(self, act: Any, fields: list[Field], domains: list[Domain]) -> UserAct:
        if len(getattr(act, "values", ())) > MOST_VALUES or len(getattr(act, "of", ())) > MOST_VALUES:
            raise _FaultError("too many values")
        labels = [domain.label for domain in domains if domain.label]
        for entity in getattr(act, "of", ()):
            self._value(str(entity), labels)
        if hasattr(act, "values"):
            return replace(act, values=tuple(self._value(value, fields) for value in act.values))
        return replace(act, value=self._value(act.value, fields)) if hasattr(act, "value") else act

    def _value(self, value: str, fields: list[Field]) -> str:
        """Figures pass even if they are out of range, so that the user is told why."""
        if self._is_known(value) or _FIGURES.fullmatch(value):
            return value
        for each in fields if len(value) <= LONGEST_STRING else ():
            if found := self._parsed(each, value) or next(self._cells_like(each, value), None):
                return found
        raise _FaultError("a value that neither the message nor the table has")

    def _is_known(self, words: str) -> bool:
        own = words_of(words)
        is_typed = bool(own) and self._typed_words.issuperset(own) and len(words) <= LONGEST_STRING
        return is_typed or words in self._booked

    def _parsed(self, each: Field, value: str) -> str | None:
        """In the parser's own spelling, which holds none of the model's other words."""
        if each.kind == "yes or no" and parse_truth(value) is not None:
            return value
        if each.kind in _PARSED or each.listed:
            with suppress(InvalidValueError):
                return read_value(each, value, self._now)
        return None

    def _cells_like(self, each: Field, value: str) -> Iterator[str]:
        """The value, if a row that this caller may see has it, here or in a table that the slot takes."""
        others = [
            self._context.task.require(name, "takes") for name in each.domain.schema.takes.get(each.slot, [])
        ]
        for column in filter(None, [None if each.detail else each, *(other.label for other in others)]):
            if source := self._context.sources.get(column.domain.name):
                with suppress(SourceDownError, InvalidValueError):
                    if source.search([Constraint(column.slot, "is", (value,))], limit=0).count:
                        yield value
