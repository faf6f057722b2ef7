"""Dates as people say them. One that is impossible, doubtful or at odds with itself is refused."""

import re
from calendar import monthrange
from datetime import date, datetime, timedelta

from dateutil.easter import easter
from rapidfuzz import fuzz, process

from rejoinder.english.clock import length_of, moment_ahead
from rejoinder.english.quantities import NUMBER, in_digits, rewritten
from rejoinder.english.reasons import NEEDS_A_DAY
from rejoinder.tasks.values import MONTHS, WEEKDAYS, InvalidValueError, date_readings, place_in

_NAMES = [
    (r"\b(?:tmrw?|tmw|tmoz|tomoz?|2moro|2morrow)\b", "tomorrow"),
    (r"\b(?:tonight|tonite|2nite|2day|tdy|(?:right )?now|asap|today itself)\b", "today"),
    (r"\bthis (?:morning|afternoon|arvo|evening|lunchtime)\b", "today"),
    (r"\blast night\b", "yesterday"),
    (r"\b(?:night after next|overmorrow)\b", "day after next"),
    (r"\bweds\b", "wednesday"),
    (r"\bnxt\b", "next"),
    (r"\bwk(s?)\b", r"week\1"),
    (r"\byr(s?)\b", r"year\1"),
    (
        r"\b(weeks?|fortnight) (?:on|this|come)(?: coming)? (?=[a-z]+day|mon|tue|wed|thu|fri|sat|sun)",
        r"\1 from ",
    ),
    (r"^((?:\d+|a) (?:weeks?|fortnight)) (?=mon|tue|wed|thu|fri|sat|sun)", r"\1 from "),
    (r"^(?:on|day) ?(?=\d)", ""),
]
_FEASTS = [
    (r"\b(?:christmas|xmas) eve\b", "24 december"),
    (r"\b(?:christmas|xmas)(?: day)?\b", "25 december"),
    (r"\bboxing day\b", "26 december"),
    (r"\bnew year'?s eve\b|\bnye\b|\bhogmanay\b", "31 december"),
    (r"\bnew year(?:'?s)?(?: day)?\b", "1 january"),
    (r"\bburns night\b", "25 january"),
    (r"\b(?:st\.? )?valentine'?s(?: day)?\b", "14 february"),
    (r"\b(?:(?:st\.?|saint) )?(?:patrick|paddy)'?s day\b", "17 march"),
    (r"\bjuneteenth\b", "19 june"),
    (r"\bhallowe'?en\b", "31 october"),
    (r"\b(?:bonfire|guy fawkes) night\b", "5 november"),
    (r"\b(?:shrove tuesday|pancake day|mardi gras)\b", "47 days before easter"),
    (r"\bash wednesday\b", "46 days before easter"),
    (r"\bmothering sunday\b", "21 days before easter"),
    (r"\bpalm sunday\b", "7 days before easter"),
    (r"\b(?:maundy|holy) thursday\b", "3 days before easter"),
    (r"\bgood fri(?:day)?\b", "2 days before easter"),
    (r"\b(?:easter|holy) sat(?:urday)?\b", "1 day before easter"),
    (r"\beaster mon(?:day)?\b", "1 day after easter"),
    (r"\beaster (?:sun(?:day)?|day)\b", "easter"),
    (r"\b(?:mlk|martin luther king) day\b", "3rd monday of january"),
    (r"\bpresident'?s'? day\b", "3rd monday of february"),
    (r"\bmemorial day\b", "last monday of may"),
    (r"\blabor day\b", "1st monday of september"),
    (r"\bblack friday\b", "1 day after thanksgiving"),
    (r"\bthanksgiving(?: day)?\b", "4th thursday of november"),
]
"""Feasts that differ widely by country, such as Mother's Day, are left out. Their date is asked for."""
_FILLER = re.compile(
    r"(?:\b(?:at|around|by) )?\b\d\d?(?:(?::\d\d)? ?[ap]\.?m\b\.?|:\d\d| o'?clock)|\bat \d\d?$"
    r"|^\d\d? (?=in the|at night)|(?<=\d)t\d\d:.*"
    r"|\b(?:in the |at )?(?:morning|afternoon|evening|(?<!the )night(?! before)|noon|lunchtime)\b"
    r"|\b(?:the|for|about|around|exactly|more|later(?= today)|please|starting|time|(?:up)?coming)\b"
    r"|\bon\b|^from\b|(?<=[a-z])\.|[,!?]|\.$|(?<=s)'"
)
"""A time of day, small words and punctuation."""
_UNIT = rf"(?:(?:{NUMBER}|an?) )?(?:day|night|week|fortnight|month|year)s?"
_SPAN = rf"{_UNIT}(?: (?:and )?{_UNIT})?"
_WEEKDAY = r"((?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?)s?"
_ORDINAL = r"(\d\d?)(?:st|nd|rd|th)?"
_FROM_TODAY = re.compile(rf"in ({_SPAN})|({_SPAN}) (?:later|ahead|(ago))")
_FROM_A_DAY = re.compile(rf"({_SPAN}) (before|after|from|(?=today|tomorrow)) ?(?!next$)(.+)")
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
    said = rewritten(re.sub(r"[a-z]{5,}", _respelled, in_digits(text)), _NAMES + _FEASTS)
    if moment := moment_ahead(in_digits(text), now):
        return moment.date().isoformat()
    said = " ".join(_FILLER.sub(" ", said).split())
    try:
        return _Calendar(now.date(), order, past).day(said).isoformat()
    except (OverflowError, ValueError):
        raise InvalidValueError("There is no such date.") from None


def weekdays_in(text: str) -> set[int]:
    """Those of "Thursday", "Mon, Wed" or "Mon-Fri", from 0. None at all if it says anything else."""
    days: set[int] = set()
    for item in filter(str.strip, re.split(r"[,;/&|]|\band\b", text.lower())):
        words = re.split(r"[-\u2013]|\bto\b", item)
        places = [place_in(WEEKDAYS, word.strip().removesuffix("s")) for word in words]
        ends = [place for place in places if place is not None]
        if len(ends) < len(places):
            return set()
        days.update((ends[0] + ahead) % 7 for ahead in range((ends[-1] - ends[0]) % 7 + 1))
    return days


def bare_weekday(text: str) -> int | None:
    """That of "Thursday" or "on the Thursday", which do not say which week."""
    return place_in(WEEKDAYS, re.sub(r"^(?:on )?(?:the |that )?", "", text.lower().strip()))


def counted_from(day: date, text: str) -> str:
    """The date of "the following Saturday" or "the week after", beside a day that is held. Else the text."""
    said = re.sub(r"^(?:on )?the ", "", text.lower().strip())
    if not (found := re.fullmatch(r"following (\w+)|(\w+) (after|before)(?: that)?|previous (\w+)", said)):
        return text
    name, step = found[1] or found[2] or found[4], -1 if found[3] == "before" or found[4] else 1
    if (weekday := place_in(WEEKDAYS, name)) is not None:
        return (day + step * timedelta((step * (weekday - day.weekday()) - 1) % 7 + 1)).isoformat()
    return (
        (day + step * timedelta({"day": 1, "week": 7}[name])).isoformat() if name in ("day", "week") else text
    )


def nearest_to(held: date, text: str, today: date) -> str:
    """Beside a day that is over a week away, "Friday" and "the 13th" are those nearest it. Else the text."""
    weekday = bare_weekday(text)
    ordinal = re.fullmatch(r"(?:on )?(?:the )?(?:[a-z]+day,? )?(?:the )?(\d\d?)(?:st|nd|rd|th)", text.lower())
    if (held - today).days <= 7 or (weekday is None and not ordinal):
        return text
    days = (held + timedelta(step) for step in sorted(range(-15, 16), key=abs))
    days = (day for day in days if (day.day == int(ordinal[1]) if ordinal else day.weekday() == weekday))
    if not (day := next((day for day in days if day >= today), None)):
        return text
    return f"{text} {MONTHS[day.month - 1]} {day.year}" if ordinal else day.isoformat()


def in_full(day: date) -> str:
    return f"{WEEKDAYS[day.weekday()].title()} {day.day} {MONTHS[day.month - 1].title()} {day.year}"


def _respelled(word: re.Match[str]) -> str:
    closest = process.extractOne(word[0], _OFTEN_MISSPELLED, scorer=fuzz.ratio, score_cutoff=82)
    return closest[0] if closest else word[0]


class _Calendar:
    """Reads wordings whose numbers are in digits and whose small words are gone."""

    def __init__(self, today: date, order: str | None, past: bool) -> None:
        self.today, self.order, self.past = today, order, past

    def day(self, said: str) -> date:
        return self._counted(said) or self._in_a_month(said) or self._named(said)

    def _counted(self, said: str) -> date | None:
        """A day that is counted from today, or from another."""
        if said in _DAYS_AHEAD:
            return self.today + timedelta(_DAYS_AHEAD[said])
        if found := _FROM_TODAY.fullmatch(said):
            length = length_of(found[1] or found[2])
            return self.today - length if found[3] else self.today + length
        if found := _FROM_A_DAY.fullmatch(said):
            day, length = self.day(found[3]), length_of(found[1])
            return day - length if found[2] == "before" else day + length
        return None

    def _in_a_month(self, said: str) -> date | None:
        if found := _WEEKDAY_OF_MONTH.fullmatch(said):
            days = [day for day in self._month(found[3]) if day.weekday() == place_in(WEEKDAYS, found[2])]
            return _only(days[int(found[1]) - 1 :][:1] if found[1] else days[-1:])
        if found := _DAY_OF_MONTH.fullmatch(said):
            days = self._month(found[2] or found[3])
            return _only([day for day in days if day.day == int(found[1])] if found[1] else days[-1:])
        return None

    def _named(self, said: str) -> date:
        if found := re.search(rf"\b{_WEEKDAY}\b", said):
            rest = " ".join(f"{said[: found.start()]} {said[found.end() :]}".split())
            weekday = place_in(WEEKDAYS, found[1]) or 0
            return self._weekday(weekday, rest) or self._dated_weekday(weekday, rest)
        if found := re.fullmatch(r"(today|tomorrow) (.+)", said):
            if (day := self.day(found[1])) != self.day(found[2]):
                raise InvalidValueError(f"{found[1].title()} is {in_full(day)}. Which do you mean?")
            return day
        if re.fullmatch(r"(?:this |next )?weekend", said):
            return _only([self.day(f"{name} {said}") for name in WEEKDAYS[5:]])
        return _only(self._recurring(said) or self._dates(said))

    def _recurring(self, said: str) -> list[date]:
        """The next Easter, or the next day with this number."""
        step = -1 if self.past else 1
        if found := re.fullmatch(r"easter(?: (\d{4}))?", said):
            days = [easter(int(found[1] or self.today.year + ahead)) for ahead in (0, step)]
            return days[:1] if (days[0] - self.today).days * step >= 0 else days[1:]
        if found := re.fullmatch(_ORDINAL, said):
            days = [self.today + timedelta(step * ahead) for ahead in range(63)]
            return [_only([day for day in days if day.day == int(found[1])][:1])]
        return []

    def _weekday(self, weekday: int, rest: str) -> date | None:
        """A weekday, with words that say which week."""

        def following(day: date) -> date:
            return day + timedelta((weekday - day.weekday() - 1) % 7 + 1)

        def in_week_of(day: date) -> date:
            return day + timedelta(weekday - day.weekday())

        rest = rest or ("last" if self.past else "")
        if rest in ("", "this", "weekend", "this weekend", "last"):
            return following(self.today - timedelta({"": 0, "last": 8}.get(rest, 1)))
        if rest in ("week", "fortnight"):  # Friday week
            return following(self.today) + length_of(rest)
        if (weeks := _WEEKS_AHEAD.get(re.sub(r"^(?:of|in) |end$", "", rest))) is not None:
            return in_week_of(self.today + timedelta(weeks=weeks))
        if re.fullmatch(r"in \S+ (?:weeks?|fortnight)|\S+ (?:weeks?|fortnight) from today", rest):
            return in_week_of(self.day(rest))
        if found := re.fullmatch(r"(\d+) from today", rest):  # three Tuesdays from now
            return following(self.today) + timedelta(weeks=int(found[1]) - 1)
        if found := re.fullmatch(r"(?:1st |last )?(after|before) (.+)", rest):
            return following(self.day(found[2]) - timedelta(8 if found[1] == "before" else 0))
        return None

    def _dated_weekday(self, weekday: int, rest: str) -> date:
        """A weekday with a date, which must agree."""
        rest = re.sub(r"^(?:this|next) (?=\d|[a-z]{3,} \d)", "", rest)
        days = self._dates(rest) if re.search(r"\d[-/.]\d", rest) else [self.day(rest)]
        agreeing = [day for day in days if day.weekday() == weekday]
        if days and not agreeing:
            actual, named = in_full(days[0]).split(" ", 1), WEEKDAYS[weekday].title()
            raise InvalidValueError(f"{actual[1]} is a {actual[0]}, not a {named}. Which day do you mean?")
        return _only(agreeing)

    def _dates(self, said: str) -> list[date]:
        """Every date that a day and a month, with or without a year, may be."""
        this_year, step = self.today.year, -1 if self.past else 1
        parts = _date_parts(
            said.replace("this year", str(this_year)).replace("next year", str(this_year + 1))
        )
        years = [""] if len(parts) == 3 else [this_year + step * ahead for ahead in range(5)]
        by_order: dict[str, date] = {}
        for year in years:
            for order, number in date_readings(f"{' '.join(parts)} {year}").items():
                day = date.fromordinal(int(number))
                if not year or (day - self.today).days * step >= 0:
                    by_order.setdefault(order, day)
        return [by_order[self.order]] if self.order in by_order else list(dict.fromkeys(by_order.values()))

    def _month(self, said: str) -> list[date]:
        """All its days."""
        first = self.today.replace(day=1)
        if said.endswith("month"):
            first = first + length_of("a month") if said.startswith("next") else first
        else:
            first = _Calendar(first, None, self.past).day(f"1 {said}")
        return [first + timedelta(ahead) for ahead in range(monthrange(first.year, first.month)[1])]


def _only(days: list[date]) -> date:
    if len(days) > 1:
        raise InvalidValueError(f"Do you mean {in_full(days[0])} or {in_full(days[1])}?")
    if not days:
        raise InvalidValueError("There is no such date.")
    return days[0]


def _date_parts(said: str) -> list[str]:
    """A day and a month in either order, and perhaps a year."""
    said = re.sub(r" (?:of|in)\b|^next ", "", said)
    said = re.sub(r"^(\S+ \S+ (?:19|20)) (\d\d)$", r"\1\2", said)  # twenty twenty-eight
    parts = re.findall(r"\d+(?:st|nd|rd|th)?|[a-z]+", said)
    is_dated = len(parts) == 3 or (len(parts) == 2 and re.search(r"(?<!\d)\d\d?(?!\d)", said))
    if not is_dated or any(part.isalpha() and place_in(MONTHS, part) is None for part in parts):
        raise InvalidValueError(NEEDS_A_DAY)
    return parts
