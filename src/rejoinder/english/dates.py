"""Dates as people say them. One that is impossible, doubtful or at odds with itself is refused."""

import re
from calendar import monthrange
from datetime import date, datetime, time, timedelta
from difflib import get_close_matches

from rejoinder.english.clock import after
from rejoinder.english.quantities import NUMBER, in_digits
from rejoinder.tasks.values import MONTHS, WEEKDAYS, InvalidValueError, date_readings, place_in

_NAMES = {
    r"\b(?:tmrw?|tomoz|2moro)\b": "tomorrow",
    r"\b(?:tonight|tonite|(?:right )?now|this (?:morning|afternoon|evening|lunchtime))\b": "today",
    r"\bweds\b": "wednesday",
    r"\b(?:christmas|xmas) eve\b": "24 december",
    r"\b(?:christmas|xmas)(?: day)?\b": "25 december",
    r"\bboxing day\b": "26 december",
    r"\bnew year'?s eve\b|\bnye\b": "31 december",
    r"\bnew year(?:'?s)?(?: day)?\b": "1 january",
    r"\b(?:st\.? )?valentine'?s(?: day)?\b": "14 february",
    r"\bhallowe'?en\b": "31 october",
}
_FILLER = re.compile(
    r"(?:\b(?:at|around|by) )?\b\d\d?(?:(?::\d\d)? ?[ap]\.?m\b\.?|:\d\d)|\bat \d\d?$"
    r"|\b(?:in the |at )?(?:morning|afternoon|evening|(?<!the )night(?! before)|noon|lunchtime)\b"
    r"|\b(?:the|for|about|around|exactly|more|later(?= today)|please|starting|time|(?:up)?coming)\b"
    r"|(?<!week )\bon\b|^from\b|(?<=[a-z])\.|[,!?]|\.$|(?<=s)'"
)
"""A time of day, small words and punctuation."""
_UNIT = rf"(?:(?:{NUMBER}|an?) )?(?:day|night|week|fortnight|month|year)s?"
_SPAN = rf"{_UNIT}(?: (?:and )?{_UNIT})?"
_WEEKDAY = r"((?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?)s?"
_ORDINAL = r"(\d\d?)(?:st|nd|rd|th)?"
_FROM_TODAY = re.compile(rf"in ({_SPAN})|({_SPAN}) (?:later|ahead|(ago))")
_FROM_A_DAY = re.compile(rf"({_SPAN}) (before|after|from|on|(?=today|tomorrow)) ?(?!next$)(.+)")
_WEEKDAY_OF_MONTH = re.compile(rf"(?:([1-5])(?:st|nd|rd|th)|last) {_WEEKDAY} (?:of|in) (\D+(?:\d{{4}})?)")
_DAY_OF_MONTH = re.compile(rf"{_ORDINAL} (?:of )?((?:this |next )?month)|(?:last day|end) (?:of|in) (.+)")
_WEEKS_AHEAD = {"last week": -1, "this week": 0, "next week": 1, "next": 1}
_WEEKS_AHEAD |= {"after next": 2, "week after next": 2}
_DAYS_AHEAD = {"today": 0, "tomorrow": 1, "yesterday": -1, "day after next": 2}
_OFTEN_MISSPELLED = [*WEEKDAYS, *MONTHS, "tomorrow", "today", "month"]


def read_date(text: str, now: datetime, order: str | None = None, past: bool = False) -> str:
    """A date as 2027-02-09. One without a year is the next such day or, with `past`, the last.

    `order` is "day first" or "month first". Without it, 5/3 is refused.
    """
    said = re.sub(r"[a-z]{5,}", _respelled, in_digits(text))
    for pattern, meaning in _NAMES.items():
        said = re.sub(pattern, meaning, said)
    said = " ".join(_FILLER.sub(" ", re.sub(r"(?<=\d)t(?=\d\d:).*", "", said)).split())
    if re.search(r"(?:\bin |^)\S+ (?:hour|minute|min)s?\b", said):
        return after(now, re.sub(r"^in | from today", "", said)).date().isoformat()
    try:
        return _Calendar(now.date(), order, past).day(said).isoformat()
    except (OverflowError, ValueError):
        raise InvalidValueError("There is no such date.") from None


def in_full(day: date) -> str:
    return f"{WEEKDAYS[day.weekday()].title()} {day.day} {MONTHS[day.month - 1].title()} {day.year}"


def _respelled(word: re.Match[str]) -> str:
    return next(iter(get_close_matches(word[0], _OFTEN_MISSPELLED, 1, 0.82)), word[0])


class _Calendar:
    """Reads wordings whose numbers are in digits and whose small words are gone."""

    def __init__(self, today: date, order: str | None, past: bool) -> None:
        self.today, self.order, self.past = today, order, past

    def day(self, said: str) -> date:
        if said in _DAYS_AHEAD:
            return self.today + timedelta(_DAYS_AHEAD[said])
        if found := _FROM_TODAY.fullmatch(said):
            return _moved(self.today, found[1] or found[2], back=bool(found[3]))
        if found := _FROM_A_DAY.fullmatch(said):
            return _moved(self.day(found[3]), found[1], back=found[2] == "before")
        if found := _WEEKDAY_OF_MONTH.fullmatch(said):
            days = [day for day in self._month(found[3]) if day.weekday() == place_in(WEEKDAYS, found[2])]
            return _only(days[int(found[1]) - 1 :][:1] if found[1] else days[-1:])
        if found := re.search(rf"\b{_WEEKDAY}\b", said):
            rest = f"{said[: found.start()]} {said[found.end() :]}"
            return self._weekday(place_in(WEEKDAYS, found[1]) or 0, " ".join(rest.split()))
        if found := re.fullmatch(r"(today|tomorrow) (.+)", said):
            if (day := self.day(found[1])) != self.day(found[2]):
                raise InvalidValueError(f"{found[1].title()} is {in_full(day)}. Which do you mean?")
            return day
        if found := _DAY_OF_MONTH.fullmatch(said):
            days = self._month(found[2] or found[3])
            return _only([day for day in days if day.day == int(found[1])] if found[1] else days[-1:])
        if found := re.fullmatch(_ORDINAL, said):  # the next month that has it
            days = [self.today + timedelta(-ahead if self.past else ahead) for ahead in range(63)]
            return _only([day for day in days if day.day == int(found[1])][:1])
        return _only(self._dates(said))

    def _weekday(self, weekday: int, rest: str) -> date:
        """A weekday, and whatever else was said."""

        def following(day: date) -> date:
            return day + timedelta((weekday - day.weekday() - 1) % 7 + 1)

        def in_week_of(day: date) -> date:
            return day + timedelta(weekday - day.weekday())

        if rest in ("", "this", "this weekend", "last"):
            return following(self.today - timedelta({"": 0, "last": 8}.get(rest, 1)))
        if rest in ("week", "fortnight"):  # Friday week
            return _moved(following(self.today), rest, back=False)
        if (weeks := _WEEKS_AHEAD.get(re.sub(r"^(?:of|in) |end$", "", rest))) is not None:
            return in_week_of(self.today + timedelta(weeks=weeks))
        if re.fullmatch(r"in \S+ (?:weeks?|fortnight)|\S+ (?:weeks?|fortnight) from today", rest):
            return in_week_of(self.day(rest))
        if found := re.fullmatch(r"(\d+) from today", rest):  # three Tuesdays from now
            return following(self.today) + timedelta(weeks=int(found[1]) - 1)
        if found := re.fullmatch(r"(?:1st |last )?(after|before) (.+)", rest):
            return following(self.day(found[2]) - timedelta(8 * (found[1] == "before")))
        rest = re.sub(r"^(?:this|next) (?=\d|[a-z]{3,} \d)", "", rest)
        days = self._dates(rest) if re.search(r"\d[-/.]\d", rest) else [self.day(rest)]
        if days and all(day.weekday() != weekday for day in days):
            actual, named = in_full(days[0]).split(" ", 1), WEEKDAYS[weekday].title()
            raise InvalidValueError(f"{actual[1]} is a {actual[0]}, not a {named}. Which day do you mean?")
        return _only([day for day in days if day.weekday() == weekday])

    def _dates(self, said: str) -> list[date]:
        """Every date that a day and a month, with or without a year, may be."""
        today = self.today
        said = said.replace("this year", str(today.year)).replace("next year", str(today.year + 1))
        said = re.sub(r" (?:of|in)\b|^next ", "", said)
        said = re.sub(r"^(\S+ \S+ (?:19|20)) (\d\d)$", r"\1\2", said)  # twenty twenty-eight
        parts = re.findall(r"\d+(?:st|nd|rd|th)?|[a-z]+", said)
        is_dated = len(parts) == 3 or (len(parts) == 2 and re.search(r"\b\d\d?(?!\d)", said))
        if not is_dated or any(part.isalpha() and place_in(MONTHS, part) is None for part in parts):
            raise InvalidValueError("I need a day, such as next Friday or 9 February.")
        years = [""] if len(parts) == 3 else [today.year + (-n if self.past else n) for n in range(5)]
        by_order: dict[str, date] = {}
        for year in years:
            for order, number in date_readings(f"{' '.join(parts)} {year}").items():
                day = date.fromordinal(int(number))
                if not year or (day <= today if self.past else day >= today):
                    by_order.setdefault(order, day)
        return [by_order[self.order]] if self.order in by_order else list(dict.fromkeys(by_order.values()))

    def _month(self, said: str) -> list[date]:
        """All its days."""
        first = self.today.replace(day=1)
        if said.endswith("month"):
            first = (first + timedelta(31 * said.startswith("next"))).replace(day=1)
        else:
            first = _Calendar(first, None, self.past).day(f"1 {said}")
        return [first + timedelta(ahead) for ahead in range(monthrange(first.year, first.month)[1])]


def _only(days: list[date]) -> date:
    if len(days) > 1:
        raise InvalidValueError(f"Do you mean {in_full(days[0])} or {in_full(days[1])}?")
    if not days:
        raise InvalidValueError("There is no such date.")
    return days[0]


def _moved(day: date, span: str, back: bool) -> date:
    span = re.sub(r"^(?=day|night|week|fort|month|year)", "1 ", span)
    start = datetime.combine(day, time())
    length = after(start, re.sub(r"\bnight", "day", span)) - start
    return day - length if back else day + length
