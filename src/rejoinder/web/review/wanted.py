"""The list of what is wanted follows the lessons. A message is on it for as long as the bot fails it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import msgspec
import sqlalchemy as sql

from rejoinder.store.tables import exchanges, gaps
from rejoinder.store.transcripts import Gap, Notes, gap_rows
from rejoinder.talk.chat import TextAgent
from rejoinder.talk.lessons import Lesson
from rejoinder.talk.lessons.expressions import words_in
from rejoinder.web.outcomes import acts_as_counted, gaps_of
from rejoinder.web.review.rehearsal import replayed
from rejoinder.web.transcripts import Exchange, Search, Transcripts
from rejoinder.web.turns import UserTurn, answer_turn

_MOST_KEYS, _MOST_TURNS, _MOST_READ = 20, 200, 10
"""Keys that are looked at again, the latest turns of each, and the wordings among those that are read."""


def drop_mended(
    speaker: TextAgent, transcripts: Transcripts, taught: Sequence[Lesson], keys: Collection[str] = ()
) -> None:
    """Messages are read again if their gaps have one of these keys, or share a word with a lesson."""
    stems = {stem for lesson in taught for stem in _telling_stems(lesson.words)}
    ours = gaps.c.bot == transcripts.bot, gaps.c.kind != "time"
    query = sql.select(gaps.c.kind, gaps.c.key).where(*ours).group_by(gaps.c.kind, gaps.c.key)
    with transcripts.engine.connect() as connection:
        listed = connection.execute(query.order_by(sql.func.count().desc())).all()
    stems -= {stem for domain in speaker.agent.task.domains for stem in _telling_stems(domain.name)}
    touched = [(kind, key) for kind, key in listed if key in keys or stems & _telling_stems(key)]
    for kind, key in touched[:_MOST_KEYS]:
        _drop_mended_of(
            speaker, transcripts, gaps.c.bot == transcripts.bot, gaps.c.kind == kind, gaps.c.key == key
        )


def list_again(speaker: TextAgent, transcripts: Transcripts, withdrawn: Sequence[Lesson]) -> None:
    """What the lessons had mended, in the latest conversations with their words."""
    stems = {stem for lesson in withdrawn for stem in _telling_stems(lesson.words)}
    words = {word.plain for lesson in withdrawn for word in words_in(lesson.words) if word.is_telling}
    ids = {each.id for word in words for each in transcripts.find(Search(words=word[:200]))}
    is_listed = sql.exists().where(gaps.c.session == exchanges.c.session, gaps.c.number == exchanges.c.number)
    query = exchanges.select().where(
        exchanges.c.session.in_(ids), exchanges.c.correction.is_(None), ~is_listed
    )
    with transcripts.engine.connect() as connection:
        turns = connection.execute(query).mappings().all()
    rows = [
        row for turn in turns for row in gap_rows({**turn}, msgspec.json.decode(turn["words"], type=Notes))
    ]
    if rows := [row for row in rows if stems & _telling_stems(row["key"])]:
        with transcripts.engine.begin() as connection:
            connection.execute(gaps.insert(), rows)
        drop_mended(speaker, transcripts, withdrawn)


def _drop_mended_of(speaker: TextAgent, transcripts: Transcripts, *is_its: sql.ColumnElement[bool]) -> None:
    """If all the wordings that are read are mended, the others of this key are taken to be so too."""
    latest = gaps.select().where(*is_its).order_by(gaps.c.time.desc()).limit(_MOST_TURNS)
    with transcripts.engine.connect() as connection:
        rows = connection.execute(latest).all()
    conversations = dict(transcripts.each({row.session for row in rows}))
    copies: dict[str, list[tuple[sql.Row[Any], list[Exchange]]]] = defaultdict(list)
    for row in rows:
        if turns := [each for each in conversations.get(row.session, []) if each.number <= row.number]:
            copies[repr([[each.heard for each in turns[:-1]], turns[-1].typed.casefold()])].append(
                (row, turns)
            )
    read = list(copies.values())[:_MOST_READ]
    mended = [same for same in read if _is_mended(speaker, *same[0])]
    places = [(row.session, row.number) for same in mended for row, _ in same]
    deletion = gaps.delete().where(*is_its)
    if len(mended) < len(read):
        deletion = deletion.where(sql.tuple_(gaps.c.session, gaps.c.number).in_(places))
    if mended:
        with transcripts.engine.begin() as connection:
            connection.execute(deletion)


def _is_mended(speaker: TextAgent, row: sql.Row[Any], turns: Sequence[Exchange]) -> bool:
    *earlier, exchange = turns
    if not exchange.typed:
        return False
    old = msgspec.json.decode(row.gap, type=Gap)
    result, reply = answer_turn(speaker, replayed(speaker, earlier), UserTurn(text=exchange.typed))
    left = gaps_of(exchange.typed, result, acts_as_counted(speaker.agent.task, reply))
    return not any(new == old or _telling_stems(new.label) & _telling_stems(old.words) for new in left)


def _telling_stems(text: str) -> set[str]:
    return {word.stem for word in words_in(text) if word.is_telling}
