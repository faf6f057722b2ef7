"""Words that belong to a time or a day beside them, or that stand for many."""

import re

from rejoinder.english.clock import PARTS_OF_THE_DAY
from rejoinder.english.quantities import in_digits
from rejoinder.english.tokens import MONTH
from rejoinder.tasks.values import WEEKDAYS, words_of

PART_PAST = re.compile(
    r"(?i)\b(?:half(?: past)?|(?:a )?quarter (?:past|to)) "
    r"(?:1[0-2]|[1-9]|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)\b(?![:.]\d)"
)
MOMENT = re.compile(r"(?i)\d\d?(?:st|nd|rd|th|(?:[:.]\d\d)?[ap]m)")
DAY_AND_DATE = re.compile(
    rf"(?i)\b(?:(?:this|next) )?(?:{'|'.join(WEEKDAYS)}),? the \d\d?(?:st|nd|rd|th)\b"
    rf"|(?<!\d )(?<!\d[a-z]{{2}} )(?<!of )\b(?:{MONTH}) \d\d?(?:st|nd|rd|th)?\b(?![:.]\d| ?[ap]m)"
)
_DECADE = re.compile(r"(?:the )?'?(19|20)?(\d)0'?s")
_HALVES = {"am": "morning", "pm": "evening", "tonight": "evening"}
_DATE_START = re.compile(r"(?i)\b(?:weeks?|fortnight|days?|next|last|good|easter)\b")
_DATE_END = re.compile(
    r"(?i) (?:week|fortnight|after next|(?:of |in )?(?:next|this) \w+|in \w+ weeks?(?: time)?)\b"
)
_LENGTH = re.compile(r"(?i)[ -](?:hours?|hrs?|minutes?|mins?|nights?|days?|weeks?)\b")
_ZONE = re.compile(r"(?i) (?:[a-z]+ time|utc|gmt|[ecmp][sd]t|bst|ces?t|[ijk]st|a[ecw][sd]t)\b")


def is_earlier(text: str) -> bool | None:
    """Whether a message moves a time or a day back. None unless its words say just one of the two."""
    said = {
        word in ("earlier", "sooner") for word in words_of(text) if word in ("earlier", "sooner", "later")
    }
    return said.pop() if len(said) == 1 else None


def decade(text: str) -> tuple[str, str] | None:
    if not (found := _DECADE.fullmatch(text)):
        return None
    start = (found[1] or ("20" if found[2] in "012" else "19")) + found[2]
    return start + "0", start + "9"


def part_of_day(text: str) -> str | None:
    word = re.sub(r"^(in|at|this) |the |\.", "", text.lower())
    word = word if word in PARTS_OF_THE_DAY else word.removesuffix("s")
    return word if word in PARTS_OF_THE_DAY else _HALVES.get(word)


def hour_before(before: str) -> str:
    """The "one in the " that comes before "afternoon", or the "one " before "in the afternoon"."""
    found = re.search(r"(?i)\b(?:at|for|by|around|about) (\w+ (?:in (?:the )?)?)$", before)
    return found[1] if found and re.match(r"(?:1[0-2]|[1-9])\b", in_digits(found[1])) else ""


def part_of_week(text: str) -> tuple[str, ...]:
    """The days of "the weekend" or of "weekdays"."""
    word = "".join(words_of(re.sub(r"(?i)\b(?:an?|the|on|at|this|during)\b", "", text))).removesuffix("s")
    is_weekday = word in ("weekday", "midweek", "weeknight")
    return tuple(WEEKDAYS[5:] if word == "weekend" else WEEKDAYS[:5] if is_weekday else ())


def is_a_stretch(kind: str, text: str) -> bool:
    """Whether the words cover many values of this kind: "the morning", "weekends", "the 90s"."""
    readers = {"time": part_of_day, "weekday": part_of_week, "number": decade, "date": decade}
    return kind in readers and bool(readers[kind](text))


def in_part_of_day(hour: str, part: str) -> str:
    return f"{hour} in the {part}"


def date_starts(before: str) -> list[str]:
    """Words that may begin the date after them, the longest first: "a week on ". The last is empty."""
    starts = (re.search(rf"(?:\w+ ){{{count}}}$", before[-60:]) for count in (4, 3, 2, 1))
    return [*(found[0] for found in starts if found and _DATE_START.search(found[0])), ""]


def date_ends(after: str) -> list[str]:
    """Words that may end the date before them: " in two weeks". The last is empty."""
    found = _DATE_END.match(after)
    return [found[0], ""] if found else [""]


def unit_of_time(after: str) -> str:
    """The " days" that these words begin with, if any."""
    found = _LENGTH.match(after)
    return found[0] if found else ""


def time_tail(said: str, after: str) -> str:
    """The words after a time or a day that belong to it: its zone, or the unit of a length."""
    is_amount = re.fullmatch(r"an?|[\d.]+", in_digits(said))
    found = (is_amount and _LENGTH.match(after)) or _ZONE.match(after)
    return found[0] if found else ""


def is_near_day(text: str) -> bool:
    """These words, unlike Sunday or May, are nobody's name."""
    return text.lower() in ("today", "tonight", "tomorrow", "yesterday")


def is_vague_time(text: str) -> bool:
    return bool(re.fullmatch(r"(?i)(?:right )?(?:now|away)|asap|as soon as possible|soon", text))
