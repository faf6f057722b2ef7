"""What a slot is, going by the English words that the task calls it."""

import re

from rejoinder.tasks.task import Domain, Field
from rejoinder.tasks.values import spaced

_PRICE = re.compile(
    r"\b(?:price\w*|cost|fees?|fare|rent|charge|tariff|(?:nightly|daily|hourly) rate)\b|^rate\b"
)
_PLACE = re.compile(r"\b(?:city|town|country|location|locality|state|county|region|destination|origin)\b")
_NIGHTS = re.compile(r"\b(?:nights?|days|stay)\b")
_PEOPLE = re.compile(
    r"(?:doctor|gp|dentist|vet|nurse|tutor|teacher|coach|trainer|instructor|barber|lawyer|solicitor|plumber"
    r"|guide|sitter|carer|cleaner|mechanic|staff|person|people|\w+(?:ist|ician|ioner|sultant|apher))s?"
)
_TITLE = re.compile(r"(?i)(?:dr|mr|mrs|ms|miss|prof)\b")
_STARTS = re.compile(r"\b(?:start\w*|begin\w*|from|check ?in|arriv\w*|pick ?up)\b")
_ENDS = re.compile(r"\b(?:ends?|finish\w*|to|until|check ?out|depart\w*|leav\w*|return\w*|drop ?off)\b")
_PARTY = re.compile(r"(?:(?:number|num|no) of )?(?:people|persons|guests|pax|(?:party|group)(?: size)?)")
_ROOM = re.compile(r"sleeps|berths|accommodates|occupancy|max(?:imum)? (?:guests|people|occupancy)")
_LIMIT = re.compile(
    r"\b(?:min|max|minimum|maximum|sleeps|berths|seats|accommodates|occupancy|capacity|stock)\b"
)
_MERIT = re.compile(r"\b(?:stars?|ratings?|scores?|reviews?|votes|experience|battery|stock)\b")
_LENGTH = re.compile(r"\b(?:duration|length)\b")
_CURRENCIES = ("£", "$", "€", "pound", "dollar", "euro", "gbp", "usd", "eur")


def is_price(each: Field) -> bool:
    if each.detail:
        return False
    return bool(_PRICE.search(each.words)) or (each.kind == "number" and each.column.unit in _CURRENCIES)


def is_place(each: Field) -> bool:
    """A place large enough that nobody would go to another instead."""
    return each.kind == "text" and bool(_PLACE.search(each.words) or is_journey_end(each))


def is_journey_end(each: Field) -> bool:
    return each.kind == "text" and spaced(each.slot) in ("from", "to", "origin", "destination")


def is_timetable(domain: Domain) -> bool:
    """Whether its rows take place at a time, as classes and sailings do. A shop only opens at one."""
    return any(each.kind == "time" and not re.search("open|clos", each.words) for each in domain.searched)


def is_size(each: Field) -> bool:
    """A bounded column in which the very number asked for is best: berths, but no price or rating."""
    if each.domain.schema.compare.get(each.slot) == "at most":
        return each.kind == "number" and bool(_LENGTH.search(each.words))
    return each.kind == "number" and each.ordered and not _MERIT.search(each.words)


def is_limit(each: Field) -> bool:
    """A column that any number within it suits: a cottage that sleeps six also sleeps four."""
    return bool(_LIMIT.search(each.words.removesuffix(" min")))


def is_of_people(domain: Domain) -> bool:
    """Whether its rows are people, who are never "it"."""
    if not domain.label or any(map(str.isdigit, domain.label.texts[0])):  # a coach may be the C144
        return False
    is_a_trade = _PEOPLE.fullmatch(spaced(domain.name).rpartition(" ")[2]) and not domain.name.endswith(
        "list"
    )
    return bool(is_a_trade or domain.label.kind == "person" or _TITLE.match(domain.label.texts[0]))


def is_address(each: Field) -> bool:
    return not each.detail and each.kind == "text" and bool(re.search(r"\b(?:address|venue)\b", each.words))


def counts_nights(each: Field) -> bool:
    return each.detail and each.kind == "number" and bool(_NIGHTS.search(each.words))


def party_and_room(domain: Domain) -> tuple[Field, Field] | None:
    """The slot that counts a booking's people, and the column that says how many a row holds."""
    numbers = [each for each in domain.fields.values() if each.kind == "number"]
    parties = [each for each in numbers if each.detail and _PARTY.fullmatch(spaced(each.slot))]
    rooms = [each for each in numbers if not each.detail and _ROOM.fullmatch(spaced(each.slot))]
    return (parties[0], rooms[0]) if parties and rooms else None


def span_of(domain: Domain) -> tuple[str, str] | None:
    """The task's `span`, or else two slots whose names make one: check in and check out, start and end."""
    return domain.schema.span or _named_span(domain, "date") or _named_span(domain, "time")


def _named_span(domain: Domain, kind: str) -> tuple[str, str] | None:
    fields = [each for each in domain.details if each.kind == kind]
    if len(fields) != 2 or not (_STARTS.search(fields[0].words) and _ENDS.search(fields[1].words)):
        return None
    is_journey = kind == "time" and not re.search("start|begin|from", fields[0].words)
    return None if is_journey or domain.schema.after else (fields[0].slot, fields[1].slot)
