"""Values as people write them, and the integer codes that arrays hold in their place."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache

UNSET = 0
"""In a belief or goal: no constraint. In a table: unknown."""
DONT_CARE = -1
DAY = 24 * 60

_DONT_CARE = frozenset(
    "dontcare donotcare doesntcare doesntmatter doesnotmatter dontmind idontcare idontmind "  # noqa: SIM905
    "any anything anywhere anytime either whatever whichever nopreference".split()
)
_BLANK = frozenset({"", "?", "-", "n/a", "unknown"})
_TIME = re.compile(r"(\d{1,2})(?:[:.h](\d\d)(?::\d\d)?)? ?(?:([ap])\.? ?m\.?)?")
_NUMBER = re.compile(r"[^\d\s+-]{0,3} ?([+-]?\d+(?:\.\d+)?) ?\D*")


def is_blank(text: str) -> bool:
    return text.strip().casefold() in _BLANK


def is_dont_care(text: str) -> bool:
    return loose(text) in _DONT_CARE


def plain(text: str) -> str:
    """Text without differences of letter case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


@lru_cache(maxsize=4096)
def loose(text: str) -> str:
    """`plain`, and also without Latin accents, punctuation, spaces or a leading "the"."""
    letters = unicodedata.normalize("NFKD", plain(text).removeprefix("the "))
    return re.sub(r"[\u0300-\u036f\s_'\u2019`&-]|(?<!\d)[.,]|[.,](?!\d)", "", letters)


def parse_time(text: str) -> int | None:
    """Minutes since midnight, from 9:05, 09:05, 9.05, 24:08 or 5:45 pm."""
    found = _TIME.fullmatch(plain(text))
    if not found:
        return None
    hour, minute, half = int(found[1]), int(found[2] or 0), found[3]
    if minute > 59 or hour > (12 if half else 47):
        return None
    return 60 * (hour % 12 + 12 * (half == "p") if half else hour) + minute


def parse_number(text: str) -> float | None:
    """The number in 40, 4.50, 4,50, $40 or 40 pounds."""
    found = _NUMBER.fullmatch(plain(text).replace(",", "."))
    return float(found[1]) if found else None


def looks_like_time(text: str) -> bool:
    return (":" in text or text.rstrip(". ").casefold().endswith("m")) and parse_time(text) is not None


def key_of(text: str) -> str:
    """Equal for two spellings of one value. A leading zero counts, as it does in a phone number."""
    key = plain(text)
    if not key[:1].isdigit():
        return key
    if looks_like_time(key):
        return f"{parse_time(key)} minutes past midnight"
    if re.fullmatch(r"(0|[1-9]\d*)[.,](\d\d?)", key):
        return key.replace(",", ".").rstrip("0").rstrip(".")
    return key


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

    def code(self, text: str) -> int | None:
        """The code of a known value, in any spelling that leaves no doubt, or by another name."""
        if code := self._codes.get(key_of(text)):
            return code
        meaning = self._meanings.get(loose(text), "")
        return self._codes.get(key_of(meaning)) or self._loose_codes.get(loose(text))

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

    def __init__(self, amounts: Iterable[float], is_time: bool, at_most: bool) -> None:
        self.is_time, self.at_most = is_time, at_most
        self._sign = -1 if at_most else 1
        self._steps = sorted({self._sign * amount for amount in amounts})

    def __len__(self) -> int:
        return len(self._steps)

    def place(self, amount: float) -> int:
        """The code of the nearest step that admits the same cells as `amount`, which no row need hold."""
        return bisect_left(self._steps, self._sign * amount) + 1

    def code(self, text: str) -> int | None:
        amount = parse_time(text) if self.is_time else parse_number(text)
        return None if amount is None else self.place(amount)

    def text(self, code: int) -> str:
        amount = self._sign * self._steps[code - 1]
        return f"{int(amount // 60):02}:{int(amount % 60):02}" if self.is_time else f"{amount:.12g}"
