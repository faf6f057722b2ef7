"""Which of some columns that the network cannot tell apart a mention means."""

from collections.abc import Set

from rejoinder.english import cues
from rejoinder.english.rates import is_the_period, periods_said
from rejoinder.english.slots import party_limits, rates_beside
from rejoinder.talk.understanding.labels import VALUE_ROLES, Key, Label
from rejoinder.tasks.task import Field

_USUAL_PERIODS = "day", "night"


def as_meant(label: Label, each: Field, said: str, text: str, asked: Set[Key]) -> Label:
    """`each` is the label's column, and `said` the mention's words in the message `text`."""
    if rates := rates_beside(each):
        return _of_the_rate(label, rates, said, text, asked)
    limits = party_limits(each.domain) if label.role in ("=", ">", "<") else None
    if limits and each in limits and not cues.names_a_limit(text):
        return Label((label.key[0], limits[1].slot), "=")  # `Mentions` adds the lower limit
    return label


def _of_the_rate(label: Label, rates: dict[str, Field], said: str, text: str, asked: Set[Key]) -> Label:
    """That of the period which the message names. If it names none, the one asked for, or the usual one."""
    keys = {period: (label.key[0], each.slot) for period, each in rates.items()}
    named = periods_said(said).intersection(keys) or periods_said(text).intersection(keys)
    if len(named) > 1:
        return label
    open_periods = [period for period, key in keys.items() if key in asked]
    period = next(period for period in (*named, *open_periods, *_USUAL_PERIODS, *keys) if period in keys)
    return Label(
        keys[period], "ask" if label.role in VALUE_ROLES and is_the_period(said, period) else label.role
    )
