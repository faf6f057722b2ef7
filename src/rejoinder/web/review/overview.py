"""How the bot is doing, and what its customers wanted in vain."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sql

from rejoinder.store.tables import bookings, exchanges, gaps, transcripts
from rejoinder.store.transcripts import Gap, GapKind, Notes
from rejoinder.talk.lessons.expressions import closeness
from rejoinder.web.messages import Message
from rejoinder.web.outcomes import NOT_UNDERSTOOD
from rejoinder.web.transcripts import asked_for_a_person, is_abandoned, is_left, is_open

MOST_GROUPS, _MOST_KEYS = 60, 200
_WORDED = "question", "words", "name"
"""The same words may come as any of these."""
_ALIKE_WITHIN, _ALIKE_WITH_A_WORD, _ALIKE = 0.6, 0.7, 0.85
"""Cosines: where one key has all the words of the other, some, or none."""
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
    person: int = 0
    """Conversations in which one was asked for."""
    handed_off: int = 0
    abandoned: int = 0


class Overview(Message):
    days: list[Day]
    """A conversation counts on the day that it began."""
    exits: list[tuple[str, int]]
    """The stages at which customers gave up, the commonest first."""
    left: int
    """The others that ended with no booking and no hand-off."""
    open: int
    """Those that have not yet ended."""
    cancelled: int
    """Bookings that were cancelled in these days, whenever they were made."""


class Example(Message):
    id: str
    number: int
    text: str


class Group(Message):
    kind: GapKind
    key: str
    alike: list[str]
    """The keys of other words that mean much the same, and are counted with it."""
    label: str
    words: str
    """Those that the bot may have to be taught."""
    conversations: int
    examples: list[Example]


class _Count(NamedTuple):
    kind: GapKind
    key: str
    conversations: int


def overview(engine: sql.Engine, bot: str, days: int, zone: tzinfo | None) -> Overview:
    each, dates = transcripts.c, _last_days(days, zone)
    recent = each.bot == bot, each.started >= _start_of(dates[0], zone)
    quarter = (each.started // sql.literal_column(str(_QUARTER), sql.Integer)).label("quarter")
    counts = sql.select(
        quarter,
        sql.func.count().label("conversations"),
        sql.func.sum(each.booked).label("booked"),
        sql.func.count(sql.case((asked_for_a_person(), 1))).label("person"),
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
        left, living = (
            connection.scalars(sql.select(sql.func.count()).where(*recent, condition)).one()
            for condition in (is_left(), is_open())
        )
        cancellations = sql.select(sql.func.count()).where(bookings.c.changed >= _start_of(dates[0], zone))
        cancelled = connection.scalars(
            cancellations.where(bookings.c.bot == bot, bookings.c.status == "cancelled")
        ).one()
    stages[NOT_UNDERSTOOD[0]] = sum(stages.pop(stage, 0) for stage in NOT_UNDERSTOOD)
    shown = [_day(day, zone, by_day[day]) for day in dates]
    return Overview(days=shown, exits=(+stages).most_common(), left=left, open=living, cancelled=cancelled)


def gap_groups(engine: sql.Engine, bot: str, days: int, zone: tzinfo | None) -> list[Group]:
    """Those of the most conversations first."""
    recent = gaps.c.bot == bot, gaps.c.time >= _start_of(_last_days(days, zone)[0], zone)
    count = sql.func.count(gaps.c.session.distinct())
    query = sql.select(gaps.c.kind, gaps.c.key, count).where(*recent).group_by(gaps.c.kind, gaps.c.key)
    with engine.connect() as connection:
        rows = connection.execute(
            query.order_by(count.desc(), sql.func.max(gaps.c.time).desc()).limit(_MOST_KEYS)
        )
        groups = []
        for (kind, key, number), *others in _clusters([_Count(*row) for row in rows])[:MOST_GROUPS]:
            keys = list(dict.fromkeys([key, *(other.key for other in others)]))
            if others:
                number = connection.scalars(sql.select(count).where(*recent, _among(kind, keys))).one()
            groups.append(_group(connection, bot, kind, keys, number))
    return sorted(filter(None, groups), key=lambda group: -group.conversations)


def dismiss_group(engine: sql.Engine, bot: str, kind: str, keys: Sequence[str]) -> None:
    """It comes back if a customer meets it again. The transcripts are left as they are."""
    with engine.begin() as connection:
        connection.execute(gaps.delete().where(gaps.c.bot == bot, _among(kind, keys)))


def _among(kind: str, keys: Sequence[str]) -> sql.ColumnElement[bool]:
    return gaps.c.kind.in_(_WORDED if kind in _WORDED else [kind]) & gaps.c.key.in_(keys)


def _clusters(rows: Sequence[_Count]) -> list[list[_Count]]:
    """Each row joins the first cluster whose leader it is like."""
    clusters: list[list[_Count]] = []
    for row in rows:
        if found := next((cluster for cluster in clusters if _is_alike(cluster[0], row)), None):
            found.append(row)
        else:
            clusters.append([row])
    return clusters


def _is_alike(one: _Count, other: _Count) -> bool:
    if one.kind not in _WORDED or other.kind not in _WORDED:
        return False
    if "name" in (one.kind, other.kind) or "\\" in one.key + other.key:  # or in another script
        return one.key == other.key
    words, others = set(one.key.split()), set(other.key.split())
    least = _ALIKE_WITH_A_WORD if words & others else _ALIKE
    return closeness(one.key, other.key) >= (_ALIKE_WITHIN if words <= others or others <= words else least)


def _group(connection: sql.Connection, bot: str, kind: GapKind, keys: list[str], count: int) -> Group | None:
    """None if its transcripts have just been deleted. The first key gives its label."""
    its_turn = (exchanges.c.session == gaps.c.session) & (exchanges.c.number == gaps.c.number)
    latest = sql.select(gaps.c.session, gaps.c.number, gaps.c.gap, exchanges.c.words).join(
        exchanges, its_turn
    )
    latest = latest.where(gaps.c.bot == bot).order_by(gaps.c.time.desc()).limit(20)
    own = connection.execute(latest.where(gaps.c.kind == kind, gaps.c.key == keys[0])).all()
    if not own:
        return None
    others = connection.execute(latest.where(_among(kind, keys[1:]))).all() if keys[1:] else []
    rows = [own[0], *others[:1], *own, *others]
    examples: dict[str, Example] = {}
    for row in rows:
        if text := msgspec.json.decode(row.words, type=Notes).text:
            examples.setdefault(text.casefold(), Example(id=row.session, number=row.number, text=text))
    ((gap, _),) = Counter(msgspec.json.decode(row.gap, type=Gap) for row in own).most_common(1)
    shown = list(examples.values())[:_EXAMPLES]
    return Group(
        kind=kind,
        key=keys[0],
        alike=keys[1:],
        label=gap.label,
        words=gap.words,
        conversations=count,
        examples=shown,
    )


def _last_days(count: int, zone: tzinfo | None) -> list[date]:
    today = datetime.now(zone).date()
    return [today - timedelta(back) for back in reversed(range(count))]


def _start_of(day: date, zone: tzinfo | None) -> int:
    return int(datetime.combine(day, time(), zone).timestamp())


def _day(day: date, zone: tzinfo | None, figures: dict[str, Any]) -> Day:
    return Day(day=day, since=_start_of(day, zone), until=_start_of(day + timedelta(1), zone), **figures)
