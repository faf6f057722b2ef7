"""STAR's live chats as examples. A value is labelled where the next query and the user's words agree."""

import re
import zipfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from rejoinder.english.stock_replies import GREETING
from rejoinder.english.tokens import SHAPES, TITLES
from rejoinder.errors import RejoinderError
from rejoinder.files import parse_json
from rejoinder.talk.understanding.labels import MOVES, NO_SLOT, Mention, Reading, Situation
from rejoinder.talk.understanding.lexicon import Lexicon, Message, Slot, value_key
from rejoinder.talk.understanding.written import situation_in, slots_of
from rejoinder.tasks.values import MONTHS, parse_time, words_of
from rejoinder.training.reader.examples import UNSURE, Example
from rejoinder.training.reader.locating import Place

_TASKS = {
    "apartment_search": "apartment", "doctor_schedule": "doctor", "doctor_followup": "doctor",
    "hotel_book": "hotel", "hotel_service_request": "room service", "meeting_schedule": "meeting",
    "party_rsvp": "party", "plane_book": "flight", "plane_search": "flight", "restaurant_book": "restaurant",
    "restaurant_search": "restaurant", "ride_book": "ride", "ride_status": "ride", "trip_directions": "trip",
    "weather": "weather", "bank_fraud_report": "fraud report",
}  # fmt: skip
"""With the names of their domains."""
_FORMS = {
    r"(Customer|Patient|User|Host|Guest|Full)Name": "person",
    r".*Date|DateOfBirth": "date",
    r".*Time(Hour)?": "time",
    r"Day": "weekday",
}
_DETAILS = re.compile(r"PartySize|NumberGuests|RoomNumber|NeedParking")
_FREE_TEXTS = frozenset({"Symptoms", "CustomerRequest", "MeetingReason", "FraudReport"})
_ROLES = {"is_at_most": "<", "is_less_than": "<", "is_at_least": ">", "is_greater_than": ">"}
_VALUE_SHAPES = ("clock", "date", "day", "number word", "money")
_LOOKS_LIKE_A_VALUE = re.compile(
    "|".join([r".*\d.*", *(SHAPES[name].removeprefix("(?i)") for name in _VALUE_SHAPES)]), re.I
)
_MONTH = "|".join(MONTHS)
_DOUBTFUL = re.compile(
    r"(?i)[^.!?]*\?|[^.!?]*\b(any|prefer|need|want|like|with|have|has|cheap\w*|no|not)\b[^.!?]*"
)
"""Sentences that may hold a question or a wish that no query shows."""


def star_examples(path: Path) -> list[Example]:
    """Of the dialogues about one task whose number ends in 3 to 9."""
    apis = _read(path, r"apis/apis/\w+\.json")
    lexicons = {task: _lexicon(task, api["input"]) for task, api in apis.items() if task in _TASKS}
    examples: list[Example] = []
    for dialogue in _read(path, r"dialogues/\d*[3-9]\.json").values():
        if len(dialogue["Scenario"]["WizardCapabilities"]) == 1:
            events = dialogue["Events"]
            for task in sorted(lexicons.keys() & {event["APIName"] for event in _queries(events)}):
                examples += _examples(events, lexicons[task])
    return list({(each.text.lower(), each.situation.asked): each for each in examples}.values())


def _read(path: Path, pattern: str) -> dict[str, Any]:
    """The archive's files whose names end so, by their stems."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if re.search(f"{pattern}$", name)]
            return {Path(name).stem: parse_json(archive.read(name), path) for name in names}
    except (OSError, zipfile.BadZipFile) as error:
        raise RejoinderError(f"{path}: cannot be read as STAR's zip file ({error}).") from None


def _queries(events: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [event for event in events if event["Action"] == "query"]


def _lexicon(task: str, inputs: list[dict[str, Any]]) -> Lexicon:
    parts: dict[str, dict[str, Any]] = {"search": {}, "book": {}}
    for each in sorted(inputs, key=lambda each: each["Name"] != "Name"):
        name, kind = each["Name"], each["Type"]
        is_given = _named_form(name) or kind.endswith("String") or _DETAILS.fullmatch(name)
        if kind != "RequestType":
            parts["book" if is_given and "search" not in task else "search"][name] = _form(each)
    return Lexicon.of(slots_of(_TASKS[task], parts))


def _form(field: dict[str, Any]) -> Any:
    """As the schema of written messages has it."""
    if field["Type"] == "Boolean" or field["Name"] == "NeedParking":
        return "yes or no"
    if field["Type"] == "Integer":
        return f"number {field['Min']} {field['Max']}"
    return _named_form(field["Name"]) or field.get("Categories", "free text")


def _named_form(name: str) -> str | None:
    return next((form for names, form in _FORMS.items() if re.fullmatch(names, name)), None)


def _examples(events: list[dict[str, Any]], lexicon: Lexicon) -> Iterator[Example]:
    reply, topic = GREETING, ""
    for number, event in enumerate(events):
        text = " ".join(event.get("Text", "").split())
        if event["Agent"] == "Wizard" and event["Action"] in ("utter", "pick_suggestion"):
            reply = text
        elif (event["Agent"], event["Action"]) == ("User", "utter") and text:
            message, next_query = Message(text), _queries(events[number:])[:1]
            mentions = _mentions(message, next_query[0]["Constraints"] if next_query else [], lexicon)
            reading = Reading(lexicon.domain if mentions else topic, {}, mentions)
            yield from _example(message, lexicon, situation_in(topic, reply, lexicon.slots, reading), reading)
            topic = reading.domain


def _example(message: Message, lexicon: Lexicon, situation: Situation, reading: Reading) -> Iterator[Example]:
    """A message with no value teaches only small talk, and must be long enough to be that."""
    is_unanswered = bool(situation.asked) and situation.asked.isdisjoint(m.key for m in reading.mentions)
    if reading.mentions or (len(message.words) > 5 and not is_unanswered):
        words = message.places if is_unanswered else _unsure(message, lexicon)
        mentions = [*(Mention(*word.span(), NO_SLOT, UNSURE) for word in words), *reading.mentions]
        example = Example(
            message.text, [lexicon], situation, reading, trust=0.5, unknown_moves=frozenset(MOVES)
        )
        yield example.with_mentions(mentions)


def _mentions(message: Message, constraints: list[dict[str, str]], lexicon: Lexicon) -> list[Mention]:
    """Of the values that no two slots share."""
    found: list[Mention] = []
    for name, wanted in chain.from_iterable(constraint.items() for constraint in constraints):
        if (lexicon.domain, name) in lexicon.keys:
            found += _borne_out(message, lexicon.domain, lexicon.index(name).slot, wanted)
    return sorted(a for a in found if not any(a != b and a.start < b.end and b.start < a.end for b in found))


def _borne_out(message: Message, domain: str, slot: Slot, wanted: str) -> Iterator[Mention]:
    """The values of a constraint that are said just once, and not ruled out."""
    role = next((f"= {role}" for operator, role in _ROLES.items() if operator in wanted), "=")
    for value in re.findall(r'"([^"]+)"', wanted) or re.findall(r"\d+", wanted):
        places = _FINDERS.get(slot.kind, _words)(message, slot, value)
        if len(places) == 1 and not re.search(r"(?i)\b(not?|than|of) $", message.text[: places[0][0]]):
            yield Mention(*places[0], (domain, slot.name), role)


def _dates(message: Message, slot: Slot, value: str) -> list[Place]:
    ending = "(?:st|nd|rd|th)"
    if not (day := re.fullmatch(rf"(\d+){ending}", value)):
        return _words(message, slot, value)
    forms = rf"(?:{_MONTH}) (?:the )?{day[1]}{ending}?|{day[1]}{ending}(?: (?:of )?(?:{_MONTH}))?"
    return [found.span() for found in re.finditer(rf"(?i)\b(?:{forms})\b", message.text)]


def _times(message: Message, slot: Slot, value: str) -> list[Place]:
    times = re.finditer(r"(?i)\b\d\d?(?::\d\d)? ?[ap]\.?m\b|\bnoon\b", message.text)
    return [found.span() for found in times if parse_time(found[0]) == parse_time(value)]


def _numbers(message: Message, slot: Slot, value: str) -> list[Place]:
    numbered = zip(message.places, message.numbers, strict=True)
    return [word.span() for word, number in numbered if f"{number:g}" == value]


def _words(message: Message, slot: Slot, value: str) -> list[Place]:
    keys = [value_key(value)]
    if slot.is_label:  # "the Hilton"
        keys += [value_key(word) for word in words_of(value) if word not in TITLES][:1]
    for wanted in keys if slot.kind != "yes or no" else []:
        if runs := [(first, end) for first, end, key in message.phrases if key == wanted]:
            return [(message.places[first].start(), message.places[end - 1].end()) for first, end in runs]
    return []


_FINDERS = {"date": _dates, "time": _times, "number": _numbers}


def _unsure(message: Message, lexicon: Lexicon) -> Iterator[re.Match[str]]:
    """Words that may well be mentions, though no query shows it."""
    has_free_text = not _FREE_TEXTS.isdisjoint(slot for _, slot in lexicon.keys)
    doubtful = [(0, len(message.text))] if has_free_text else _doubtful(message.text)
    indexed = set().union(*(index.stems for index in lexicon.indexes))
    for word, stem, is_content in zip(message.places, message.stems, message.is_content, strict=True):
        is_doubtful = _is_name(word) or _lies_in(word, doubtful)
        if stem in indexed or _LOOKS_LIKE_A_VALUE.fullmatch(word[0]) or (is_content and is_doubtful):
            yield word


def _doubtful(text: str) -> list[Place]:
    return [found.span() for found in _DOUBTFUL.finditer(text)]


def _is_name(word: re.Match[str]) -> bool:
    return word.start() > 0 and word[0][0].isupper()


def _lies_in(word: re.Match[str], places: list[Place]) -> bool:
    return any(start <= word.start() < end for start, end in places)
