"""Transcripts in the store. Each has a row of figures, so that no list or chart has to read its turns."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Literal

import msgspec
import sqlalchemy as sql

from rejoinder.store.tables import exchanges, gaps, insert_into, lessons, retrainings, transcripts
from rejoinder.tasks.values import words_of

GapKind = Literal["question", "words", "wish", "name", "time", "guess"]
_OPENING = 120
"""Characters that a list shows of a conversation."""
_PHONE = re.compile(r"\b\d(?: ?\d){6,}\b")
_SUMMED = "turns", "failed", "handed_off", "handoff_failed", "booked", "reward", "rewarded"


class Gap(msgspec.Struct, frozen=True):
    """Something that a customer wanted and did not get."""

    kind: GapKind
    key: str
    """The same for all of a group."""
    label: str
    words: str
    """Those that the bot may have to be taught."""


class Notes(msgspec.Struct):
    """What is indexed of an exchange's `words`."""

    text: str | None = None
    said: list[list[str]] = []
    stage: str = ""
    parting: bool = False
    """The customer only took their leave, so with no stage of its own the turn keeps that before it."""
    gaps: list[Gap] = []
    booked: int | None = None
    """New bookings. Earlier releases did not count them."""
    mentions: list[str] = []
    """Names, references and details, by which the conversation can be found too."""
    handoff_failed: bool = False
    caller: str | None = None


def searchable(text: str) -> str:
    """In ASCII, which any database can hold. A phone number loses its spaces."""
    words = _PHONE.sub(lambda found: found[0].replace(" ", ""), " ".join(words_of(text)))
    return words.encode("ascii", "backslashreplace").decode()


def add_exchanges(connection: sql.Connection, rows: Sequence[Mapping[str, Any]]) -> None:
    connection.execute(exchanges.insert(), rows)
    index_exchanges(connection, rows)


def index_exchanges(connection: sql.Connection, rows: Sequence[Mapping[str, Any]]) -> None:
    """A conversation's exchanges must come in their order."""
    noted = [(row, msgspec.json.decode(row["words"], type=Notes)) for row in rows]
    first = insert_into(connection, transcripts)
    old, new = transcripts.c, first.excluded
    changes = {name: old[name] + new[name] for name in (*_SUMMED, "corrected", "search")}
    changes |= {
        name: sql.case((new.stage == b"", old[name]), else_=new[name]) for name in ("waiting", "stage")
    }
    changes["time"] = new.time
    upsert = first.on_conflict_do_update(index_elements=["session"], set_=changes)
    connection.execute(upsert, [_figures(row, notes) for row, notes in noted])
    if found := [gap for row, notes in noted for gap in gap_rows(row, notes)]:
        connection.execute(gaps.insert(), found)


def recount_corrections(connection: sql.Connection, session: str) -> None:
    turns = sql.select(sql.func.count()).where(exchanges.c.session == session)
    failed = turns.where(exchanges.c.failed, exchanges.c.correction.is_(None))
    corrected = turns.where(exchanges.c.correction.is_not(None))
    counts = {"failed": failed.scalar_subquery(), "corrected": corrected.scalar_subquery()}
    connection.execute(transcripts.update().where(transcripts.c.session == session).values(counts))


def delete_transcripts(connection: sql.Connection, bot: str, ids: Collection[str]) -> None:
    """With their corrections, what those taught, and the reports that may quote them."""
    for table in (exchanges, gaps, lessons, transcripts):
        connection.execute(table.delete().where(table.c.bot == bot, table.c.session.in_(ids)))
    connection.execute(retrainings.update().filter_by(bot=bot).values(report=None))


def _figures(row: Mapping[str, Any], notes: Notes) -> dict[str, Any]:
    is_corrected = row.get("correction") is not None
    booked = any(act[0] == "Book" for act in notes.said) if notes.booked is None else notes.booked
    return {
        "session": row["session"],
        "bot": row["bot"],
        "started": int(row["time"]),
        "time": row["time"],
        "turns": 1,
        "failed": int(row["failed"] and not is_corrected),
        "corrected": int(is_corrected),
        "handed_off": int(row["handed_off"]),
        "handoff_failed": int(notes.handoff_failed),
        "booked": int(booked),
        "waiting": bool(row["waiting"]),
        "stage": _stage(row, notes).encode(),
        "reward": row["reward"] or 0.0,
        "rewarded": int(row["reward"] is not None),
        "caller": notes.caller,
        "opening": (notes.text or "")[:_OPENING].encode(),
        "search": "".join(f" {searchable(text)} |" for text in (notes.text or "", *notes.mentions)),
    }


def _stage(row: Mapping[str, Any], notes: Notes) -> str:
    """Empty where the stage before it stands. Earlier releases noted none."""
    if notes.stage or notes.parting:
        return notes.stage
    return "not understood" if row["failed"] else "question"


def gap_rows(row: Mapping[str, Any], notes: Notes) -> Iterator[dict[str, Any]]:
    where = {name: row[name] for name in ("session", "number", "bot", "time")}
    for gap in notes.gaps:
        yield where | {"kind": gap.kind, "key": searchable(gap.key)[:200], "gap": msgspec.json.encode(gap)}
