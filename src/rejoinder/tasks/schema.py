"""The task file. See docs/tasks.md."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from rejoinder.errors import unknown

OpenValues = Literal["text", "number", "time"]


class DomainSchema(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)

    table: str | None = None
    """A CSV or JSON file beside the task file; a row is an entity."""
    search: list[str] = []
    """Columns that users choose by."""
    request: list[str] = []
    """Columns that users ask about."""
    label: str | None = None
    """The column that names an entity. By default `name`, or else the first that only `request` lists."""
    compare: dict[str, Literal["equal", "at least", "at most"]] = {}
    book: dict[str, list[str] | OpenValues] = {}
    """The details of a booking, each with the values on offer or with a kind of open value."""
    answers: dict[str, list[str]] = {}
    """In place of a table: what the booking desk may answer once it has the details."""
    aliases: dict[str, list[str]] = {}
    """Other names for slots."""
    wire: dict[str, str] = {}
    """Names that slots have in acts, where they differ from the columns'."""
    booked_intent: Literal["Book", "OfferBooked"] = "Book"
    takes: dict[str, list[str]] = {}
    """Booking details whose value may be an entity of one of these other domains."""
    differ: list[tuple[str, str]] = []
    """Pairs of slots that never have the same value in a goal."""
    after: dict[str, str] = {}
    """Times that fall after another time of the same row, past midnight if need be."""

    @property
    def columns(self) -> list[str]:
        """The slots that an entity has a value for."""
        named = [self.label] if self.label else []
        return list(dict.fromkeys([*self.search, *self.request, *named, *self.answers]))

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

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (self.table is None) == (not self.answers):
            raise ValueError("give either `table`, or `answers` for a domain without one.")
        if self.table is None and (self.search or self.label or not self.book):
            raise ValueError("a domain without a table takes its details under `book`, and has no `search`.")
        if self.table is None and (lacking := set(self.request) - set(self.answers)):
            raise ValueError(f"request: `answers` has nothing for {sorted(lacking)}.")
        if self.table is not None and not self.search:
            raise ValueError("list at least one column under `search`.")
        if both := set(self.book) & set(self.columns):
            raise ValueError(f"{sorted(both)} cannot be both a column and a booking detail. Rename one.")
        for slot, values in (self.book | self.answers).items():
            if not values:
                raise ValueError(f"{slot} has no values. List some.")
        for key, names, allowed in (
            ("compare", self.compare, self.search),
            ("aliases", self.aliases, self.slots),
            ("wire", self.wire, self.slots),
            ("takes", self.takes, self.book),
            ("differ", [slot for pair in self.differ for slot in pair], self.slots),
            ("after", [*self.after, *self.after.values()], self.slots),
        ):
            for name in names:
                if name not in allowed:
                    raise ValueError(f"{key}: {unknown('slot', name, allowed)}")
        return self


class TaskSchema(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)

    name: str = Field(min_length=1)
    dialogues: str | None = None
    """Logged dialogues, as JSON lines."""
    synonyms: dict[str, list[str]] = {}
    """Other names for values."""
    phrases: dict[str, str] = {}
    """Templates that replace the default phrasing."""
    domains: dict[str, DomainSchema] = Field(min_length=1)

    @model_validator(mode="after")
    def _links_are_known(self) -> Self:
        with_tables = [name for name, domain in self.domains.items() if domain.table]
        for name, domain in self.domains.items():
            for other in (other for others in domain.takes.values() for other in others):
                if other not in with_tables:
                    raise ValueError(f"domains.{name}.takes: {unknown('domain', other, with_tables)}")
        return self
