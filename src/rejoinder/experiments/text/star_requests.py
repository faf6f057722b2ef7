"""What STAR's people asked to book and what they typed, and a bare task for each kind of booking."""

import re
import zipfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from rejoinder.english.quantities import in_digits
from rejoinder.errors import RejoinderError
from rejoinder.files import parse_json
from rejoinder.tasks.schema.definition import TaskSchema
from rejoinder.tasks.tables.files import table_from_rows
from rejoinder.tasks.task import Task
from rejoinder.tasks.values import WEEKDAYS, parse_time, place_in, words_of

_FIRST_OF_MAY = datetime(2020, 5, 1)
"""A Friday. The workers' dates are days of May."""
_Event = dict[str, Any]


class Slot(NamedTuple):
    kind: str
    """That of a booking slot, "prose" for text in the user's own words, or "column"."""
    label: str = ""
    """That of the human assistant's question for it."""


class Service(NamedTuple):
    domain: str
    slots: dict[str, Slot]
    """By their names in STAR's API."""


_NAME = Slot("person", "ask_name")
SERVICES = {
    "doctor_schedule": Service("doctor", {
        "Name": Slot("column", "doctor_ask_doctor_name"), "PatientName": _NAME,
        "Day": Slot("weekday", "doctor_ask_day"), "StartTimeHour": Slot("time", "doctor_ask_start_time"),
        "Symptoms": Slot("prose", "doctor_ask_symptoms"),
    }),
    "hotel_book": Service("hotel", {
        "Name": Slot("column", "hotel_ask_hotel"), "CustomerName": _NAME,
        "StartDate": Slot("date", "hotel_ask_date_from"), "EndDate": Slot("date", "hotel_ask_date_to"),
    }),
    "hotel_service_request": Service("room_service", {
        "Name": Slot("column", "hotel_ask_hotel"), "CustomerName": _NAME,
        "RoomNumber": Slot("number", "hotel_ask_room_number"), "Time": Slot("time", "hotel_ask_time"),
        "CustomerRequest": Slot("prose", "hotel_ask_service_request"),
    }),
    "meeting_schedule": Service("meeting", {
        "Name": Slot("column", "meeting_ask_guest_name"), "UserName": _NAME,
        "Day": Slot("weekday", "meeting_ask_day"), "StartTimeHour": Slot("time", "meeting_ask_start_time"),
        "EndTimeHour": Slot("time", "meeting_ask_end_time"),
    }),
    "party_rsvp": Service("party", {
        "Name": Slot("column", "party_ask_venue"), "GuestName": _NAME,
        "HostName": Slot("person", "party_ask_host"), "ArrivalTime": Slot("time", "party_ask_arrival_time"),
        "NumberGuests": Slot("number", "party_ask_number_of_guests"),
    }),
    "plane_book": Service("flight", {"id": Slot("column", "plane_ask_flight_id"), "CustomerName": _NAME}),
    "restaurant_book": Service("restaurant", {
        "Name": Slot("column", "restaurant_ask_restaurant"), "CustomerName": _NAME,
        "Time": Slot("time", "restaurant_ask_time"), "PartySize": Slot("number", "restaurant_ask_size"),
    }),
    "ride_book": Service("ride", {
        "ServiceProvider": Slot("column"), "DriverName": Slot("column"), "CarModel": Slot("column"),
        "CustomerName": _NAME, "DepartureLocation": Slot("text", "ride_ask_departure"),
        "ArrivalLocation": Slot("text", "ride_ask_destination"),
    }),
}  # fmt: skip
"""STAR's tasks that end in a booking. A slot with no question is optional."""


class Line(NamedTuple):
    text: str
    after: str | None
    """The label of the assistant's question before it. None before the first question."""


class Request(NamedTuple):
    number: int
    service: str
    lines: list[Line]
    """The user's, up to the assistant's first complete query."""
    wanted: dict[str, str]
    """That query's values."""
    today: datetime


def read_requests(path: Path, held_out: bool) -> list[Request]:
    """Of dialogues that begin with a booking whose every value the user's words bear out.

    Those whose number ends in 0 to 2 are held out.
    """
    names = r"dialogues/\d*[012]\.json" if held_out else r"dialogues/\d*[3-9]\.json"
    found = (request for dialogue in _files(path, names) for request in _first_request(dialogue))
    return sorted(filter(_is_borne_out, found))


def bare_task(path: Path, name: str) -> Task:
    """Every combination of the columns' values is a row. There are no aliases, synonyms or descriptions."""
    service, inputs = SERVICES[name], _files(path, rf"apis/apis/{name}\.json")[0]["input"]
    columns = {
        each["Name"]: each.get("Categories") or range(each["Min"], each["Max"] + 1)
        for each in inputs
        if service.slots.get(each["Name"], _NAME).kind == "column"
    }
    rows = [dict(zip(columns, cells, strict=True)) for cells in product(*columns.values())]
    forms = {"prose": "text", "weekday": list(WEEKDAYS)}
    book = {
        slot: forms.get(each.kind, each.kind) for slot, each in service.slots.items() if slot not in columns
    }
    domain: dict[str, Any] = {"table": name, "search": list(columns), "book": book}
    if len(columns) == 1:
        domain["label"] = next(iter(columns))
    schema = TaskSchema.model_validate({"name": name, "domains": {service.domain: domain}})
    return Task(schema, {service.domain: table_from_rows(rows, list(columns), name)})


def holds(text: str, kind: str, value: str) -> bool:
    """Whether a text has the words of a value. It uses none of the parsers that are being measured."""
    if kind == "time":
        hour, half = value.split()
        said = in_digits(text).replace("noon", "12 pm").replace("midnight", "12 am")
        halves = re.findall(rf"(?<![\d:]){hour}(?::00)?(?![\d:]) ?(?:([ap])\.?m)?", said)
        return bool({"", half[0]}.intersection(halves))
    if kind in ("date", "number") or value.isdigit():
        return value.rstrip("stndrh") in re.findall(r"\d+(?![\d:]| ?[ap]\.?m\b)", in_digits(text))
    if kind == "prose":
        return bool(_telling_words(value) & _telling_words(text))
    return bool(words := _telling_words(value)) and words <= _telling_words(text)


def is_same(given: str, kind: str, value: str, said: str) -> bool:
    """Whether a booking's value is the one in the query. `said` is all that the user typed."""
    if kind == "time":
        is_exact = re.search(rf"(?i)\b{value.split()[0]}(?::00)? ?[ap]\.?m", said)
        return ((parse_time(given) or 0) - (parse_time(value) or 0)) % (1440 if is_exact else 720) == 0
    if kind == "date":
        return int(given[-2:]) == int(value.rstrip("stndrh")) and (
            given[5:7] == "05" or bool(re.search(r"(?i)month|june|july", said))
        )
    spare = {"prose": 100, "text": 3, "person": 1}.get(kind, 0)  # a street, or a surname, that it left out
    return holds(given, kind, value) and len(_telling_words(given) - _telling_words(value)) <= spare


def _telling_words(text: str) -> set[str]:
    small = {"the", "a", "an", "and", "i", "have", "my", "to", "of", "is", "dr", "hotel", "venue", "inn"}
    return {word.removesuffix("s") for word in words_of(text) if word not in small}


def _files(path: Path, pattern: str) -> list[Any]:
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if re.fullmatch(pattern, name)]
            return [parse_json(archive.read(name), path) for name in names]
    except (OSError, zipfile.BadZipFile) as error:
        raise RejoinderError(f"{path}: cannot be read as STAR's zip file ({error}).") from None


def _first_request(dialogue: dict[str, Any]) -> Iterator[Request]:
    events = dialogue["Events"]
    queries = [(place, event) for place, event in enumerate(events) if event["Action"] == "query"]
    name = queries[0][1]["APIName"] if queries else ""
    for place, query in queries:
        if query["APIName"] != name or name not in SERVICES:
            return
        if wanted := _if_complete(_values(query), SERVICES[name].slots):
            yield Request(
                dialogue["DialogueID"], name, list(_lines(events[:place])), wanted, _today(dialogue)
            )
            return


def _today(dialogue: dict[str, Any]) -> datetime:
    """The first day of May with the weekday that the worker was told it is."""
    told = re.search(r"[Tt]oday (?:is |\()(\w+day)", dialogue["Scenario"]["UserTask"])
    weekday = place_in(WEEKDAYS, told[1]) if told else None
    return _FIRST_OF_MAY + timedelta(0 if weekday is None else (weekday - _FIRST_OF_MAY.weekday()) % 7)


def _if_complete(values: dict[str, str], slots: dict[str, Slot]) -> dict[str, str]:
    is_complete = all(slot in values for slot, each in slots.items() if each.label)
    return {slot: values[slot] for slot in slots if slot in values} if is_complete else {}


def _values(query: _Event) -> dict[str, str]:
    """Those that a slot must equal."""
    terms = {slot: str(value) for part in query["Constraints"] for slot, value in part.items()}
    found = {
        slot: re.fullmatch(r'(?:api\.is_equal_to\()?"?([^"()]+)"?\)?', term) for slot, term in terms.items()
    }
    return {slot: value[1].strip() for slot, value in found.items() if value and value[1].strip() != "null"}


def _lines(events: list[_Event]) -> Iterator[Line]:
    after: str | None = None
    for event in events:
        if event["Action"] not in ("utter", "pick_suggestion"):
            continue
        label, text = event.get("ActionLabel", ""), " ".join(event["Text"].split())
        if event["Agent"] == "User":
            yield Line(text, after)
        elif label != "hello":
            after = label


def _is_borne_out(request: Request) -> bool:
    slots = SERVICES[request.service].slots
    return all(
        any(holds(line.text, slots[slot].kind, value) for line in request.lines)
        for slot, value in request.wanted.items()
    )
