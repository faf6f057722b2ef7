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
_CURRENCIES = ("£", "$", "€", "pound", "dollar", "euro", "gbp", "usd", "eur")


def is_price(each: Field) -> bool:
    if each.detail:
        return False
    return bool(_PRICE.search(each.words)) or (each.kind == "number" and each.column.unit in _CURRENCIES)


def is_place(each: Field) -> bool:
    """A place large enough that nobody would go to another instead."""
    return each.kind == "text" and bool(_PLACE.search(each.words))


def is_of_people(domain: Domain) -> bool:
    """Whether its rows are people, who are never "it"."""
    if not domain.label:
        return False
    is_a_trade = _PEOPLE.fullmatch(spaced(domain.name).rpartition(" ")[2]) and not domain.name.endswith(
        "list"
    )
    return bool(is_a_trade or domain.label.kind == "person" or _TITLE.match(domain.label.texts[0]))


def is_address(each: Field) -> bool:
    return not each.detail and each.kind == "text" and bool(re.search(r"\b(?:address|venue)\b", each.words))


def counts_nights(each: Field) -> bool:
    return each.detail and each.kind == "number" and bool(_NIGHTS.search(each.words))
