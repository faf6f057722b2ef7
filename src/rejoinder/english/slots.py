"""What a slot is, going by the English words that the task calls it."""

import re

from rejoinder.english.rates import period_in
from rejoinder.tasks.schema.fits import HEADS, ROOM, STOCK, UNITS, guess_fits
from rejoinder.tasks.task import Domain, Field, remembered
from rejoinder.tasks.values import parse_truth, spaced

_PRICE = re.compile(
    r"\b(?:price\w*|cost|fees?|fare|rent|charge|tariff)\b"
    r"|\b(?:night|day|dai|hour|week|weekend|month)(?:ly)? rate\b|^rate\b"
)
_PLACE = re.compile(r"\b(?:city|town|country|location|locality|state|county|region|destination|origin)\b")
_NIGHTS = re.compile(r"\b(?:nights?|days|stay)\b")
_PEOPLE = re.compile(
    r"(?:doctor|gp|dentist|vet|nurse|tutor|teacher|coach|trainer|instructor|barber|lawyer|solicitor|plumber"
    r"|physio|osteopath|chiropractor|counsell?or|advis[eo]r|accountant|hairdresser|midwife|surgeon"
    r"|interpreter|translator|driver|singer|gardener|decorator|guide|sitter|carer|cleaner|mechanic|staff|person|people|\w+(?:ist|ician|ioner|sultant|apher))s?"
)
_TITLE = re.compile(r"(?i)(?:dr|mr|mrs|ms|miss|prof)\b")
_STARTS = re.compile(r"\b(?:start\w*|begin\w*|from|check ?in|arriv\w*|pick ?up)\b")
_ENDS = re.compile(r"\b(?:ends?|finish\w*|to|until|check ?out|depart\w*|leav\w*|return\w*|drop ?off)\b")
_PER_HEAD = re.compile(r"\b(?:per (?:person|head|guest|passenger)|pp|ticket|admission)\b")
_LIMIT = re.compile(
    r"\b(?:min|max|minimum|maximum|sleeps|berths|seats|accommodates|occupancy|capacity|stock|left|remaining)\b"
)
_MERIT = re.compile(r"\b(?:stars?|ratings?|scores?|reviews?|votes|experience|battery|stock|left|remaining)\b")
_LENGTH = re.compile(r"\b(?:duration|length)\b")
_ANOTHER_DAY = re.compile(
    r"\b(?:\w{2,}[^e\W]ed|clos\w+|shut|off|rest|except|not?|from|until|since|by|before|due|last|ends?|birth\w*|born|dob"
    r"|expir\w+|deadline|release|built|made|sold|paid|sent|mot|restock\w*|water\w*)\b"
)
_SIDE = re.compile(r"(?:width|height|length|depth)\b")
_CURRENCIES = ("£", "$", "€", "pound", "dollar", "euro", "gbp", "usd", "eur")


@remembered
def is_price(each: Field) -> bool:
    if each.detail:
        return False
    is_in_money = each.column.unit in _CURRENCIES or not set(each.slot).isdisjoint("£$€")
    return bool(_PRICE.search(each.words)) or (each.kind == "number" and is_in_money)


def is_place(each: Field) -> bool:
    """A place large enough that nobody would go to another instead."""
    return each.kind == "text" and bool(_PLACE.search(each.words) or is_journey_end(each))


def names_places(name: str) -> bool:
    """Whether the values of a column of this name are likely to be the names of places."""
    return bool(_PLACE.search(name) or re.search(r"\b(?:branch|base|depot|station|village|campus)\b", name))


def is_a_measure(each: Field) -> bool:
    """Nobody asks for the highest height."""
    return bool(re.match(r"(?:height|length|width|depth|size|distance|area)\b", each.words))


def dimensions_beside(each: Field) -> list[Field]:
    """With the width, the height and so on of its domain, if it is one of those."""
    sides = [side for side in each.domain.fields.values() if side.kind == "number" and not side.detail]
    sides = [side for side in sides if _SIDE.match(side.words)]
    is_a_shape = any(re.match("width|height", side.words) for side in sides)
    return sides if each in sides and is_a_shape else [each]


@remembered
def party_limits(domain: Domain) -> tuple[Field, Field] | None:
    """Two columns such as "min players" and "max players", between which a party must lie."""
    columns = {spaced(each.slot): each for each in domain.fields.values() if each.kind == "number"}
    for name, most in columns.items():
        found = re.fullmatch(r"max(?:imum)?\.? (.+)", name)
        least = found and (columns.get(f"min {found[1]}") or columns.get(f"minimum {found[1]}"))
        if found and least and HEADS.fullmatch(found[1]) and not most.detail:
            return least, most
    return None


@remembered
def counts_people(each: Field) -> bool:
    """Whether it is a party, or the room that a row has for one."""
    return each.kind == "number" and bool(
        HEADS.fullmatch(spaced(each.slot)) or ROOM.fullmatch(spaced(each.slot))
    )


@remembered
def rates_beside(each: Field) -> dict[str, Field]:
    """By their periods, the prices of its domain, if it is a price for a period and no two are for one."""
    if each.detail or each.kind != "number" or not period_in(each.slot):
        return {}
    rates = [other for other in each.domain.fields.values() if other.kind == "number" and is_price(other)]
    rates = [other for other in rates if period_in(other.slot)]
    by_period = {period_in(other.slot): other for other in rates}
    return by_period if each in rates and len(by_period) == len(rates) else {}


def counts_periods(each: Field, period: str) -> bool:
    """Whether a booking slot says for how many hours, say."""
    return each.detail and each.kind == "number" and f"{period}s" in each.words.split()


def is_a_name(label: Field) -> bool:
    """Whether a label's cells are best called names, as those of "bottle" or "product" are."""
    has_own_word = re.search(r"name|title|address|model|number|code|\bid\b", label.words)
    return not has_own_word and " " in label.texts[0].strip()


def is_journey_end(each: Field) -> bool:
    return each.kind == "text" and spaced(each.slot) in ("from", "to", "origin", "destination")


@remembered
def is_timetable(domain: Domain) -> bool:
    """Whether its rows take place at a time, as classes and sailings do. A shop only opens at one."""
    return any(each.kind == "time" and not re.search("open|clos", each.words) for each in domain.searched)


def is_size(each: Field) -> bool:
    """A bounded column in which the very number asked for is best: berths, but no price or rating."""
    if each.domain.schema.compare.get(each.slot) == "at most":
        return each.kind == "number" and bool(_LENGTH.search(each.words))
    return each.kind == "number" and each.ordered and not _MERIT.search(each.words)


@remembered
def day_and_time(domain: Domain) -> list[str]:
    """The two columns that say when a row takes place, if it has one day."""
    columns = [each for each in domain.searched if each is not domain.label]
    days = [each.slot for each in columns if each.kind in ("weekday", "date")]
    times = [each.slot for each in columns if each.kind == "time"]
    return [days[0], times[0]] if len(days) == 1 and times else []


def is_limit(each: Field) -> bool:
    """A column that any number within it suits: a cottage that sleeps six also sleeps four."""
    return bool(_LIMIT.search(each.words.removesuffix(" min")))


@remembered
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


@remembered
def counts_nights(each: Field) -> bool:
    return each.detail and each.kind == "number" and bool(_NIGHTS.search(each.words))


@remembered
def stock_of(domain: Domain) -> Field | None:
    """The column that says whether any are left, or how many."""
    for each in domain.fields.values():
        name = spaced(each.slot)
        is_a_count = each.kind == "number" and STOCK.fullmatch(name)
        if not each.detail and (is_a_count or name in ("in stock", "available", "sold out")):
            return each
    return None


def says_none_left(stock: Field, cell: str) -> bool:
    if stock.kind == "number":
        amount = stock.column.amount(cell)
        return amount is not None and amount <= 0
    return parse_truth(cell) == int(spaced(stock.slot) == "sold out")


@remembered
def days_of_a_row(domain: Domain) -> list[Field]:
    """The columns that may say on which days a row can be had. "Closed on" and "date added" do not."""
    columns = [each for each in domain.fields.values() if not each.detail]
    days = [each for each in columns if each.kind in ("weekday", "date") or re.search(r"days?\b", each.words)]
    return [each for each in days if not _ANOTHER_DAY.search(spaced(each.slot).replace("scheduled", ""))]


def is_nightly(price: Field) -> bool:
    return bool(re.search(r"\bnight(?:ly)?\b", price.words))


def is_per_head(price: Field) -> bool:
    return bool(_PER_HEAD.search(price.words))


def counts_units(each: Field, price: Field) -> bool:
    """Whether a booking slot says how many times a price is paid. A table costs the same for any party."""
    name = spaced(each.slot)
    is_by_head = is_per_head(price) or "fare" in price.words.split()
    return each.kind == "number" and bool(UNITS.fullmatch(name) or (is_by_head and HEADS.fullmatch(name)))


@remembered
def party_and_room(domain: Domain) -> tuple[Field, Field] | None:
    """The task's `fits`, or else what the names of its slots suggest."""
    numbers = [each for each in domain.fields.values() if each.kind == "number"]
    details, columns = ([each.slot for each in numbers if each.detail == kind] for kind in (True, False))
    pairs = (domain.schema.fits or guess_fits(details, columns)).items()
    return next(((domain.fields[party], domain.fields[room]) for party, room in pairs), None)


@remembered
def span_of(domain: Domain) -> tuple[str, str] | None:
    """The task's `span`, or else two slots whose names make one: check in and check out, start and end."""
    return domain.schema.span or _named_span(domain, "date") or _named_span(domain, "time")


def _named_span(domain: Domain, kind: str) -> tuple[str, str] | None:
    fields = [each for each in domain.details if each.kind == kind]
    if len(fields) != 2 or not (_STARTS.search(fields[0].words) and _ENDS.search(fields[1].words)):
        return None
    is_journey = kind == "time" and not re.search("start|begin|from", fields[0].words)
    return None if is_journey or domain.schema.after else (fields[0].slot, fields[1].slot)
