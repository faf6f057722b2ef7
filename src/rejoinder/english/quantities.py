"""Numbers as people say them: in words, with units, or as a party to add up."""

import re
from collections.abc import Callable
from functools import lru_cache
from operator import mul

from text_to_num import alpha2digit

from rejoinder.tasks.values import InvalidValueError, number_text, parse_number, plain

NUMBER = r"\d+(?:\.\d+)?"
MULTIPLES = {
    "dozen": 12, "hundred": 100, "k": 1e3, "grand": 1e3, "thousand": 1e3, "lakh": 1e5, "lac": 1e5,
    "mil": 1e6, "mn": 1e6, "million": 1e6, "crore": 1e7, "bn": 1e9, "billion": 1e9,
}  # fmt: skip
_MULTIPLE = re.compile(rf"(?<![\d,.])({NUMBER}) ?({'|'.join(MULTIPLES)})s?\b")
_BEFORE = [
    (r"\bhalf[ -](?:an? )?(dozen|million|thousand|grand)", r"0.5 \1"),
    (r"\b(?:a )?quarter (?:of )?a (million|mil)\b", r"0.25 \1"),
    (r"\b(?:a )?fiver\b", "5"),
    (r"\b(?:a )?tenner\b", "10"),
    (r"\b(?:rs\.?|rm?|inr|usd|gbp|eur|aed|kr|ksh)(?=\d)", ""),
    (r"(?<=[a-z] )ones\b", "people"),
    (r"\ban? (hundred|thousand|million|billion|dozen|grand|lakh)\b", r"one \1"),
    (r"^dozen\b", "1 dozen"),
    (r"\b(?:a )?(?:couple|pair) of\b|\ba couple (?=hours|days|nights|weeks|months|minutes)", "2 "),
    (r"(?<=[$£€])([\d.]+) ?m\b", r"\1 million"),
    (r"(\d) and a half\b", r"\1.5"),
    (r"(?<=[a-z])-(?=(?:oh|fifteen|thirty|forty)\b)", " "),
]
"""What text2num does not read, or reads otherwise: before it has its turn, and after."""
_AFTER = [
    (r"\b(\d+) and a half\b", r"\1.5"),
    (r"(?<=\d) 1000\b", " thousand"),
    (r"(?<=\d) 1000000\b", " million"),
    (r"(?:\b1 |\ban? |^)([a-z]+) and a half\b", r"1.5 \1s"),
    (r"\bhalf (?:of )?an? (?=hour|day|week|month|year|kilo|kg|mile|litre|liter|met|ton)", "0.5 "),
    (r"\b(?:a )?quarter of an hour", "15 minutes"),
    (r"\b3 quarters of an hour", "45 minutes"),
    (r"\b(?:minus|negative) (?=\d)", "-"),
]
_WRITTEN = re.compile(
    r"(?<![\w.])(-?[$£€]?(?:\d(?:[\d.,']| (?=\d{3}\b))*(?<=\d)|\.\d+)(?:e[+-]?\d+)?)[ -]?([a-z]*)"
)
"""A number, and the word after it."""
_IMPLIED = [
    (r"^(?:a )?couple$|^both(?=(?: \w+){0,2}$)", "2"),
    (r"^(?:none|nothing|no)$", "0"),
    (r"^(?=(?:night|day|week|fortnight|hour|month|year)$)", "1 "),
    (r"^(\D*?)(?:\b(?:a single|single|an?)\b(?! (?:few|lot|bit|while))|\bover(?=night))", r"\g<1>1"),
]
"""Numbers that are said with no number."""
_JOINED = [(r"^(19|20) (\d\d)$", r"\1\2"), (r"(?<=\dh) ?(\d\d?) ?(?:m|mins?)?$", r" \1 min")]
"""Nineteen ninety-eight, 2h15."""

_UNITS: dict[str, dict[str, float]] = {
    "time": {"second sec": 1 / 60, "minute min": 1, "hour hr h": 60, "day night": 1440, "week wk": 10_080,
             "fortnight": 20_160},
    "age": {"month": 1, "year yr": 12},
    "length": {"mm": 0.001, "cm": 0.01, "metre meter m": 1, "km kilometre kilometer": 1000,
               "mile mi": 1609.344, "foot feet ft": 0.3048, "inch inche": 0.0254},
    "weight": {"g gram": 1, "kg kilo kilogram": 1000, "lb": 453.59237, "tonne ton": 1e6},
    "data": {"mb": 0.001, "gb gigabyte gig": 1, "tb terabyte": 1000},
    "money": {"pound £ dollar $ euro €": 1, "p pence cent": 0.01},
    "volume": {"ml cc": 1, "l litre liter": 1000},
}  # fmt: skip
UNITS = {
    name: (measure, size)
    for measure, sizes in _UNITS.items()
    for names, size in sizes.items()
    for name in names.split()
}
"""What each unit measures, and its size. Names lack a plural's s."""

_PARTY_ASIDES = [
    (r"^(?:none|nobody)$|\bno(?= (?:kid|child|adult))", "0"),
    (r"\bwith (?:no[ -]1|nobody)(?: else)?$", "alone"),
    (r"^(me|myself) (?=my|our|the|mum|mom|dad|wife)", r"\1, "),
    (r"\btriplets\b", "3 kids"),
    (r"\b\d+[ -]years?[ -]olds?\b", "kid"),
    (r"(?<=[a-z]) (?:aged?s?|who are|under|over) \d+(?:(?:,| and|, and) \d+)*", ""),
    (r"(?:\b(?:including|incl|of whom|of which|counting)\b|(?<=.)\(|: ).*", ""),
]
_TOTAL = re.compile(r"(\d+)(?: \w+)? (?:of us|in all|(?:in )?total|altogether)\b|\b(?:so|that's|makes) (\d+)")
_ITEMISED = re.compile(r"\d+(?: (?:people|persons|guests))?, \d")
"""4 people, 3 adults and 1 baby."""
_PEOPLE = r"\b(?:adults?|grown[ -]?ups?|kids?|child|children|teens?|bab(?:y|ies)|twins|of us)\b"
_AND = re.compile(r",(?!\d{3})|[+&;]|\b(?:and|n|plus|along with|as well as|with)\b")
_ME = r"\b(?:me|myself|meself|moi|i|alone|solo|my own|yours truly)\b"
_TWO = r"\b(?:both|couples?|pairs?|parents|grandparents|twins|folks|in-laws|mum and dad)\b"
_NOBODY = (
    r"\b(?:high ?chairs?|dogs?|pets?|prams?|strollers?|wheelchairs?|bags?|bikes?|rooms?|nights?|please)$"
)
_SOME = (
    r"\b(?:(?!missus)\w{2,}[^s\W]s|us|children|people|men|women|family|group|few|several|some|team|party"
    r"|crew)$"
)
_ONE = r"\b(?:my|our|his|her|single)\b|\b(?:person|adult|child|kid|guest|ticket|seat|passenger|student)$"


@lru_cache(maxsize=4096)
def in_digits(text: str) -> str:
    """`plain` text with its numbers in digits: "two dozen" gives "24"."""
    text = _multiplied(rewritten(plain(text).replace("\u2019", "'").replace("\u2212", "-"), _BEFORE))
    return " ".join(_multiplied(rewritten(alpha2digit(text, "en", threshold=0), _AFTER)).split())


def read_number(text: str, unit: str = "", read: Callable[[str], float | None] = parse_number) -> str:
    """The one number in a text, in digits, and in `unit` if the text gives another of that measure.

    `read` settles digits such as 1,200. Where it cannot, English usage does.
    """
    said = rewritten(in_digits(text), _JOINED)
    said = said if re.search(r"\d", said) else rewritten(said, _IMPLIED)
    found = _WRITTEN.findall(said)
    if not found or re.search(r"\d:\d|\d(st|nd|rd|th)\b|\d ?[ap]\.?m\b", said):
        raise InvalidValueError("I need that as a number.")
    amounts, sizes = [_amount(digits, read) for digits, _ in found], _sizes([word for _, word in found], unit)
    if len(set(sizes)) == len(amounts):  # 1 hour 30 minutes
        return number_text(round(sum(map(mul, amounts, sizes)), 6))
    if len(amounts) > 1:
        raise InvalidValueError("I need just one number there.")
    return number_text(amounts[0])


def read_party(text: str) -> str:
    """How many people: "2 adults and 2 kids", "me, my wife and our twins", "a family of five"."""
    said = rewritten(in_digits(text).strip(" .!?"), _PARTY_ASIDES)
    if total := _stated_total(said):
        return total
    parts = [part.strip() for part in _AND.split(said) if part.strip()]
    counts = [_heads(part, len(parts) > 1) for part in parts]
    if _ITEMISED.match(said) and counts[0] == sum(counts[1:]):
        return number_text(counts[0])
    if _includes_the_speaker(said, parts):
        counts.append(1)
    if not (any(counts) or re.search(r"\d", said)):
        raise InvalidValueError("I need the number of people.")
    return number_text(sum(counts))


def is_party(text: str) -> bool:
    """Whether a text plainly counts people, whatever it is an answer to."""
    return bool(re.search(f"{_ME}|{_PEOPLE}", plain(text)))


def rewritten(text: str, rules: list[tuple[str, str]]) -> str:
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text)
    return text


def _multiplied(text: str) -> str:
    return _MULTIPLE.sub(lambda found: f"{float(found[1]) * MULTIPLES[found[2]]:.15g}", text)


def _amount(digits: str, read: Callable[[str], float | None]) -> float:
    amount = parse_number(digits, ".") if read(digits) is None else read(digits)
    if amount is None:
        raise InvalidValueError("I need that as a number.")
    return amount


def _sizes(words: list[str], unit: str) -> list[float]:
    """How many of `unit` there are in each of the units among these words."""
    if unit not in UNITS:
        return []
    measure, size = UNITS[unit]
    names = ["min" if (word, measure) == ("m", "time") else word.removesuffix("s") for word in words]
    units = [UNITS[name] for name in names if name in UNITS]
    if any(other != measure for other, _ in units):
        raise InvalidValueError("I cannot compare that unit here.")
    return [each / size for _, each in units]


def _stated_total(said: str) -> str:
    total = _TOTAL.search(said)
    return total[1] or total[2] if total and not _AND.search(said[total.end() :].strip(" ,")) else ""


def _includes_the_speaker(said: str, parts: list[str]) -> bool:
    is_named = any(re.search(_ME, part) and not re.search(r"\d", part) for part in parts)
    return is_named or said.startswith(("with ", "plus "))


def _heads(part: str, in_list: bool) -> float:
    """The people in one part of a party, less the speaker."""
    if in_list and re.search(_NOBODY, part):
        return 0
    if re.search(r"\d", part):
        return _counted(part)
    if re.search(_TWO, part):
        return 2
    if re.search(_ME, part):
        return 0
    if re.search(_SOME, part) or not (in_list or re.search(_ONE, part)):
        raise InvalidValueError("I need the number of people, all told.")
    return 1


def _counted(part: str) -> float:
    if len(groups := re.findall(r"\d+ (?!or |to )[a-z]\D*", part)) > 1:  # 2 adults 2 kids
        return sum(_heads(group.strip(), True) for group in groups)
    return float(read_number(part)) * (2 if re.search(r"\d (?:couples?|pairs?)\b", part) else 1)
