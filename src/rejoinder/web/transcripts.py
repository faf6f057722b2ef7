"""What `--log` keeps: every exchange, the owner's corrections, and both as logs to train on."""

from collections.abc import Collection, Iterator
from itertools import groupby
from time import time
from typing import Annotated, Any, Literal

import msgspec
import sqlalchemy as sql
from pydantic import Field

from rejoinder.agent import replies as said
from rejoinder.agent.agent import Agent
from rejoinder.agent.conversation import Reply
from rejoinder.dialogue.formats.wire import write_acts
from rejoinder.store.ledger import caller_digest
from rejoinder.store.tables import exchanges, sessions, transcripts
from rejoinder.store.transcripts import Notes, delete_transcripts, searchable
from rejoinder.tasks.corpus import Act
from rejoinder.web.messages import Message
from rejoinder.web.outcomes import (
    MILD_SETBACKS,
    NOT_UNDERSTOOD,
    acts_as_counted,
    gaps_of,
    is_parting,
    reached_nobody,
    stage_of,
    was_not_understood,
)
from rejoinder.web.store import Session
from rejoinder.web.turns import SystemTurn, Text, UserTurn

PAGE_SIZE = 50
_MOST_WORDS = 12
"""Of a search."""

Short = Annotated[str, Field(min_length=1, max_length=200)]
Only = Literal[
    "", "failed", "abandoned", "left", "open", "handed_off", "handoff_failed", "person", "booked", "corrected"
]  # fmt: skip


class Phrase(Message):
    """In any message, `words` are read as `means`."""

    words: Short
    means: Short


class Correction(Message):
    heard: list[Act] | None = None
    """What the user meant."""
    said: list[Act] | None = None
    """What the agent should have said."""
    faq: str | None = None
    """The question of the FAQ that the user meant, in place of acts."""
    phrase: Phrase | None = None
    plainer: Text = ""
    """The wording that gave `heard`, which shows what part of the message was misread."""
    exact: bool = False
    """It holds for this sentence only, and is no precedent for other wordings."""


class Words(Message):
    text: str | None = None
    pressed: bool = False
    """The text is a button's label."""
    heard: list[Act]
    reply: str | None = None
    said: list[Act]
    faq: bool = False


class Exchange(Words):
    number: int
    failed: bool
    handed_off: bool
    handoff_failed: bool
    lacked: list[str]
    """Words that were not used, and wishes that nothing met."""
    reward: float | None
    correction: Correction | None

    @property
    def typed(self) -> str:
        return "" if self.pressed else self.text or ""

    @property
    def is_lost(self) -> bool:
        """It failed, and no part of it was of use."""
        return self.failed and all(act[0] in ("Unmatched", "OffTopic") for act in self.heard)


class Summary(Message):
    id: str
    time: float
    turns: int
    failed: int
    """Turns that were not understood in full, and are not yet corrected."""
    corrected: int
    booked: int
    cancelled: int = 0
    """Those of its bookings that have been cancelled since."""
    handed_off: bool
    handoff_failed: bool
    """A person was asked for in vain."""
    abandoned: bool
    """It ended on a failed turn, a setback or a question of the agent's."""
    reward: float | None
    """The mean learned reward of its turns."""
    opening: str


class Search(Message):
    words: Annotated[str, Field(max_length=200)] = ""
    """Each is in a message of the customer's, in their `caller` or in a booking."""
    only: Only = ""
    stage: Annotated[str, Field(max_length=200)] = ""
    """Where they gave up."""
    since: Annotated[int, Field(ge=0, lt=2**40)] = 0
    until: Annotated[int, Field(ge=0, le=2**40)] = 2**40
    """Between these Unix times it began."""
    order: Literal["newest", "worst"] = "newest"
    offset: Annotated[int, Field(ge=0, lt=2**31)] = 0


def keep_exchange(
    session: Session,
    number: int,
    agent: Agent,
    caller: dict[str, Any],
    turn: UserTurn,
    result: SystemTurn,
    reply: Reply | None,
) -> None:
    """It is written with the session's next save."""
    words = Words(
        text=turn.quick_reply.label if turn.quick_reply else turn.text,
        pressed=bool(turn.quick_reply),
        heard=result.heard or ([] if reply is None else write_acts(agent.task, reply.heard)),
        reply=result.text,
        said=result.acts,
        faq=result.faq,
    )
    acts = acts_as_counted(agent.task, reply)
    notes = Notes(
        stage=stage_of(result, acts),
        parting=is_parting(reply),
        gaps=gaps_of(turn.text, result, acts),
        booked=sum(not booking.replaces for booking in said.bookings_made(acts)),
        mentions=list(_mentions(words, result, caller if number == 1 else {})),
        handoff_failed=reached_nobody(result, acts),
        caller=caller_digest(caller),
    )
    data = msgspec.json.encode(msgspec.to_builtins(notes) | words.model_dump(exclude_defaults=True))
    row = {"session": session.id, "number": number, "bot": session.bot, "time": time(), "words": data}
    failed = was_not_understood(result, acts)
    row |= {"failed": failed, "handed_off": result.handed_off, "waiting": bool(notes.stage)}
    session.rows.append((exchanges, row | {"reward": None if reply is None else agent.reward(reply)}))


def is_abandoned() -> sql.ColumnElement[bool]:
    """Of a row of `transcripts`."""
    return _has_ended() & _was_left_wanting()


def is_left() -> sql.ColumnElement[bool]:
    """It ended after an offer or an answer, with nothing booked and no sign of trouble."""
    return _has_ended() & ~_was_left_wanting() & (transcripts.c.booked == 0)


def is_open() -> sql.ColumnElement[bool]:
    return transcripts.c.session.in_(sql.select(sessions.c.id).where(sessions.c.expires > time()))


def asked_for_a_person() -> sql.ColumnElement[bool]:
    return transcripts.c.handed_off + transcripts.c.handoff_failed > 0


def _has_ended() -> sql.ColumnElement[bool]:
    return (transcripts.c.handed_off == 0) & ~is_open()


def _was_left_wanting() -> sql.ColumnElement[bool]:
    each = transcripts.c
    return each.waiting & (
        (each.booked == 0) | each.stage.not_in([stage.encode() for stage in MILD_SETBACKS])
    )


class Transcripts:
    """For the owner's work. It has connections of its own, so no user's turn waits behind a long query."""

    def __init__(self, engine: sql.Engine, bot: str) -> None:
        self.engine, self.bot = engine, bot

    def find(self, search: Search, most: int = PAGE_SIZE) -> list[Summary]:
        """The worst have the most troubles, and then the lowest learned reward."""
        each, abandoned = transcripts.c, is_abandoned()
        reward = each.reward / sql.func.nullif(each.rewarded, 0)
        order: list[Any] = [each.started.desc(), each.time.desc()]
        if search.order == "worst":
            troubles = (
                each.failed + each.handoff_failed + sql.case((abandoned | (each.handed_off > 0), 1), else_=0)
            )
            order = [troubles.desc(), reward.nulls_last(), each.session]
        query = sql.select(
            each.session.label("id"),
            *each["time", "turns", "failed", "corrected", "booked", "opening"],
            (each.handed_off > 0).label("handed_off"),
            (each.handoff_failed > 0).label("handoff_failed"),
            abandoned.label("abandoned"),
            reward.label("reward"),
        ).where(each.bot == self.bot, *_conditions(search))
        with self.engine.connect() as connection:
            rows = connection.execute(query.order_by(*order).limit(most).offset(search.offset))
            return [Summary(**row) for row in rows.mappings()]

    def read(self, id: str) -> list[Exchange]:
        return next((turns for _, turns in self.each([id])), [])

    def each(self, ids: Collection[str] | None = None) -> Iterator[tuple[str, list[Exchange]]]:
        """These conversations, or else all."""
        query = exchanges.select().filter_by(bot=self.bot).order_by(exchanges.c.session, exchanges.c.number)
        if ids is not None:
            query = query.where(exchanges.c.session.in_(ids))
        with self.engine.connect() as connection:
            rows = connection.execute(query.execution_options(yield_per=1000))
            for id, group in groupby(rows, lambda row: row.session):
                yield id, list(map(_exchange, group))

    def delete(self, id: str) -> None:
        with self.engine.begin() as connection:
            delete_transcripts(connection, self.bot, [id])

    def export(self, ids: Collection[str] | None = None) -> Iterator[bytes]:
        """A line for each conversation, in the format of a task's logs."""
        for id, found in self.each(ids):
            turns = [turn for exchange in found for turn in _logged(exchange)]
            # A whole id would give whoever reads the log the conversation itself.
            dialogue = {"id": id[:12], "turns": turns}
            if any("corrected" in turn for turn in turns):  # or it might be held out, and teach nothing
                dialogue["split"] = "train"
            yield msgspec.json.encode(dialogue) + b"\n"


def _mentions(words: Words, result: SystemTurn, caller: dict[str, Any]) -> Iterator[str]:
    yield from (str(value) for value in caller.values())
    if words.text is None:
        yield from (value for *_, value in words.heard)
    for booking in result.bookings:
        yield from (booking.name, booking.reference, *booking.details.values())


def _conditions(search: Search) -> Iterator[sql.ColumnElement[bool]]:
    each = transcripts.c
    yield each.started.between(search.since, search.until - 1)
    for word in searchable(search.words).split()[:_MOST_WORDS]:
        yield each.search.contains(word, autoescape=True)
    if search.stage:
        stages = NOT_UNDERSTOOD if search.stage in NOT_UNDERSTOOD else [search.stage]
        yield each.stage.in_([stage.encode() for stage in stages]) & is_abandoned()
    conditions = {"abandoned": is_abandoned, "left": is_left, "open": is_open, "person": asked_for_a_person}
    if condition := conditions.get(search.only):
        yield condition()
    elif search.only:
        yield each[search.only] > 0


def _exchange(row: sql.Row[Any]) -> Exchange:
    words, notes = msgspec.json.decode(row.words), msgspec.json.decode(row.words, type=Notes)
    return Exchange(
        **{name: words[name] for name in Words.model_fields if name in words},
        **{name: getattr(row, name) for name in ("number", "failed", "handed_off", "reward")},
        handoff_failed=notes.handoff_failed,
        lacked=[gap.label for gap in notes.gaps],
        correction=row.correction and Correction.model_validate_json(row.correction),
    )


def _logged(exchange: Exchange) -> Iterator[dict[str, Any]]:
    correction = exchange.correction or Correction()
    for speaker, text, acts, corrected in (
        ("user", exchange.typed, [] if exchange.is_lost else exchange.heard, correction.heard),
        ("system", exchange.reply if correction.said is None else None, exchange.said, correction.said),
    ):
        turn = {"speaker": speaker, "acts": acts if corrected is None else corrected}
        yield turn | ({"text": text} if text else {}) | ({} if corrected is None else {"corrected": True})
