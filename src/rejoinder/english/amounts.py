"""Numbers and times as a reply says them."""

import re

from rejoinder.tasks.task import Field
from rejoinder.tasks.values import DAY, clock_text, parse_time, spaced

_SIGNS = {
    **dict.fromkeys(("£", "gbp", "pounds"), "£"),
    **dict.fromkeys(("$", "usd", "dollars"), "$"),
    **dict.fromkeys(("€", "eur", "euros"), "€"),
    **dict.fromkeys(("₹", "inr", "rupees"), "₹"),
    **dict.fromkeys(("¥", "jpy", "yen"), "¥"),
}
_PERIODS = "mins", "minutes", "hrs", "hours", "days", "nights", "weeks", "months", "years"
_WEIGHT = re.compile(r"weigh|mass|load")
_UNGROUPED = re.compile(r"\b(?:year|yr|id|no|number|code|ref)\b")
_PLAIN = re.compile(r"(-?)(\d+|\d{1,3}(?:,\d{3})+)(?:\.(\d+))?")
_AROUND = re.compile(r"([^\d\s.,-]*)\s?\d[\d.,' ]*?(\s?[^\W\d][^\d]*|\s?[%€£$]|)")


def with_unit(each: Field, value: str, unit: str) -> str:
    """A bare number with the unit of its column's cells, or else with `unit`, which its name gives."""
    if not (found := _PLAIN.fullmatch(value)):
        return value
    before, after = _around_cells(each)
    if not (before or after):
        before, after = _around_by_name(each, unit)
    sign, whole, fraction = found.groups()
    if _needs_commas(each, whole):
        whole = f"{int(whole):,}"
    if fraction and before:
        fraction = fraction.ljust(2, "0")
    if value == "1" and after.strip() in _PERIODS:
        after = after.removesuffix("s")
    return f"{sign}{before}{whole}{'.' + fraction if fraction else ''}{after}"


def on_the_clock(value: str) -> str:
    """A timetable's 24:35 is 00:35 on the next day."""
    minutes = parse_time(value) or 0
    if minutes < DAY:
        return value
    return "midnight" if minutes == DAY else f"{clock_text(minutes - DAY)} the next day"


def _needs_commas(each: Field, whole: str) -> bool:
    """From five digits, or from four where the column's own cells have them."""
    has_them = each.column.convention != "," and any("," in text for text in each.column.texts[:50])
    is_long = len(whole) > (3 if has_them else 4)
    return is_long and whole.isdigit() and whole[0] != "0" and not _UNGROUPED.search(each.words)


def _around_cells(each: Field) -> tuple[str, str]:
    """What stands before and after the numbers of a column such as "£45" or "90 min"."""
    cell = next((text for text in each.column.texts if text[-1:].isdigit() or text[:1].isdigit()), "")
    found = _AROUND.fullmatch(cell) if each.column.unit else None
    return (found[1], found[2]) if found else ("", "")


def _around_by_name(each: Field, unit: str) -> tuple[str, str]:
    if (sign := _currency(each, unit)) and unit.lower() in (*_SIGNS, ""):
        return sign, ""
    return "", unit if unit in ("", "%") else f" {unit}"


def _currency(each: Field, unit: str) -> str:
    """The sign that the column's name, an alias or its description calls for. A pound may be a weight."""
    if _WEIGHT.search(each.words):
        return ""
    names = [unit, each.slot, *each.domain.schema.aliases.get(each.slot, []), each.description]
    words = re.findall(r"[£$€₹¥]|[a-z]+", spaced(" ".join(names)))
    return next((_SIGNS[word] for word in words if word in _SIGNS), "")
