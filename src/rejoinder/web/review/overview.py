"""How the bot is doing, and what its customers wanted in vain."""

from collections import Counter, defaultdict
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Any

import msgspec
import sqlalchemy as sql

from rejoinder.store.tables import exchanges, gaps, transcripts
from rejoinder.store.transcripts import Gap, GapKind, Notes
from rejoinder.web.messages import Message
from rejoinder.web.transcripts import is_abandoned

MOST_GROUPS = 60
_EXAMPLES = 3
_QUARTER = 900
"""Seconds. In every time zone a day begins on a quarter of an hour."""


class Day(Message):
    day: date
    since: int
    until: int
    """As Unix times."""
    conversations: int = 0
    booked: int = 0
    handed_off: int = 0
    abandoned: int = 0


class Overview(Message):
    days: list[Day]
    """A conversation counts on the day that it began."""
    exits: list[tuple[str, int]]
    """The stages at which customers gave up, the commonest first."""


class Example(Message):
    id: str
    number: int
    text: str


class Group(Message):
    kind: GapKind
    key: str
    label: str
    words: str
    """Those that the bot may have to be taught."""
    conversations: int
    examples: list[Example]


def overview(engine: sql.Engine, bot: str, days: int, zone: tzinfo | None) -> Overview:
    each, dates = transcripts.c, _last_days(days, zone)
    recent = each.bot == bot, each.started >= _start_of(dates[0], zone)
    quarter = (each.started // sql.literal_column(str(_QUARTER), sql.Integer)).label("quarter")
    counts = sql.select(
        quarter,
        sql.func.count().label("conversations"),
        sql.func.sum(each.booked).label("booked"),
        sql.func.count(sql.case((each.handed_off > 0, 1))).label("handed_off"),
        sql.func.count(sql.case((is_abandoned(), 1))).label("abandoned"),
    )
    exits = sql.select(each.stage, sql.func.count()).where(*recent, is_abandoned()).group_by(each.stage)
    by_day = defaultdict[date, Counter[str]](Counter)
    with engine.connect() as connection:
        for row in connection.execute(counts.where(*recent).group_by(quarter)).mappings():
            figures = dict(row)
            by_day[datetime.fromtimestamp(figures.pop("quarter") * _QUARTER, zone).date()].update(figures)
        stages = Counter({stage.decode(): count for stage, count in connection.execute(exits)})
    return Overview(days=[_day(day, zone, by_day[day]) for day in dates], exits=stages.most_common())


def gap_groups(engine: sql.Engine, bot: str, days: int, zone: tzinfo | None) -> list[Group]:
    """Those of the most conversations first."""
    count = sql.func.count(gaps.c.session.distinct())
    query = (
        sql.select(gaps.c.kind, gaps.c.key, count)
        .where(gaps.c.bot == bot, gaps.c.time >= _start_of(_last_days(days, zone)[0], zone))
        .group_by(gaps.c.kind, gaps.c.key)
        .order_by(count.desc(), sql.func.max(gaps.c.time).desc())
    )
    with engine.connect() as connection:
        counted = connection.execute(query.limit(MOST_GROUPS)).all()
        return [group for row in counted if (group := _group(connection, bot, *row))]


def dismiss_group(engine: sql.Engine, bot: str, kind: str, key: str) -> None:
    """It comes back if a customer meets it again. The transcripts are left as they are."""
    with engine.begin() as connection:
        connection.execute(gaps.delete().filter_by(bot=bot, kind=kind, key=key))


def _group(connection: sql.Connection, bot: str, kind: GapKind, key: str, count: int) -> Group | None:
    """None if its transcripts have just been deleted."""
    its_turn = (exchanges.c.session == gaps.c.session) & (exchanges.c.number == gaps.c.number)
    latest = sql.select(gaps.c.session, gaps.c.number, gaps.c.gap, exchanges.c.words).where(
        gaps.c.bot == bot, gaps.c.kind == kind, gaps.c.key == key
    )
    rows = connection.execute(latest.join(exchanges, its_turn).order_by(gaps.c.time.desc()).limit(20)).all()
    if not rows:
        return None
    examples: dict[str, Example] = {}
    for row in rows:
        if text := msgspec.json.decode(row.words, type=Notes).text:
            examples.setdefault(text.casefold(), Example(id=row.session, number=row.number, text=text))
    ((gap, _),) = Counter(msgspec.json.decode(row.gap, type=Gap) for row in rows).most_common(1)
    shown = list(examples.values())[:_EXAMPLES]
    return Group(kind=kind, key=key, label=gap.label, words=gap.words, conversations=count, examples=shown)


def _last_days(count: int, zone: tzinfo | None) -> list[date]:
    today = datetime.now(zone).date()
    return [today - timedelta(back) for back in reversed(range(count))]


def _start_of(day: date, zone: tzinfo | None) -> int:
    return int(datetime.combine(day, time(), zone).timestamp())


def _day(day: date, zone: tzinfo | None, figures: dict[str, Any]) -> Day:
    return Day(day=day, since=_start_of(day, zone), until=_start_of(day + timedelta(1), zone), **figures)
