"""What `--log` keeps: every exchange, the owner's corrections, and both as logs to train on."""

from collections.abc import Iterator
from itertools import groupby
from time import time
from typing import Any

import msgspec
import sqlalchemy as sql

from rejoinder.agent.agent import Agent
from rejoinder.agent.conversation import Reply
from rejoinder.agent.replies import urgency
from rejoinder.dialogue.formats.wire import write_acts
from rejoinder.store.tables import exchanges, sessions
from rejoinder.tasks.corpus import Act
from rejoinder.web.messages import Message
from rejoinder.web.store import Session
from rejoinder.web.turns import SystemTurn, UserTurn

PAGE_SIZE = 50
_MERE_OFFER = 2
"""The urgency of "Shall I book it?", which a content user may leave unanswered."""


class Correction(Message):
    heard: list[Act] | None = None
    """What the user meant."""
    said: list[Act] | None = None
    """What the agent should have said."""


class Words(Message):
    text: str | None = None
    pressed: bool = False
    """The text is a button's label."""
    heard: list[Act]
    reply: str | None = None
    said: list[Act]


class Exchange(Words):
    number: int
    failed: bool
    handed_off: bool
    reward: float | None
    correction: Correction | None


class Summary(Message):
    id: str
    time: float
    turns: int
    failed: int
    """Turns that were not understood, and are not yet corrected."""
    corrected: int
    handed_off: bool
    abandoned: bool
    """It ended on a failed turn, or on a question of the agent's."""
    reward: float | None
    """The mean learned reward of its turns."""
    opening: str | None


def keep_exchange(
    session: Session, number: int, agent: Agent, turn: UserTurn, result: SystemTurn, reply: Reply | None
) -> None:
    """It is written with the session's next save."""
    words = Words(
        text=turn.quick_reply.label if turn.quick_reply else turn.text,
        pressed=bool(turn.quick_reply),
        heard=result.heard or ([] if reply is None else write_acts(agent.task, reply.heard)),
        reply=result.text,
        said=result.acts,
    )
    asks = reply is not None and any(urgency(act) > _MERE_OFFER for act in reply.acts)
    row = {"session": session.id, "number": number, "bot": session.bot, "time": time()}
    row |= {"failed": result.failed, "handed_off": result.handed_off, "waiting": asks or result.failed}
    row |= {"reward": None if reply is None else agent.reward(reply), "words": words.encoded()}
    session.rows.append((exchanges, row))


class Transcripts:
    """For the owner's work. It has connections of its own, so no user's turn waits behind a long query."""

    def __init__(self, engine: sql.Engine, bot: str) -> None:
        self._engine, self._ours = engine, exchanges.c.bot == bot

    def worst_first(self, offset: int = 0) -> list[Summary]:
        """By the number of troubles, and then by the learned reward."""
        turn, count = exchanges.c, lambda condition: sql.func.count(sql.case((condition, 1)))
        living = sql.select(sessions.c.id).where(sessions.c.expires > time())
        last_waiting = sql.func.max(
            sql.case((turn.waiting & turn.correction.is_(None), turn.number), else_=0)
        )
        left = (last_waiting == sql.func.max(turn.number)) & turn.session.not_in(living)
        each = (
            sql.select(
                turn.session.label("id"),
                sql.func.max(turn.time).label("time"),
                sql.func.count().label("turns"),
                count(turn.failed & turn.correction.is_(None)).label("failed"),
                sql.func.count(turn.correction).label("corrected"),
                sql.func.max(sql.case((turn.handed_off, 1), else_=0)).label("handed_off"),
                sql.case((left, 1), else_=0).label("abandoned"),
                sql.func.avg(turn.reward).label("reward"),
            )
            .where(self._ours)
            .group_by(turn.session)
            .subquery()
        )
        troubles = each.c.failed + each.c.handed_off + each.c.abandoned
        query = (
            sql.select(each, turn.words)
            .outerjoin(exchanges, (turn.session == each.c.id) & (turn.number == 1))
            .order_by(troubles.desc(), each.c.reward.nulls_last(), each.c.id)
        )
        with self._engine.connect() as connection:
            rows = [row._asdict() for row in connection.execute(query.limit(PAGE_SIZE).offset(offset))]
        return [
            Summary(opening=msgspec.json.decode(row.pop("words") or b"{}").get("text"), **row) for row in rows
        ]

    def read(self, id: str) -> list[Exchange]:
        query = exchanges.select().where(self._ours, exchanges.c.session == id).order_by(exchanges.c.number)
        with self._engine.connect() as connection:
            return list(map(_exchange, connection.execute(query)))

    def correct(self, id: str, number: int, correction: Correction | None) -> None:
        change = exchanges.update().where(self._ours, exchanges.c.session == id, exchanges.c.number == number)
        with self._engine.begin() as connection:
            connection.execute(change.values(correction=correction and correction.encoded()))

    def delete(self, id: str) -> None:
        with self._engine.begin() as connection:
            connection.execute(exchanges.delete().where(self._ours, exchanges.c.session == id))

    def export(self) -> Iterator[bytes]:
        """A line for each conversation, in the format of a task's logs."""
        query = exchanges.select().where(self._ours).order_by(exchanges.c.session, exchanges.c.number)
        with self._engine.connect() as connection:
            rows = connection.execute(query.execution_options(yield_per=1000))
            for id, group in groupby(rows, lambda row: row.session):
                turns = [turn for row in group for turn in _logged(_exchange(row))]
                # A whole id would give whoever reads the log the conversation itself.
                dialogue = {"id": id[:12], "turns": turns}
                if any("corrected" in turn for turn in turns):  # or it might be held out, and teach nothing
                    dialogue["split"] = "train"
                yield msgspec.json.encode(dialogue) + b"\n"


def _exchange(row: sql.Row[Any]) -> Exchange:
    return Exchange(
        **msgspec.json.decode(row.words),
        **{name: getattr(row, name) for name in ("number", "failed", "handed_off", "reward")},
        correction=row.correction and Correction.model_validate_json(row.correction),
    )


def _logged(exchange: Exchange) -> Iterator[dict[str, Any]]:
    correction = exchange.correction or Correction()
    typed = None if exchange.pressed else exchange.text
    for speaker, text, acts, corrected in (
        ("user", typed, [] if exchange.failed else exchange.heard, correction.heard),
        ("system", exchange.reply if correction.said is None else None, exchange.said, correction.said),
    ):
        turn = {"speaker": speaker, "acts": acts if corrected is None else corrected}
        yield turn | ({"text": text} if text else {}) | ({} if corrected is None else {"corrected": True})
