"""A stored number as its cell's format shows it (ECMA-376, part 1, 18.8.31).

Three things are spelled otherwise, so that they can be read in one way only: a date is 2027-02-09, a
duration is 1 h 30 min, and a negative number has a minus sign in place of brackets or a colour.
"""

import operator
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cache, partial

from rejoinder.tasks.values import DAY, as_text, clock_text

Format = Callable[[float], str]

BUILT_IN = {
    1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 22: "d/m/y h:mm",
    45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0",
    **dict.fromkeys((5, 6, 37, 38, 41, 42), "#,##0"),
    **dict.fromkeys((7, 8, 39, 40, 43, 44), "#,##0.00"),
    **dict.fromkeys((14, 15, 16, 17, *range(27, 32), 36, *range(50, 59)), "d/m/y"),
    **dict.fromkeys((18, 19, 20, 21, 32, 33), "h:mm"),
}  # fmt: skip
"""Formats that a file names only by number. A currency sign among them depends on who opens the file."""

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|am/pm|a/p|e[+-]|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
_TESTS = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq,
    "<>": operator.ne,
}  # fmt: skip
_PLACES = ("0", "#", "?")
"""Each stands for a digit."""
_EXACT = Context(prec=400, rounding=ROUND_HALF_UP)


@cache
def number_format(code: str, from_1904: bool = False) -> Format:
    """`from_1904` says that the workbook counts its days from then, as old Macs did."""
    sections = _sections(code)
    letters = "".join(t for t in map(str.lower, sections[0]) if re.fullmatch(r"[ymdhs]|\[(h+|m+|s+)\]", t))
    if letters:
        return _time_format(letters, datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30))
    formats = list(map(_section_format, sections))
    conditions = [_CONDITION.search("".join(section)) for section in sections]
    if any(conditions):
        return partial(_by_condition, list(zip(conditions, formats, strict=True)))
    if len(sections) > 2 and (zero := formats[2](0)).replace(" ", "").isalpha():  # such as "Free"
        return lambda number: formats[0](number) if number else zero
    return formats[0]


def _sections(code: str) -> list[list[str]]:
    """The tokens for positive numbers, and perhaps those for negative ones, zero and text."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _plain(number: float) -> str:
    return f"{number:.15g}"


def _by_condition(choices: list[tuple[re.Match[str] | None, Format]], number: float) -> str:
    for condition, show in choices:
        if not condition or _TESTS[condition[1]](number, float(condition[2])):
            return show(number)
    return _plain(number)


def _literal(token: str) -> str:
    """What a token that is no digit shows."""
    if token.startswith("[$"):  # a currency and a locale, as in [$£-809]
        return token[2:-1].partition("-")[0]
    if token[0] in "[_*":  # a colour, a condition or padding
        return ""
    return token[1:].removesuffix('"') if token[0] in '"\\' else token


def _section_format(tokens: list[str]) -> Format:
    lowered = [token.lower() for token in tokens]
    places = [at for at, token in enumerate(tokens) if token in _PLACES]
    if "general" in lowered:
        at = lowered.index("general")
        before, after = "".join(map(_literal, tokens[:at])), "".join(map(_literal, tokens[at + 1 :]))
        return lambda number: as_text(before + _plain(number) + after)
    if not tokens or {"@", "e+", "e-", "/"}.intersection(lowered):  # text, powers of ten and fractions
        return _plain
    if not places:
        return lambda _: as_text("".join(map(_literal, tokens)))
    return _Digits(tokens, places)


def _unmarked(tokens: list[str]) -> list[str]:
    return [token for token in tokens if token not in (",", ".")]


class _Digits:
    """A format such as £#,##0.00, 00000, (000) 000-0000, 0% or 0.0,,"m"."""

    def __init__(self, tokens: list[str], places: list[int]) -> None:
        point = tokens.index(".") if "." in tokens else len(tokens)
        whole = [at for at in places if at < point] or [point]
        fraction = [tokens[at] for at in places if at > point]
        start, end = whole[0], places[-1] + 1
        self.before = "".join(map(_literal, tokens[:start]))
        self.after = "".join(map(_literal, _unmarked(tokens[end:])))
        self.grouping = "," if "," in tokens[start : whole[-1]] else ""
        self.mask = _unmarked(tokens[start : whole[-1] + 1])
        self.has_gaps = any(token not in _PLACES for token in self.mask)
        self.least_digits, self.least_decimals = max(self.mask.count("0"), 1), fraction.count("0")
        self.step = Decimal(1).scaleb(-len(fraction))
        self.power = 2 * tokens.count("%") - 3 * tokens[end:].count(",")

    def __call__(self, number: float) -> str:
        rounded = _EXACT.quantize(Decimal(_plain(abs(number))).scaleb(self.power), self.step)
        whole, _, fraction = f"{rounded:{self.grouping}f}".partition(".")
        whole = whole.zfill(self.least_digits)
        if self.has_gaps:
            whole = self._spread(whole)
        fraction = fraction.rstrip("0").ljust(self.least_decimals, "0")
        sign = "-" if number < 0 and rounded else ""
        return as_text(f"{sign}{self.before}{whole}{'.' if fraction else ''}{fraction}{self.after}")

    def _spread(self, digits: str) -> str:
        """Digits fill the mask from the right, and its first place takes all that are left."""
        shown = ""
        for token in reversed(self.mask):
            if token in _PLACES:
                shown, digits = digits[-1:] + shown, digits[:-1]
            else:
                shown = _literal(token) + shown
        return digits + shown


def _time_format(letters: str, epoch: datetime) -> Format:
    """`letters` are those of the format that stand for parts of a date or time."""
    if "[" in letters or set(letters) in ({"m", "s"}, {"s"}):
        return duration_text
    if "h" in letters and not {"d", "y"}.intersection(letters):
        return time_text
    part = {"ddd": "%a", "dddd": "%A", "mmm": "%b", "mmmm": "%B", "yyyy": "%Y"}.get(letters)

    def date_text(days: float) -> str:
        try:
            when = epoch + timedelta(seconds=round(days * DAY * 60))
        except OverflowError:
            return _plain(days)
        return when.strftime(part) if part else as_text(when)

    return date_text


def time_text(days: float) -> str:
    """A clock time. One on the next day, such as a closing time of 24:00, keeps its hours."""
    minutes, seconds = divmod(round(days * DAY * 60), 60)
    clock = clock_text(minutes if 0 <= minutes < 2 * DAY else minutes % DAY)
    return f"{clock}:{seconds:02}" if seconds else clock


def duration_text(days: float) -> str:
    minutes, seconds = divmod(round(abs(days) * DAY * 60), 60)
    text = f"{minutes // 60} h {minutes % 60} min" if minutes >= 60 else f"{minutes} min"
    if seconds:
        text += f" {seconds} s"
    return f"-{text}" if days < 0 else text
