"""The key `calendar` of a task file. See docs/calendar.md."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, StrictInt

from rejoinder.errors import RejoinderError, unknown
from rejoinder.tasks.calendar.hours import is_written_out, read_closed, read_hours
from rejoinder.tasks.values import DAY, as_text

LONGEST_STAY = 365
MOST = {"minutes": DAY, "every": DAY, "capacity": 10**6, "min_nights": LONGEST_STAY}
Amount = StrictInt | str
"""A number, or the column that holds one for each row."""


def _texts(value: Any) -> list[str]:
    return list(map(as_text, value if isinstance(value, list) else [value]))


class Timing(NamedTuple):
    """The booking details that say when. Those that a domain lacks are empty."""

    day: str = ""
    time: str = ""
    end: str = ""
    """A time or, in a stay, a date or a number of nights."""
    is_stay: bool = False

    @property
    def start_slots(self) -> list[str]:
        return list(filter(None, (self.day, self.time)))

    @property
    def slots(self) -> list[str]:
        return list(filter(None, (self.day, self.time, self.end)))


class CalendarSchema(BaseModel):
    model_config = ConfigDict(extra="forbid")

    hours: str = "24/7"
    closed: Annotated[list[str], BeforeValidator(_texts)] = []
    minutes: Amount | None = None
    """How long a booking lasts. Where users give its end, the least."""
    every: Amount | None = None
    """The minutes from one start to the next. By default `minutes`."""
    capacity: Amount = 1
    """How many bookings a row takes at once, or how many of `counts`."""
    counts: str | None = None
    """A booking detail, such as a number of people, that takes up so much of the capacity."""
    min_nights: Amount = 1
    day: str | None = None
    time: str | None = None
    """The booking details that say when, if several are dates or times."""

    @property
    def columns(self) -> list[str]:
        texts = [text for text in (self.hours, *self.closed) if not is_written_out(text)]
        amounts = (self.minutes, self.every, self.capacity, self.min_nights)
        return [*texts, *(amount for amount in amounts if isinstance(amount, str))]

    def respelled(self, spelled: Callable[[str], str]) -> Self:
        """With each column and detail as the rest of the task spells it."""

        def named(value: Any) -> Any:
            return (
                list(map(named, value))
                if isinstance(value, list)
                else spelled(value)
                if isinstance(value, str)
                else value
            )

        return self.model_copy(update={key: named(getattr(self, key)) for key in self.model_fields_set})

    def mistakes(self, book: Mapping[str, Any], timing: Timing) -> Iterator[str]:
        yield from self._bad_timing(book, timing)
        yield from self._bad_hours()
        for key, most in MOST.items():
            if isinstance(amount := getattr(self, key), int) and not 1 <= amount <= most:
                yield f"calendar.{key}: give a whole number from 1 to {most:,}, or the name of a column."
        numbers = [slot for slot, kind in book.items() if kind == "number"]
        if self.counts and self.counts not in numbers:
            yield f"calendar.counts: {unknown('booking detail of the kind number', self.counts, numbers)}"

    def _bad_timing(self, book: Mapping[str, Any], timing: Timing) -> Iterator[str]:
        if book.get(timing.day) != "date":
            yield _lacking("day", "date", book)
        if timing.is_stay:
            for key in {"minutes", "every", "time"} & self.model_fields_set:
                yield f"calendar.{key}: the span is a stay, which is booked by the night. Take it out."
            return
        if book.get(timing.time) != "time":
            yield _lacking("time", "time", book) + ' For stays, add span = ["arrival", "nights"] instead.'
        elif self.minutes is None:
            yield "calendar: say how long a booking lasts, as in minutes = 30."
        if "min_nights" in self.model_fields_set:
            yield 'calendar.min_nights: only a stay has nights. Add span = ["arrival", "nights"].'

    def _bad_hours(self) -> Iterator[str]:
        try:
            if is_written_out(self.hours):
                read_hours(self.hours)
        except RejoinderError as error:
            yield f"calendar.hours: {error}"
        try:
            read_closed(filter(is_written_out, self.closed))
        except RejoinderError as error:
            yield f"calendar.closed: {error}"


def timing_of(
    book: Mapping[str, Any], span: tuple[str, str] | None, calendar: CalendarSchema | None
) -> Timing:
    """A span or the calendar names the details. Failing that, each is the only one of its kind."""

    def only(kind: str) -> str:
        slots = [slot for slot in book if book[slot] == kind]
        return slots[0] if len(slots) == 1 else ""

    start, end = span or ("", "")
    if span and book.get(start) != "time":
        return Timing(start, "", end, is_stay=True)
    named = calendar or CalendarSchema()
    return Timing(named.day or only("date"), start or named.time or only("time"), end)


def calendar_mistake(place: Sequence[Any], kind: str) -> str:
    """Words for what pydantic has found at a place within `calendar`."""
    if not place:
        return 'calendar: write it as { hours = "Mo-Fr 09:00-17:00", minutes = 30, capacity = 1 }.'
    if kind == "extra_forbidden":
        return f"calendar: {unknown('key', place[0], CalendarSchema.model_fields)}"
    form = "a whole number, or the name of a column" if place[0] in MOST else "text"
    return f"calendar.{place[0]}: give {form}."


def _lacking(key: str, kind: str, book: Mapping[str, Any]) -> str:
    if slots := [slot for slot in book if book[slot] == kind]:
        return f'calendar: say which detail is the booking\'s {key}, as in {key} = "{slots[0]}".'
    return f'calendar: a booking needs its {key}. Add {key} = "{kind}" to `book`.'
