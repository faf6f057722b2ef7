"""The task file. See docs/tasks.md."""

import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal, Self, TypeVar
from zoneinfo import available_timezones

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from rejoinder.errors import unknown
from rejoinder.tasks.calendar.schema import CalendarSchema, Timing, calendar_mistake, timing_of
from rejoinder.tasks.problems import MOST_DOMAINS, MOST_FIELDS, MOST_SLOTS, Problems
from rejoinder.tasks.values import WEEKDAYS, Kind, as_text, loose, parse_time, place_in, plain

RESERVED_SLOTS = frozenset({"", "none", "choice", "ref", "reference", "notbook"})
"""Acts give these a meaning of their own."""
GENERAL = "general"
"""The domain of greetings and thanks."""
FORM_ANSWERS = {"acknowledgement": ["received"]}
"""What the desk answers to a form in the simulator, which knows a booking without a table by its answers."""
_CREDENTIAL = re.compile(r"://[^/@]*:.*@|[?&][^=]*(pass|pwd|secret|token|key|connect)[^=]*=", re.IGNORECASE)


def _text(value: Any) -> Any:
    """TOML's own numbers, Booleans and times count as text."""
    return value if isinstance(value, list | dict) else as_text(value)


def _keyword(value: Any) -> Any:
    return plain(value.replace("_", " ").replace("-", " ")) if isinstance(value, str) else value


Text = Annotated[str, BeforeValidator(_text)]
Texts = Annotated[list[Text], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Comparison = Annotated[Literal["equal", "at least", "at most"], BeforeValidator(_keyword)]
OpenValues = Annotated[
    Literal["text", "number", "time", "date", "email", "phone", "person"], BeforeValidator(_keyword)
]
_FORMS = {
    "book": 'give a list of values, or "text", "number", "time", "date", "email", "phone" or "person".',
    "ranges": 'give the least and the most, such as [1, 12] or ["12:00", "22:00"].',
    "links": 'give each column with the domain that it names, such as { branch = "branch" }.',
    "owner": 'name the column that says whose a row is, such as "customer".',
    "span": 'give two booking details, such as ["check_in", "check_out"].',
    "fits": 'give a booking detail with the column that holds its most, such as { guests = "sleeps" }.',
    "differ": 'give pairs of slots, such as [["from", "to"]].',
}


def names_database(text: str) -> bool:
    return bool(re.fullmatch(r"\$\{?\w+\}?|[\w+]+://.*", text))


def database_mistake(text: str) -> str | None:
    if not names_database(text):
        return 'database: give a URL such as "sqlite:///shop.db", or "$NAME" for a variable that holds one.'
    if _CREDENTIAL.search(text):
        return (
            "database: a run keeps its task, so no password may stand here. Put the URL in an "
            "environment variable, and give that as '$NAME'."
        )
    return None


class DomainSchema(BaseModel):
    model_config = ConfigDict(extra="forbid")

    table: str | None = None
    """A file beside the task file, or a table or view of `database`. A row is an entity."""
    sheet: Text | None = None
    """Of a workbook. By default the first that holds a table."""
    database: str | None = None
    """A SQLAlchemy URL without a password, or $NAME for an environment variable that holds any URL."""
    key: Text | None = None
    """The column that tells rows apart for good. By default the primary key, or else the label."""
    owner: Text | None = None
    """A column. A row is seen only by the caller whose data has that cell under this name."""
    links: dict[Text, Text] = {}
    """Columns whose cells name a row of another domain, by its key or its label."""
    description: Text = ""
    descriptions: dict[Text, Text] = {}
    """What slots mean, in a few words each."""
    search: Texts = []
    """Columns that users choose by."""
    request: Texts = []
    """Columns that users ask about."""
    required: Texts = []
    """Searched columns that the agent asks for before it tells of an entity or books one."""
    label: Text | None = None
    """The column that names an entity. By default `name`, or else the first that only `request` lists."""
    compare: dict[Text, Comparison] = {}
    decimal: Literal[".", ","] | None = None
    """The table's decimal mark, for numbers such as 1,234 that can be read in two ways."""
    dates: Annotated[Literal["day first", "month first"], BeforeValidator(_keyword)] | None = None
    """How to read dates such as 01/02/2027, in the table and from users."""
    lists: Texts = []
    """Columns whose cells hold several values."""
    types: dict[Text, Annotated[Kind, BeforeValidator(_keyword)]] = {}
    """What columns hold, where their cells would suggest something else."""
    levels: dict[Text, Texts] = {}
    """The values of a column of words that have an order, from the lowest."""
    ranges: dict[Text, tuple[int | float | Text, int | float | Text]] = {}
    """The least and the most of a booking detail: numbers, clock times, or days from today."""
    book: dict[Text, list[Text] | OpenValues] = {}
    """The details of a booking, each with the values on offer or with a kind of open value."""
    answers: dict[Text, Texts] = {}
    """In place of a table: what the booking desk may answer once it has the details."""
    aliases: dict[Text, Texts] = {}
    """Other names for slots."""
    wire: dict[Text, Text] = {}
    """Names that slots have in acts, where they differ from the columns'."""
    booked_intent: Literal["Book", "OfferBooked"] = "Book"
    takes: dict[Text, Texts] = {}
    """Booking details whose value may be an entity of one of these other domains."""
    differ: list[tuple[Text, Text]] = []
    """Pairs of slots that never have the same value in a goal."""
    after: dict[Text, Text] = {}
    """Times that fall after another time of the same row, past midnight if need be."""
    span: tuple[Text, Text] | None = None
    """The booking slots of a start and of its end: two dates, two times, or a day and a number of nights."""
    fits: dict[Text, Text] = {}
    """A booking slot that counts people or things, with the column that says how many a row takes."""
    calendar: CalendarSchema | None = None
    """When rows can be booked, for how long, and by how many."""

    @property
    def timing(self) -> Timing:
        return timing_of(self.book, self.span, self.calendar)

    @property
    def is_form(self) -> bool:
        """It has only details, which are read back and handed to the `book` hook."""
        return self.answers == FORM_ANSWERS

    @property
    def columns(self) -> list[str]:
        """The slots that an entity has a value for."""
        named = [self.label] if self.label else []
        calendar = self.calendar.columns if self.calendar and self.table else []
        return list(
            dict.fromkeys(
                [*self.search, *self.request, *named, *self.answers, *calendar, *self.fits.values()]
            )
        )

    @property
    def stored_columns(self) -> list[str]:
        """All that are read from the table."""
        return list(dict.fromkeys([*self.columns, *filter(None, [self.key, self.owner])]))

    @property
    def slots(self) -> list[str]:
        return [*self.columns, *self.book]

    @property
    def label_slot(self) -> str | None:
        if self.table is None:
            return None
        called_name = [slot for slot in self.columns if slot.casefold() == "name"]
        only_requested = [slot for slot in self.request if slot not in self.search]
        return self.label or [*called_name, *only_requested, *self.columns][0]

    @property
    def names(self) -> dict[str, str]:
        """The slot that each name means, by its `loose` form. A detail is also known as "book day"."""
        prefixed = {loose(f"book {slot}"): slot for slot in self.book}
        return prefixed | {loose(name): slot for slot, name in self._spellings()}

    def _spellings(self) -> Iterator[tuple[str, str]]:
        for slot in self.slots:
            yield from (
                (slot, name) for name in (*self.aliases.get(slot, []), self.wire.get(slot, slot), slot)
            )

    @model_validator(mode="after")
    def _answer_a_form(self) -> Self:
        if self.book and not (self.table or self.answers or self.search or self.request or self.database):
            self.answers = dict(FORM_ANSWERS)
        return self

    @model_validator(mode="after")
    def _spell_each_slot_one_way(self) -> Self:
        """A slot may be named in any letter case; its first spelling stands."""
        first = {loose(slot): slot for slot in reversed(self.slots)}

        def spelled(slot: str) -> str:
            return first.get(loose(slot), slot)

        self.search, self.request = (
            list(dict.fromkeys(map(spelled, s))) for s in (self.search, self.request)
        )
        self.required, self.lists = list(map(spelled, self.required)), list(map(spelled, self.lists))
        self.label, self.key = self.label and spelled(self.label), self.key and spelled(self.key)
        self.links = {spelled(slot): other for slot, other in self.links.items()}
        self.differ = [(spelled(one), spelled(other)) for one, other in self.differ]
        self.calendar = self.calendar and self.calendar.respelled(spelled)
        self.span = self.span and (spelled(self.span[0]), spelled(self.span[1]))
        self.fits = {spelled(party): spelled(room) for party, room in self.fits.items()}
        self.after = {spelled(later): spelled(earlier) for later, earlier in self.after.items()}
        for key in ("compare", "aliases", "wire", "takes", "descriptions", "types", "levels", "ranges"):
            setattr(self, key, {spelled(slot): value for slot, value in getattr(self, key).items()})
        return self

    def mistakes(self) -> Iterator[str]:
        if len(self.slots) > MOST_SLOTS:
            yield (
                f"{len(self.slots)} slots, and a domain may have {MOST_SLOTS}. "
                "List only those that users need."
            )
            return
        yield from self._missing_parts()
        yield from self._collisions()
        yield from self._bad_ranges()
        yield from self._bad_look_ups()
        yield from self._bad_span()
        yield from self._bad_calendar()
        yield from self._bad_fits()
        for key, names, kind, allowed in (
            ("compare", self.compare, "searched column", self.search),
            ("required", self.required, "searched column", self.search),
            ("lists", self.lists, "column", self.columns),
            ("links", self.links, "column", self.columns),
            ("types", self.types, "column", self.columns),
            ("levels", self.levels, "column", self.columns),
            ("ranges", self.ranges, "booking detail", self.book),
            ("descriptions", self.descriptions, "slot", self.slots),
            ("aliases", self.aliases, "slot", self.slots),
            ("wire", self.wire, "slot", self.slots),
            ("takes", self.takes, "booking detail", self.book),
            ("span", self.span or (), "booking detail", self.book),
            ("differ", [slot for pair in self.differ for slot in pair], "slot", self.slots),
            ("after", [*self.after, *self.after.values()], "slot", self.slots),
        ):
            yield from (f"{key}: {unknown(kind, name, allowed)}" for name in names if name not in allowed)
        ordered = {slot for slot, how in self.compare.items() if how != "equal"}
        for pair in self.differ:
            if pair[0] == pair[1] or ordered.intersection(pair):
                yield (
                    f"differ: {list(pair)} must be two slots that are compared for equality. Remove the pair."
                )
        for slot in (slot for slot in self.lists if slot in ordered or slot == self.label_slot):
            yield f"lists: {slot!r} is a bound or the label, so its cells hold one value. Take it out."
        if self.columns and self.label_slot in ordered:
            yield (
                f"{self.label_slot!r} is a bound, so it cannot name the entities. "
                "Set `label` to a column that does."
            )

    def _bad_ranges(self) -> Iterator[str]:
        for slot, ends in self.ranges.items():
            kind = self.book.get(slot, "number")
            least, most = (parse_time(str(end)) for end in ends) if kind == "time" else ends
            if kind not in ("number", "time", "date"):
                yield f'ranges: {slot!r} is no "number", "time" or "date". Take it out.'
            elif not isinstance(least, int | float) or not isinstance(most, int | float) or least > most:
                yield f"ranges.{slot}: {_FORMS['ranges']}"

    def _bad_look_ups(self) -> Iterator[str]:
        if self.table is None and (self.owner is not None or self.links):
            yield "`owner` and `links` name columns, and there is no `table`. Add one, or take them out."
        if self.owner is not None and not loose(self.owner):
            yield f"owner: {_FORMS['owner']}"
        for slot in self.links:
            if slot in (*self.lists, *self.compare, self.label_slot):
                yield f"links: {slot!r} is a list, a bound or the label of its own rows. Take it out."

    def _bad_calendar(self) -> Iterator[str]:
        if not self.calendar:
            return
        yield from self.calendar.mistakes(self.book, self.timing)
        if self.table is None and (columns := self.calendar.columns):
            yield f"calendar: {columns[0]!r} would be a column, and there is no `table`. Give its value."

    def _bad_fits(self) -> Iterator[str]:
        if self.fits and self.table is None:
            yield "`fits` names a column, and there is no `table`. Add one, or take it out."
        if len(self.fits) > 1:
            yield "fits: give only one booking detail."
        numbers = [slot for slot, kind in self.book.items() if kind == "number"]
        for slot in self.fits.keys() - numbers:
            yield f"fits: {unknown('booking detail of the kind number', slot, numbers)}"

    def _bad_span(self) -> Iterator[str]:
        if not (self.span and self.book.keys() >= set(self.span)):
            return
        start, end = (self.book[slot] for slot in self.span)
        is_day = start == "date" or (
            isinstance(start, list) and all(place_in(WEEKDAYS, d) is not None for d in start)
        )
        if self.span[0] == self.span[1] or not (
            start == end in ("date", "time") or (is_day and end == "number")
        ):
            yield f"span: {list(self.span)} must be two dates, two times, or a day and a number of nights."

    def _missing_parts(self) -> Iterator[str]:
        if self.database and (mistake := database_mistake(self.database)):
            yield mistake
        if (self.table is None) == (not self.answers):
            yield "give either `table`, or `answers` for a domain without one, or only `book` for a form."
        elif self.table is None:
            if self.search or self.label or not self.book:
                yield (
                    "a domain without a table takes its details under `book`, and has no `search` or `label`."
                )
            for slot in (slot for slot in self.request if slot not in self.answers):
                yield f"request: `answers` has nothing for {slot!r}. Add some."
        elif not self.search:
            yield "list at least one column under `search`."
        for slot, values in (self.book | self.answers).items():
            if not values or not all(values):
                yield f"{slot!r} has no values, or an empty one. List some."

    def _collisions(self) -> Iterator[str]:
        for slot in self.book.keys() & self.columns:
            yield f"{slot!r} cannot be both a column and a booking detail. Rename the detail."
        meaning: dict[str, str] = {}
        for slot, name in self._spellings():
            if meaning.setdefault(loose(name), slot) != slot:
                yield f"{name!r} would mean both {meaning[loose(name)]!r} and {slot!r}. Rename one."
        for slot in self.slots:
            if loose(self.wire.get(slot, slot)) in RESERVED_SLOTS:
                yield (
                    f'acts keep the name {slot!r} for themselves. Add wire = {{ "{slot}" = "another name" }}.'
                )


class TaskSchema(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Text = Field(min_length=1, max_length=100)
    dialogues: str | None = None
    """Logged dialogues: JSON lines, or ConvLab-3's unified format."""
    keep_logs: bool = False
    """Runs keep the logs' text and free-text values. By default they keep neither."""
    faq: str | None = None
    """A table with the columns `question` and `answer`."""
    timezone: str | None = None
    """Where "today" is, such as Europe/London. By default where the agent runs."""
    ignore: Texts = []
    """Domains and slots that the logs have and the task leaves out."""
    synonyms: dict[Text, Texts] = {}
    """Other names for values."""
    phrases: dict[str, str] = {}
    """Templates that replace the default phrasing."""
    domains: dict[Text, DomainSchema]

    def caller_keys(self, name: str) -> list[str]:
        """What a caller's data must hold for a domain: its `owner`, and that of rows which it takes."""
        domain = self.domains[name]
        taken = [[self.domains[other].owner for other in others] for others in domain.takes.values()]
        keys = [domain.owner, *(key for owners in taken if all(owners) for key in owners)]
        return list(filter(None, keys))

    def mistakes(self) -> Iterator[str]:
        """What no key shows alone."""
        if not 1 <= len(self.domains) <= MOST_DOMAINS:
            yield f"{len(self.domains)} domains. A task has 1 to {MOST_DOMAINS}, each under [domains.NAME]."
        if (fields := sum(len(domain.slots) for domain in self.domains.values())) > MOST_FIELDS:
            yield (
                f"{fields} slots in all, and a task may have {MOST_FIELDS}. List only those that users need."
            )
        if set(self.name) & set("/\\"):
            yield "name: it becomes part of a folder's name. Take the slashes out."
        if self.timezone and self.timezone not in available_timezones():
            yield f'timezone: {self.timezone!r} is unknown. Write it as "Europe/London" or "America/Chicago".'
        with_tables = [name for name, domain in self.domains.items() if domain.table]
        first: dict[str, str] = {}
        for name, domain in self.domains.items():
            if loose(name) in ("", GENERAL):
                yield f"domains.{name}: acts keep this name for greetings. Rename the domain."
            if first.setdefault(loose(name), name) != name:
                yield f"domains.{name}: acts cannot tell it from {first[loose(name)]!r}. Rename one."
            yield from (f"domains.{name}: {mistake}" for mistake in domain.mistakes())
            others = [other for other in with_tables if other != name]
            for other in {other for others in domain.takes.values() for other in others}.difference(others):
                yield f"domains.{name}: takes: {unknown('domain', other, others)}"
            yield from (f"domains.{name}: links.{mistake}" for mistake in self._bad_links(domain, others))

    def _bad_links(self, domain: DomainSchema, others: list[str]) -> Iterator[str]:
        for slot, other in domain.links.items():
            if other not in others:
                yield f"{slot}: {unknown('domain', other, others)}"
            elif self.domains[other].owner and not domain.owner:
                yield f"{slot}: it names private rows of {other!r}. Add an `owner` here too."

    @model_validator(mode="after")
    def _spell_each_domain_one_way(self) -> Self:
        spelled = {loose(name): name for name in self.domains}
        for domain in self.domains.values():
            domain.links = {slot: spelled.get(loose(other), other) for slot, other in domain.links.items()}
            for others in domain.takes.values():
                others[:] = [spelled.get(loose(other), other) for other in others]
        return self


Model = TypeVar("Model", DomainSchema, TaskSchema)


def parse_schema(data: dict[str, Any], place: object, problems: Problems) -> TaskSchema:
    """As much of a task file as makes sense. What does not is added to `problems`."""
    domains = data.get("domains", {})
    if not isinstance(domains, dict) or not all(isinstance(part, dict) for part in domains.values()):
        problems.append(f"{place}: domains: give each domain a section of its own, [domains.NAME].")
        domains = {}
    parts = {
        n: _sound_part(DomainSchema, part, {}, f"{place}: domains.{n}", problems)
        for n, part in domains.items()
    }
    schema = _sound_part(TaskSchema, data | {"domains": parts}, {"name": "task"}, str(place), problems)
    problems.extend(f"{place}: {mistake}" for mistake in schema.mistakes())
    return schema


def _sound_part(
    model: type[Model], data: dict[str, Any], stand_ins: dict[str, Any], place: str, problems: Problems
) -> Model:
    """`model` from the keys of `data` that are in order."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        mistakes = error.errors()
    problems.extend(f"{place}: {_worded(mistake, model.model_fields)}" for mistake in mistakes)
    faulty = {mistake["loc"][0] for mistake in mistakes}
    return model.model_validate(stand_ins | {key: value for key, value in data.items() if key not in faulty})


def _worded(mistake: Any, keys: Iterable[str]) -> str:
    key = mistake["loc"][0]
    if key == "calendar":
        return calendar_mistake(mistake["loc"][1:], mistake["type"])
    if mistake["type"] == "extra_forbidden":
        if key in TaskSchema.model_fields:
            return f"{key} belongs at the top of the file, above the first [section]. Move it."
        return unknown("key", key, keys)
    if mistake["type"] == "missing" and len(mistake["loc"]) == 1:
        return f'{key} is missing. Add {key} = "..." at the top of the file.'
    return f"{'.'.join(map(str, mistake['loc'][:2]))}: {_FORMS.get(key, mistake['msg'] + '.')}"
