"""The key `fits` of a domain, as far as the names of its slots tell it."""

import re
from collections.abc import Sequence

from rejoinder.tasks.values import spaced

PARTY = re.compile(r"(?:(?:number|num|no) of )?(?:people|persons|guests|pax|(?:party|group|team)(?: size)?)")
UNITS = re.compile(
    r"(?:(?:number|num|no) of )?(?:quantity|qty|units|items|copies|places|spaces|seats|tickets|rooms)"
)
STOCK = re.compile(r"(?:\w+ )?in stock|stock(?: level| count| qty)?|\w+ (?:left|remaining|available)")
HEADS = re.compile(
    rf"{PARTY.pattern}|(?:(?:number|num|no) of )?"
    r"(?:passengers|travell?ers|participants|attendees|players|riders)"
)
ROOM = re.compile(
    r"sleeps|accommodates|occupancy|berths|seats"
    r"|max\w*\.? (?:guests|people|persons|occupancy|passengers|players|riders|users|group(?: size)?)"
)


def guess_fits(details: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    """A booking slot that counts people or things, with the column that says how many a row has."""
    for counted, limit in ((HEADS, ROOM), (UNITS, STOCK)):
        slots = [slot for slot in details if counted.fullmatch(spaced(slot))]
        limits = [slot for slot in columns if limit.fullmatch(spaced(slot).strip())]
        if slots and limits:
            return {slots[0]: limits[0]}
    return {}
