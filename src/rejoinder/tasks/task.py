"""A task, read and coded: its domains, and one flat axis of (domain, slot) fields."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, wraps
from itertools import chain
from typing import Any, TypeVar, cast

import numpy as np

from rejoinder.errors import RejoinderError, unknown
from rejoinder.tasks import values
from rejoinder.tasks.corpus import Dialogue, Split
from rejoinder.tasks.problems import MOST_ROWS, Problems
from rejoinder.tasks.schema.definition import DomainSchema, TaskSchema
from rejoinder.tasks.tables import index
from rejoinder.tasks.tables.columns import Column
from rejoinder.tasks.tables.files import Table
from rejoinder.tasks.values import DAY, UNSET, Kind, Names, Scale, loose

_QUARTER_HOURS = [values.clock_text(minutes) for minutes in range(0, DAY, 15)]
_PAST = re.compile("lost|found|happen|occur|incident|accident|bought|purchase|report|complaint|claim", re.I)
"""A form with such a word in its name, or in a date's, is about something that has happened."""
_WORDS = ["alpha", "bravo", "charlie", "delta", "echo"]
_OPEN_EXAMPLES = {
    "time": _QUARTER_HOURS[32:88],
    "number": [str(number) for number in range(1, 9)],
    "text": _WORDS,
    "date": [f"2032-03-{day:02}" for day in range(1, 15)],
    "email": [f"{word}@example.org" for word in _WORDS],
    "phone": [f"+44163296010{digit}" for digit in range(5)],
    "person": ["Ada Okafor", "Li Wei", "Maria Silva", "Tom Patel", "Zoe Martin"],
}


@dataclass(eq=False)
class Field:
    """One slot of one domain: a column of its table, or a detail of its bookings."""

    domain: "Domain" = field(repr=False)
    slot: str
    number: int = -1
    """Its place on the axis of fields, where those that users give values to come first."""
    vocabulary: Names | Scale = field(init=False, repr=False)
    cells: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int32), repr=False)
    """For a column, the code of each row."""
    items: np.ndarray = field(default_factory=lambda: np.zeros((0, 1), np.int32), repr=False)
    """The codes of the values in each row's cell: one, or a list's, padded with its first."""
    choices: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int32), repr=False)
    """The codes that simulated users may want, or be misheard as wanting."""
    facts: dict[str, Any] = field(default_factory=dict, init=False, repr=False)
    """See `remembered`."""

    @property
    def name(self) -> str:
        return f"{self.domain.name}.{self.slot}"

    @cached_property
    def wire(self) -> str:
        return self.domain.schema.wire.get(self.slot, self.slot)

    @cached_property
    def searched(self) -> bool:
        return self.slot in self.domain.schema.search

    @property
    def requested(self) -> bool:
        return self.slot in (self.domain.schema.request or self.domain.schema.answers)

    @cached_property
    def detail(self) -> bool:
        return self.slot in self.domain.schema.book

    @cached_property
    def ordered(self) -> bool:
        return self.domain.schema.compare.get(self.slot, "equal") != "equal"

    @property
    def description(self) -> str:
        return self.domain.schema.descriptions.get(self.slot, "")

    @cached_property
    def words(self) -> str:
        """All that the task calls this slot."""
        aliases = self.domain.schema.aliases.get(self.slot, [])
        return " ".join(values.words_of(" ".join([values.spaced(self.slot), *aliases, self.description])))

    @cached_property
    def kind(self) -> Kind:
        return self.column.kind

    @cached_property
    def listed(self) -> list[str]:
        """For a detail, the values on offer. Empty if any of its kind will do."""
        offered = self.domain.schema.book.get(self.slot, [])
        return [] if isinstance(offered, str) else offered

    @cached_property
    def range(self) -> tuple[float, float]:
        """For a detail, its least and most: a number, whole if both are; minutes; or days from today."""
        if ends := self.domain.schema.ranges.get(self.slot):
            least, most = (values.parse_time(str(end)) or 0 if self.kind == "time" else end for end in ends)
            return cast(float, least), cast(float, most)
        if self.kind == "date":
            is_reported = self.domain.schema.is_form and _PAST.search(f"{self.domain.name} {self.words}")
            is_past = is_reported or re.search("birth|born|^dob$", loose(self.slot))
            return (-44_000, 0) if is_past else (0, 3650)
        return (0, DAY - 1) if self.kind == "time" else (1, 1_000_000)

    @cached_property
    def column(self) -> Column:
        """The cells as values of their kind. For a detail, those are the values on offer."""
        table = Table({self.slot: self.listed}, self.name) if self.detail else self.domain.table
        return Column(table, self.slot, self.domain.schema, self.domain.synonyms)

    @property
    def texts(self) -> list[str]:
        """For a column, each row's cell as it was written."""
        return self.domain.table.columns[self.slot]

    @cached_property
    def bitsets(self) -> np.ndarray:
        return index.build_bitsets(self.items, len(self.vocabulary), self.ordered)


@dataclass(eq=False)
class Domain:
    name: str
    number: int
    schema: DomainSchema = field(repr=False)
    table: Table = field(repr=False)
    """For a domain without one, the desk's answers laid out as rows."""
    synonyms: Mapping[str, list[str]] = field(default_factory=dict, repr=False)
    facts: dict[str, Any] = field(default_factory=dict, init=False, repr=False)
    """See `remembered`."""

    def __post_init__(self) -> None:
        self.fields = {slot: Field(self, slot) for slot in self.schema.slots}
        self.searched = [self.fields[slot] for slot in self.schema.search]
        self.details = [self.fields[slot] for slot in self.schema.book]
        self.label = self.fields.get(self.schema.label_slot or "")
        self._named = {name: self.fields[slot] for name, slot in self.schema.names.items()}

    @property
    def has_table(self) -> bool:
        return self.schema.table is not None

    def find(self, slot: str) -> Field | None:
        """The field with this name or alias, in any letter case."""
        return self._named.get(loose(slot))

    def require(self, slot: str, place: str) -> Field:
        if found := self.find(slot):
            return found
        raise RejoinderError(f"{place}: {self.name} has an {unknown('slot', slot, self.fields)}")

    def matches(self, want: np.ndarray) -> np.ndarray:
        """The bitsets of rows that meet `want`, whose last axis is that of the task's fields."""
        columns = self.searched
        codes = [want[..., column.number] for column in columns]
        return index.rows_meeting_all([c.bitsets for c in columns], [c.ordered for c in columns], codes)


Part = TypeVar("Part", Field, Domain)
Fact = TypeVar("Fact")


def remembered(function: Callable[[Part], Fact]) -> Callable[[Part], Fact]:
    """As `functools.cache`, but the result lives in the field or the domain, and so goes with its task."""
    name = f"{function.__module__}.{function.__name__}"

    @wraps(function)
    def once(part: Part) -> Fact:
        if name not in part.facts:
            part.facts[name] = function(part)
        return part.facts[name]

    return once


class Task:
    def __init__(
        self,
        schema: TaskSchema,
        tables: Mapping[str, Table],
        dialogues: Iterable[Dialogue] = (),
        notes: Iterable[str] = (),
        hashes: Mapping[str, str] | None = None,
        faq: Iterable[tuple[str, str]] = (),
    ) -> None:
        Problems(f"{schema.name}: {mistake}" for mistake in schema.mistakes()).raise_any()
        if (rows := sum(table.rows for table in tables.values())) > MOST_ROWS:
            raise RejoinderError(
                f"{schema.name}: its tables have {rows:,} rows, and may have {MOST_ROWS:,}. Split the task."
            )
        self.schema, self.name = schema, schema.name
        self.dialogues, self.notes, self.hashes = list(dialogues), list(notes), dict(hashes or {})
        self.faq = list(faq)
        """Questions with their answers."""
        self.domains = [
            Domain(
                name, number, part, tables[name] if part.table else _answers_as_rows(part), schema.synonyms
            )
            for number, (name, part) in enumerate(schema.domains.items())
        ]
        self._named = {loose(domain.name): domain for domain in self.domains}
        self._by_name = {domain.name: domain for domain in self.domains}
        fields = [f for domain in self.domains for f in domain.fields.values()]
        self.fields = sorted(fields, key=lambda f: not (f.searched or f.detail))
        self.informable = sum(f.searched or f.detail for f in fields)
        for number, each in enumerate(self.fields):
            each.number = number
        self._code_values()

    @property
    def public_domains(self) -> list[Domain]:
        """Those whose rows have no owner, and that take no value from rows that have."""
        private = {domain.name for domain in self.domains if domain.schema.owner}
        return [d for d in self.domains if private.isdisjoint(chain([d.name], *d.schema.takes.values()))]

    def find(self, domain: str) -> Domain | None:
        return self._named.get(loose(domain))

    def require(self, domain: str, place: str) -> Domain:
        if found := self._by_name.get(domain) or self.find(domain):
            return found
        raise RejoinderError(f"{place}: {unknown('domain', domain, self.schema.domains)}")

    def split(self, name: Split) -> list[Dialogue]:
        return [dialogue for dialogue in self.dialogues if dialogue.split == name]

    def query(self, domain: str, constraints: Mapping[str, str]) -> list[int]:
        """The rows of a domain's table that meet `constraints`."""
        found, want = self.require(domain, "query"), np.zeros(len(self.fields), np.int32)
        if not found.has_table:
            raise RejoinderError(f"query: {found.name} has no table.")
        for slot, text in constraints.items():
            column = found.require(slot, "query")
            if not column.searched:
                raise RejoinderError(f"query: {column.name} is not listed under `search`.")
            code = column.vocabulary.code(text)
            if code is None and not values.is_dont_care(text):
                if column.ordered:
                    raise RejoinderError(f"query: {text!r} cannot be read as a bound on {column.name}.")
                code = len(column.vocabulary) + 1
            want[column.number] = code or UNSET
        return index.row_numbers(found.matches(want)).tolist()

    def _code_values(self) -> None:
        """Give every field its vocabulary. Slots of one name share theirs, so that users can refer back."""
        wished, practised = self._goal_values()
        shared: dict[str, Names] = {}
        kin = self._kinship()
        bounds = [each for each in self.fields if each.ordered]
        Problems(problem for each in bounds for problem in each.column.problems()).raise_any()
        for each in bounds:
            _code_bound(each, wished[each])
        for each in (each for each in self.fields if not each.ordered):
            each.vocabulary = names = shared.setdefault(kin[each], Names(self.schema.synonyms))
            if not each.detail:
                _code_names(each, names)
        for each in self.fields[: self.informable]:
            if isinstance(each.vocabulary, Names):
                self._code_choices(each, each.vocabulary, wished[each], practised[each])

    def _code_choices(self, each: Field, names: Names, wished: list[str], practised: list[str]) -> None:
        listed = each.listed
        sources = [self.require(name, each.name) for name in each.domain.schema.takes.get(each.slot, [])]
        known = [each.items.ravel(), *(source.label.cells for source in sources if source.label)]
        if each.detail and not (listed or practised or sources):
            listed = _examples(each)
        codes = [names.add(text) for text in listed]
        codes += [names.code(text) or names.add(text) for text in practised]
        each.choices = np.setdiff1d(np.concatenate([*known, codes]), [UNSET]).astype(np.int32)
        for text in wished:
            if names.code(text) is None:
                names.add(text)

    def _goal_values(self) -> tuple[dict[Field, list[str]], dict[Field, list[str]]]:
        """For each field, the values in all goals, and those in the training goals alone."""
        wished: dict[Field, dict[str, None]] = {each: {} for each in self.fields}
        practised: dict[Field, dict[str, None]] = {each: {} for each in self.fields}
        for number, dialogue in enumerate(self.dialogues, 1):
            place = f"{self.schema.dialogues or self.name}, goal of dialogue {dialogue.id or number}"
            for name, wish in dialogue.goal.items():
                domain = self.require(name, place)
                for slot in wish.request:
                    domain.require(slot, place)
                for slot, text in (*wish.search.items(), *wish.book.items(), *wish.first.items()):
                    each = domain.require(slot, place)
                    if not (each.searched or each.detail):
                        raise RejoinderError(f"{place}: {each.name} is not listed under `search` or `book`.")
                    if not values.is_dont_care(text):
                        wished[each][text] = None
                        if dialogue.split == "train":
                            practised[each][text] = None
        return {f: list(t) for f, t in wished.items()}, {f: list(t) for f, t in practised.items()}

    def _kinship(self) -> dict[Field, str]:
        """A key for each field, equal where fields share a vocabulary."""
        kin = {f: loose(f.slot) if f.number < self.informable else f.name for f in self.fields}
        for domain in self.domains:
            linked = [[domain.fields[slot] for slot in pair] for pair in domain.schema.differ]
            for slot, others in domain.schema.takes.items():
                labels = [self.require(other, domain.name).label for other in others]
                linked.append([domain.fields[slot], *filter(None, labels)])
            for group in linked:
                keys, merged = {kin[member] for member in group}, kin[group[0]]
                kin = {each: merged if key in keys else key for each, key in kin.items()}
        return kin


def _answers_as_rows(schema: DomainSchema) -> Table:
    rows = max(map(len, schema.answers.values()))
    columns = {
        slot: [texts[row % len(texts)] for row in range(rows)] for slot, texts in schema.answers.items()
    }
    return Table(columns, "answers")


def _examples(detail: Field) -> list[str]:
    """What simulated users give for a detail that lists no values."""
    if detail.kind == "date" and detail.range[1] <= 0:
        return [f"2020-03-{day:02}" for day in range(1, 15)]
    if detail.slot not in detail.domain.schema.ranges or detail.kind == "date":
        return _OPEN_EXAMPLES[detail.kind]
    least, most = detail.range
    amounts = np.arange(least, most + 1e-9, 15)[:96] if detail.kind == "time" else least + np.arange(8)
    return [values.amount_text(detail.kind, amount) for amount in amounts.tolist() if amount <= most]


def _code_names(each: Field, names: Names) -> None:
    column = each.column
    each.cells = np.array(names.add_all(column.texts), np.int32)[column.rows]
    each.items = each.cells[:, None]
    if each.slot in each.domain.schema.lists:
        codes = [list(map(names.add, items)) or [UNSET] for items in column.items]
        most = max(map(len, codes))
        each.items = np.array([some + some[:1] * (most - len(some)) for some in codes], np.int32)[column.rows]


def _code_bound(each: Field, wished: list[str]) -> None:
    """Code a column on a scale that also holds the bounds that users name."""
    column, round_times = each.column, _QUARTER_HOURS * (each.kind == "time")
    known = ~np.isnan(column.amounts)
    amounts, places = np.unique(column.amounts[known], return_inverse=True)
    named = [amount for amount in map(column.amount, wished + round_times) if amount is not None]
    at_most = each.domain.schema.compare[each.slot] == "at most"
    each.vocabulary = scale = Scale([*amounts.tolist(), *named], each.kind, at_most, column.amount)
    each.cells = np.zeros(len(known), np.int32)
    each.cells[known] = np.array([scale.place(amount) for amount in amounts.tolist()], np.int32)[places]
    each.items = each.cells[:, None]
    steps = np.array([scale.code(text) for text in round_times]) if round_times else each.cells
    each.choices = np.setdiff1d(steps, [UNSET]).astype(np.int32)
