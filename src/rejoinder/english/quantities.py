"""Numbers as people say them: in words, with units, or as a party to add up."""

import re
from collections.abc import Callable

from text_to_num import alpha2digit

from rejoinder.tasks.values import InvalidValueError, number_text, parse_number, plain

NUMBER = r"\d+(?:\.\d+)?"
_MULTIPLES = {
    "dozen": 12, "hundred": 100, "k": 1e3, "grand": 1e3, "thousand": 1e3, "lakh": 1e5, "lac": 1e5,
    "mil": 1e6, "mn": 1e6, "million": 1e6, "crore": 1e7, "bn": 1e9, "billion": 1e9,
}  # fmt: skip
_MULTIPLE = re.compile(rf"(?<![\d,.])({NUMBER}) ?({'|'.join(_MULTIPLES)})s?\b")
_BEFORE = [
    (r"\bhalf[ -]an? (dozen|million|thousand|grand)", r"0.5 \1"),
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
    (r"\b(?:1|an?) (\w+) and a half\b", r"1.5 \1s"),
    (r"\bhalf (?:of )?an? (?=hour)", "0.5 "),
    (r"\b(?:a )?quarter of an hour", "15 minutes"),
    (r"\b3 quarters of an hour", "45 minutes"),
    (r"\b(?:minus|negative) (?=\d)", "-"),
]
_WRITTEN = re.compile(
    r"(?<![\w.])(-?[$£€]?(?:\d(?:[\d.,']| (?=\d{3}\b))*(?<=\d)|\.\d+)(?:e[+-]?\d+)?)[ -]?([a-z]*)"
)
"""A number, and the word after it."""
_ONE_OF = re.compile(r"\b(?:a single|single|an?)\b(?! (?:few|lot|bit|while))|\bover(?=night)")

_UNITS: dict[str, dict[str, float]] = {
    "time": {"second sec": 1 / 60, "minute min": 1, "hour hr h": 60, "day night": 1440, "week": 10_080,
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
    (r"\b\d+[ -]years?[ -]olds?\b", "kid"),
    (r"(?<=[a-z]) (?:aged?s?|who are|under|over) \d+(?:(?:,| and|, and) \d+)*", ""),
    (r"(?:\b(?:including|incl|of whom|of which|counting)\b|(?<=.)\(|: ).*", ""),
]
_TOTAL = re.compile(r"(\d+)(?: \w+)? (?:of us|in all|(?:in )?total|altogether)\b|\b(?:so|that's|makes) (\d+)")
_AND = re.compile(r",(?!\d{3})|[+&;]|\b(?:and|plus|along with|as well as|with)\b")
_ME = r"\b(?:me|myself|i|alone|solo|my own|yours truly)\b"
_TWO = r"\b(?:both|couples?|pairs?|parents|grandparents|twins|folks|in-laws|mum and dad)\b"
_NOBODY = (
    r"\b(?:high ?chairs?|dogs?|pets?|prams?|strollers?|wheelchairs?|bags?|bikes?|rooms?|nights?|please)$"
)
_SOME = r"\b(?:\w{2,}[^s\W]s|us|children|people|men|women|family|group|few|several|some|team|party|crew)$"
_ONE = r"\b(?:my|our|his|her|single)\b|\b(?:person|adult|child|kid|guest|ticket|seat|passenger|student)$"


def in_digits(text: str) -> str:
    """`plain` text with its numbers in digits: "two dozen" gives "24"."""
    text = _multiplied(_rewritten(plain(text).replace("\u2019", "'").replace("\u2212", "-"), _BEFORE))
    return " ".join(_multiplied(_rewritten(alpha2digit(text, "en", threshold=0), _AFTER)).split())


def read_number(text: str, unit: str = "", read: Callable[[str], float | None] = parse_number) -> str:
    """The one number in a text, in digits, and in `unit` if the text gives another of that measure.

    `read` settles digits such as 1,200. Where it cannot, English usage does.
    """
    said = re.sub(r"^(19|20) (\d\d)$", r"\1\2", in_digits(text))  # nineteen ninety-eight
    said = re.sub(r"(?<=\dh)(\d\d)(?:min)?$", r" \1 min", said)
    said = said if re.search(r"\d", said) else _ONE_OF.sub("1", said, count=1)
    found = _WRITTEN.findall(said)
    amounts = [parse_number(digits, ".") if read(digits) is None else read(digits) for digits, _ in found]
    if not amounts or None in amounts or re.search(r"\d:\d|\d(st|nd|rd|th)\b|\d ?[ap]\.?m\b", said):
        raise InvalidValueError("I need that as a number.")
    measure, size = UNITS.get(unit, ("", 1))
    units = [UNITS[name] for _, word in found if measure and (name := word.removesuffix("s")) in UNITS]
    if any(other != measure for other, _ in units):
        raise InvalidValueError("I cannot compare that unit here.")
    if len(set(units)) == len(amounts):  # 1 hour 30 minutes
        total = sum((amount or 0) * each for amount, (_, each) in zip(amounts, units, strict=True))
        return number_text(round(total / size, 6))
    if len(amounts) > 1:
        raise InvalidValueError("I need just one number there.")
    return number_text(amounts[0] or 0)


def read_party(text: str) -> str:
    """How many people: "2 adults and 2 kids", "me, my wife and our twins", "a family of five"."""
    said = _rewritten(in_digits(text).strip(" .!?"), _PARTY_ASIDES)
    if (total := _TOTAL.search(said)) and not _AND.search(said[total.end() :].strip(" ,")):
        return total[1] or total[2]
    parts = [part.strip() for part in _AND.split(said) if part.strip()]
    count = sum(_heads(part, len(parts) > 1) for part in parts)
    speaker = any(re.search(_ME, part) and not re.search(r"\d", part) for part in parts)
    if not (count or speaker or re.search(r"\d", said)):
        raise InvalidValueError("I need the number of people.")
    return number_text(count + (speaker or said.startswith(("with ", "plus "))))


def _rewritten(text: str, rules: list[tuple[str, str]]) -> str:
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text)
    return text


def _multiplied(text: str) -> str:
    return _MULTIPLE.sub(lambda found: f"{float(found[1]) * _MULTIPLES[found[2]]:.15g}", text)


def _heads(part: str, in_list: bool) -> float:
    """The people in one part of a party, less the speaker."""
    if in_list and re.search(_NOBODY, part):
        return 0
    if len(groups := re.findall(r"\d+ (?!or |to )[a-z]\D*", part)) > 1:  # 2 adults 2 kids
        return sum(_heads(group.strip(), True) for group in groups)
    if re.search(r"\d", part):
        return float(read_number(part)) * (2 if re.search(r"\d (?:couples?|pairs?)\b", part) else 1)
    if re.search(_TWO, part):
        return 2
    if re.search(_ME, part):
        return 0
    if re.search(_SOME, part) or not (in_list or re.search(_ONE, part)):
        raise InvalidValueError("I need the number of people, all told.")
    return 1
