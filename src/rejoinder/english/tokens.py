"""Words: where they begin and end, their stems, their shapes, and others that mean the same."""

import math
import re
import threading
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

import Stemmer

from rejoinder.files import read_toml
from rejoinder.tasks.values import parse_number, words_of

FUNCTION_WORDS = frozenset(
    """a about all also am an and any are as at be been but by can could did do does dont for from get got had
    has have he her him his how i id if ill im in is isnt it its ive just like me my need no not of ok on one
    or our please s she should so some that thats the their them then there these they this those to too up us
    want was we were what whats when where which who will with would yes you your""".split()  # noqa: SIM905
)
TITLES = frozenset({"the", "dr", "doctor", "mr", "mrs", "ms"})
MONTH = (
    r"(?:jan|feb)(?:r?uary)?|mar(?:ch)?|apr(?:il)?|june?|july?|aug(?:ust)?"
    r"|(?:sept?|oct|nov|dec)(?:[eo]m?ber)?"
)
"""Any but May, which is more often a verb."""
SHAPES = {
    "digit": r"\d",
    "two digits": r"\d\d",
    "three digits": r"\d{3}",
    "year": r"(19|20)\d\d",
    "thousands": r"\d{4,6}|\d+(,\d{3})+|[\d.]+[kKmM]",
    "long number": r"\d{7,}|0\d{3,}",
    "fraction": r"\d+\.\d+",
    "clock": r"(?i)\d\d?([:.]?\d\d)?[ap]m?|\d\d?[:h]\d\d|\d\d?\.[0-5][05]|[ap]m"
    r"|noon|midday|midnight|o'?clock",
    "ordinal": r"(?i)\d+(st|nd|rd|th)",
    "date": rf"(?i)\d+/[\d/]+|may|{MONTH}",
    "day": r"(?i)(mon|tues?|wed(nes|s)?|thu(rs?)?|fri|sat(ur)?|sun)(days?)?"
    r"|today|tonight|tomorrow|tmrw?|tomoz",
    "number word": r"(?i)one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|dozen"
    r"|(twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million|grand",
    "money": r"(?i)[$£€₹¥]|pounds?|quid|dollars?|bucks|euros?|rupees|rs|gbp|usd|eur",
    "code": r"(?=.*\d)(?=.*[A-Za-z])\w{4,}",
    "email": r".+@.+",
    "capital": r"[A-Z].*",
    "capitals": r"[A-Z]{2,}",
    "mark": r"\W",
}
"""What a word may look like, whatever the task."""
_BAND = r"[$£€]{2,5}"
_WORD = re.compile(
    r"\w[\w.+'-]{0,63}@[\w-]+(?:\.[\w-]+)+"
    r"|\d+(?:[:.,/]\d+)*(?:(?i:st|nd|rd|th|[ap]m|ish|[kms])\b|(?=[^\W\d_]+\b)|[^\W_]*)"
    r"|['\u2019][sS]\b|[^\W_]+(?:['\u2019](?![sS]\b)[^\W_]+)*"
    rf"|{_BAND}|\S"
)
_SMALL_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_MULTIPLES = {
    "hundred": 100,
    "k": 1e3,
    "grand": 1e3,
    "thousand": 1e3,
    "lakh": 1e5,
    "mil": 1e6,
    "million": 1e6,
}
_LISTS = read_toml(Path(__file__).with_name("synonyms.toml"))
_local = threading.local()


def find_words(text: str) -> list[re.Match[str]]:
    """Words and marks. A number, a clock time and an email address are one word each."""
    return list(_WORD.finditer(text))


def number_in(word: str, following: str) -> float:
    """Roughly what a word amounts to beside the next, or NaN. The reader was trained on just this."""
    word = word.lower()
    if word in _SMALL_NUMBERS:
        return _SMALL_NUMBERS.index(word) * _MULTIPLES.get(following, 1)
    found = re.fullmatch(r"([\d.,]{1,15})([km]?)(?:ish|s)?", word)
    if not found or (number := parse_number(found[1], ".")) is None:
        return math.nan
    is_millions = found[2] == "m" and number < 10
    return number * _MULTIPLES.get("million" if is_millions else found[2] or following, 1)


def stems(words: Iterable[str]) -> list[str]:
    """Leaves, leave and leaving share one."""
    if not hasattr(_local, "stemmer"):  # it must not be shared between threads
        _local.stemmer = Stemmer.Stemmer("english", 0)
    return list(_local.stemmer.stemWords(list(words)))


def content_stems(text: str) -> list[str]:
    return stems(word for word in words_of(text) if word not in FUNCTION_WORDS)


@cache
def equivalents() -> dict[str, list[str]]:
    """For a value or a domain in lower case, its other names."""
    return {entry: line.split(", ") for line in _LISTS["groups"].splitlines() for entry in line.split(", ")}


@cache
def synonyms() -> dict[str, list[str]]:
    """For a value in lower case: its other names, and narrower things that ask for it."""
    found = dict(equivalents())
    for value, _, narrower in (line.partition(": ") for line in _LISTS["kinds"].splitlines()):
        found[value] = [*found.get(value, ()), *narrower.split(", ")]
    return found


@cache
def related_words() -> dict[str, set[str]]:
    """For the stem of a word in a slot's name, the stems of words that speak of that slot."""
    return _by_stem(_LISTS["related"])


@cache
def hinting_words() -> dict[str, set[str]]:
    """For the stem of a word in a value, the stems of words that hint at that value."""
    return _by_stem(_LISTS["hints"])


def _by_stem(lines: str) -> dict[str, set[str]]:
    found = defaultdict(set)
    for names, _, words in (line.partition(":") for line in lines.splitlines()):
        for name in stems(names.split()):
            found[name].update(stems(words.split()))
    return dict(found)


@lru_cache(maxsize=16384)  # the reader asks once for each slot
def without_negation(word: str) -> str:
    """What is left of "unpeated", "nonstop" or "cordless". Other words stay as they are."""
    return re.sub(r"^(?:un|non)(?=\w{4})|(?<=\w{4})less$", "", word)


def is_band(word: str) -> bool:
    """Whether it is a price band written in signs, such as $$."""
    return bool(re.fullmatch(_BAND, word))
