"""Values as people write them, and the integer codes that arrays hold in their place."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime, time, timedelta
from functools import cached_property, lru_cache
from typing import Literal

from rejoinder.errors import RejoinderError

Kind = Literal["text", "list", "yes or no", "number", "time", "date", "weekday", "email", "phone", "person"]

UNSET = 0
"""In a belief or goal: no constraint. In a table: unknown."""
DONT_CARE = -1
DAY = 24 * 60
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip

_DONT_CARE = frozenset(
    "dontcare donotcare doesntcare doesntmatter doesnotmatter dontmind idontcare idontmind "  # noqa: SIM905
    "any anything anywhere anytime either whatever whichever nopreference".split()
)
BLANKS = frozenset({"", "?", "-", "\u2013", "\u2014", "n/a", "#n/a", "nan", "null", "unknown"}).union(
    ("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")  # a spreadsheet's errors
)
_CONTROL = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\u200b\ufeff\ud800-\udfff]")
_TIME = re.compile(r"(\d{1,2})(?:[:.h](\d\d)(?::\d\d)?)? ?(?:([ap])\.? ?m\.?|h|uhr|o'clock)?")
_NUMBER = re.compile(
    r"(?P<sign>-?)(?P<before>(?P<currency>[a-z]{0,2}[$¢-¥\u20a0-\u20bf]|usd|eur|gbp|chf)|[^\W\d]{1,3}\.?)?"
    r" ?(?P<late_sign>[+-]?)"
    r"(?P<digits>\d(?:[\d.,' ]{0,40}\d)?|[.,]\d{1,20})(?P<power>e[+-]?\d\d?)?"
    r" ?(?P<times>(?:k|thousand|million|billion|mn|bn|m(?(currency)|(?= ?[$£€])))\b)?"
    r" ?(?P<after>\D*(?:(?<=m|t)[23])?)"
)
"""An m is a million beside a currency, and otherwise a unit."""
_DURATION = re.compile(
    r"(?:(\d{1,6}) ?h(?:ou)?r?s?,? ?)?(\d{1,6}) ?m(?:in(?:ute)?s?)?(?:,? ?(\d\d?) ?s(?:ec(?:ond)?s?)?)?",
    re.IGNORECASE,
)
_SIMPLE = re.compile(r"([0-9]{1,15})(?:([.,])([0-9][0-9]?))?")
"""Most cells of a large table: a number with no unit, groups or doubt."""
_AMOUNT = re.compile(r"\d+(?:[:.,h]\d| ?[ap]\.? ?m)")
"""Starts any text whose `key_of` is not its `plain` form."""
_CLOCKLIKE = re.compile(r":|\dh\d|[mM][. ]*$")
_TIMES = {"k": 3, "thousand": 3, "m": 6, "mn": 6, "million": 6, "bn": 9, "billion": 9}
_DIGITS = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}(?:[{other}' ]\d\d\d?)*[{other}' ]\d{{3}})(?:[{mark}](\d+))?")
    for mark, other in (".,", ",.")
}
"""For each decimal mark, a number's whole part, which may be grouped, and its fraction."""
_DATE = re.compile(
    r"(?:[a-z]{3,9},? (?=\S+ \S+ \d{4}))?(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+"
    r"(\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(\d{4}|\d\d?)(?:,?[ t](\d\d?:\d\d(?: ?[ap]m)?).*)?"
)
_TRUTH = {"yes": 1, "y": 1, "true": 1, "t": 1, "1": 1, "no": 0, "n": 0, "false": 0, "f": 0, "0": 0}


class InvalidValueError(RejoinderError):
    """A user's value cannot be taken. The message is a sentence for that user."""


def is_blank(text: str) -> bool:
    return text.strip().casefold() in BLANKS


def is_dont_care(text: str) -> bool:
    return loose(text) in _DONT_CARE


def plain(text: str) -> str:
    """Text without differences of letter case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def as_text(value: object) -> str:
    """A cell or a logged value as text: as it was written, less stray spaces and control characters."""
    if isinstance(value, str):
        if value.isascii() and value.isprintable() and "  " not in value:
            return value.strip()
        if not value.isprintable():
            value = _CONTROL.sub("", value)
        return unicodedata.normalize("NFC", " ".join(value.split()))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or value != value:
        return ""
    if isinstance(value, list | tuple):
        items = list(map(as_text, value))
        return ("; " if any("," in item for item in items) else ", ").join(items)
    if isinstance(value, datetime):
        return value.isoformat(" ", "minutes")[:16].removesuffix(" 00:00")
    if isinstance(value, time):
        return f"{value:%H:%M}"
    if isinstance(value, timedelta):
        return clock_text(round(value / timedelta(minutes=1)))
    return f"{value:.15g}" if isinstance(value, float) else str(value)


@lru_cache(maxsize=4096)
def spaced(name: str) -> str:
    """A name as words: leaveAt and leave_at give "leave at"."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower()


@lru_cache(maxsize=4096)
def loose(text: str) -> str:
    """`plain`, and also without Latin accents, punctuation, spaces or a leading "the"."""
    letters = unicodedata.normalize("NFKD", plain(text).removeprefix("the "))
    return re.sub(r"[\u0300-\u036f\s_'\u2019`&-]|(?<!\d)[.,]|[.,](?!\d)", "", letters)


def parse_time(text: str) -> int | None:
    """Minutes since midnight, from 9:05, 09:05, 9.05, 9h05, 24:08, 5:45 pm or noon."""
    found = _TIME.fullmatch(plain(text).replace("noon", "12:00"))
    if not found:
        return None
    hour, minute, half = int(found[1]), int(found[2] or 0), found[3]
    if minute > 59 or hour > (12 if half else 47):
        return None
    return 60 * (hour % 12 + 12 * (half == "p") if half else hour) + minute


def clock_text(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"


def place_in(names: tuple[str, ...], word: str) -> int | None:
    """Which of `WEEKDAYS` or `MONTHS` a word names, in full or cut short, from 0."""
    word = plain(word).rstrip(".")
    return next((place for place, name in enumerate(names) if len(word) > 2 and name.startswith(word)), None)


def parse_truth(text: str) -> int | None:
    return _TRUTH.get(plain(text))


def date_readings(text: str) -> dict[str, float]:
    """The day that a full date is under each order that fits it. 01/02/2027 has two, and they differ.

    Days count as `date.toordinal` does, and a time of day is their fraction.
    """
    found, days = _DATE.fullmatch(plain(text)), {}
    if not found:
        return {}
    first, second, last, clock = found.groups()
    orders = {"day first": (last, second, first), "month first": (last, first, second)}
    if len(first) == 4 and first.isdigit():
        orders = dict.fromkeys(orders, (first, second, last))
    for order, (year, month, day) in orders.items():
        named = place_in(MONTHS, month)
        try:
            century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
            when = date(century + int(year), int(month) if named is None else named + 1, int(day))
        except ValueError:
            continue
        days[order] = when.toordinal() + (parse_time(clock or "0:00") or 0) / DAY
    return days


def split_list(text: str) -> list[str]:
    """The items of a cell such as "Action,Sci-Fi", "a | b" or "['a', 'b']"."""
    separator = next((mark for mark in "|;," if mark in text), " / ")
    bracketed = text[:1] + text[-1:] in ("[]", "{}")
    items = (text[1:-1] if bracketed else text).split(separator)
    return [item for item in (each.strip(" '\"" if bracketed else " ") for each in items) if item]


def words_of(text: str) -> list[str]:
    """Without letter case, Latin accents or apostrophes."""
    if not text.isascii():
        text = re.sub(r"[\u0300-\u036f\u2019]", "", unicodedata.normalize("NFKD", text))
    return re.findall(r"[^\W_]+", text.casefold().replace("'", ""))


def readings(text: str) -> dict[str, float]:
    """The number that `text` is under each decimal mark that fits it. 1,234 has two, and they differ."""
    if simple := _SIMPLE.fullmatch(text):
        return dict.fromkeys(simple[2] or ".,", float(text.replace(",", ".")))
    if (minutes := _minutes(text)) is not None:
        return dict.fromkeys(".,", minutes)
    found, numbers = _number_parts(text), {}
    for mark, pattern in _DIGITS.items():
        if found and (digits := pattern.fullmatch(found["digits"])):
            whole = re.sub(r"\D", "", digits[1])
            power = int((found["power"] or "e0")[1:]) + _TIMES.get(found["times"], 0)
            sign = found["sign"] or found["late_sign"]
            numbers[mark] = float(f"{sign}0{whole}.{digits[2] or 0}e{power}")
    return numbers


def parse_number(text: str, decimal: str | None = None) -> float | None:
    """The number in 40, 4.50, 4,50, 1 234,5, $40, 2k or 40 pounds. 1,234 needs its `decimal` mark."""
    return choose(readings(text), decimal)


def choose(numbers: Mapping[str, float], convention: str | None) -> float | None:
    """Of a text's readings, the only one, or else the one under this decimal mark or order of dates."""
    distinct = set(numbers.values())
    return distinct.pop() if len(distinct) == 1 else numbers.get(convention or "")


def unit_of(text: str) -> str:
    """What stands beside a number, such as a currency sign; the same for "1 night" and "2 nights"."""
    if _minutes(text) is not None:
        return "min"
    found = None if _SIMPLE.fullmatch(text) else _number_parts(text)
    return loose((found["before"] or "") + found["after"]).removesuffix("s") if found else ""


def number_text(number: float) -> str:
    """A number in a form that can be read in one way only: 1.234 becomes 1.2340."""
    text = f"{number:.15g}"
    return text + "0" * (len(set(readings(text).values())) > 1)


def _minutes(text: str) -> float | None:
    """The length of a duration in two or three units, such as 1 h 30 min or 3m 45s."""
    found = _DURATION.fullmatch(text)
    if not found or not (found[1] or found[3]):
        return None
    hours, minutes, seconds = (int(part or 0) for part in found.groups())
    return 60 * hours + minutes + seconds / 60


def _number_parts(text: str) -> re.Match[str] | None:
    return _NUMBER.fullmatch(plain(text).replace("\u2212", "-").replace("\u2019", "'"))


def looks_like_time(text: str) -> bool:
    return bool(_CLOCKLIKE.search(text)) and parse_time(text) is not None


def key_of(text: str) -> str:
    """Equal for two spellings of one value. A leading zero counts, as it does in a phone number."""
    key = plain(text)
    if not key[:1].isdigit() or key.isdigit():
        return key
    if looks_like_time(key):
        return f"{parse_time(key)} minutes past midnight"
    if (simple := _SIMPLE.fullmatch(key)) and (simple[1] == "0" or key[0] != "0"):
        return key.replace(",", ".").rstrip("0").rstrip(".")
    return key


def _keys_of(texts: list[str]) -> list[str]:
    whole = unicodedata.normalize("NFKC", "\0".join(texts)).casefold()
    keys = " ".join(whole.split()).replace(" \0", "\0").replace("\0 ", "\0").split("\0")
    if len(keys) != len(texts):
        return list(map(key_of, texts))
    return [key_of(key) if _AMOUNT.match(key) else key for key in keys] if _AMOUNT.search(whole) else keys


class Names:
    """The values of slots that are compared for equality. Codes count from 1."""

    def __init__(self, synonyms: Mapping[str, list[str]]) -> None:
        self.texts: list[str] = []
        self._codes: dict[str, int] = {}
        self._meanings = {loose(other): value for value, others in synonyms.items() for other in others}

    def __len__(self) -> int:
        return len(self.texts)

    def add(self, text: str) -> int:
        """The code of exactly this value, new if need be."""
        code = self._codes.setdefault(key_of(text), len(self.texts) + 1)
        if code > len(self.texts):
            self.texts.append(text)
            if "_loose_codes" in vars(self):
                self._loose_codes.setdefault(loose(text), code)
        return code

    def add_all(self, texts: list[str]) -> list[int]:
        """`add` for a whole column at once. An empty text is UNSET."""
        codes, known, added = [], self._codes, self.texts
        for text, key in zip(texts, _keys_of(texts), strict=True):
            codes.append(code := known.setdefault(key, len(added) + 1) if text else UNSET)
            if code > len(added):
                added.append(text)
        vars(self).pop("_loose_codes", None)
        return codes

    def code(self, text: str) -> int | None:
        """The code of a known value, in any spelling that leaves no doubt, or by another name."""
        if code := self._codes.get(key_of(text)):
            return code
        meaning = self._meanings.get(loose(text), "")
        if code := self._codes.get(key_of(meaning)) or self._loose_codes.get(loose(text)):
            return code
        truth = {"yes": 1, "no": 0}.get(loose(text))
        return next((self._codes[key] for key in _TRUTH if _TRUTH[key] == truth and key in self._codes), None)

    def text(self, code: int) -> str:
        return self.texts[code - 1]

    @cached_property
    def _loose_codes(self) -> dict[str, int | None]:
        codes: dict[str, int | None] = {}
        for code, text in enumerate(self.texts, 1):
            codes[loose(text)] = None if loose(text) in codes else code
        return codes


class Scale:
    """The values of a slot that is a bound, ordered so that a cell meets a bound if its code is no lower."""

    def __init__(
        self, amounts: Iterable[float], kind: Kind, at_most: bool, read: Callable[[str], float | None]
    ) -> None:
        """Each of `amounts` gets a step. `read` gives the amount that a text means."""
        self.kind, self.is_time, self.at_most, self.amount = kind, kind == "time", at_most, read
        self._sign = -1 if at_most else 1
        self._steps = sorted(self._sign * amount for amount in set(amounts))

    def __len__(self) -> int:
        return len(self._steps)

    def place(self, amount: float) -> int:
        """The code of the nearest step that admits the same cells as `amount`, which no row need hold."""
        return bisect_left(self._steps, self._sign * amount) + 1

    def code(self, text: str) -> int | None:
        amount = self.amount(text)
        return None if amount is None else self.place(amount)

    def text(self, code: int) -> str:
        return amount_text(self.kind, self._sign * self._steps[code - 1])


def amount_text(kind: Kind, amount: float) -> str:
    """The one spelling of a time, a date or a number."""
    if kind == "date":
        return date.fromordinal(int(amount)).isoformat()
    return clock_text(int(amount)) if kind == "time" else number_text(amount)
