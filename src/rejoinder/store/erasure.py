"""Finding what the store holds of one customer, and erasing it."""

import re
from collections.abc import Collection, Iterator
from typing import Any

import msgspec
import sqlalchemy as sql

from rejoinder.errors import RejoinderError
from rejoinder.store.ledger import Ledger
from rejoinder.store.tables import bookings, sessions, transcripts
from rejoinder.store.transcripts import delete_transcripts, searchable

MOST_FOUND = 200
_SHORTEST = 3
_PHONE_DIGITS = 9
"""The last of a number. They are the same with a country code and without."""
_KEPT = "domain", "row", "reference", "simulated", "key", "name", "row_key", "starts", "ends"
"""Of a booking: what was booked and when, but not for whom."""


class Traces(msgspec.Struct):
    conversations: list[str]
    """Their ids, whether they are open, or have left a transcript or a booking."""
    bookings: list[dict[str, Any]]


def find_traces(engine: sql.Engine, bot: str, who: str) -> Traces:
    """`who` is a phone number, an email, a name, a reference, a value of `caller` or a conversation's id.

    A booking leads to its conversation and back, and a caller to all their other conversations.
    """
    pattern = _pattern(who)
    with engine.connect() as connection:
        rows = connection.execute(sql.select(bookings.c.caller, bookings.c.booking).filter_by(bot=bot))
        booked = [(caller, msgspec.json.decode(data)) for caller, data in rows]
        found = {each["conversation"] for _, each in booked if _is_named_in(pattern, _personal(each))}
        found |= {*_transcripts_with(connection, bot, who, pattern), *_open_with(connection, bot, pattern)}
        _require_few(who, found)
        owners = sql.select(transcripts.c.caller).where(transcripts.c.session.in_(found))
        callers = {caller for caller, each in booked if each["conversation"] in found}
        callers = {*callers, *connection.scalars(owners)} - {None}
        theirs = sql.select(transcripts.c.session).filter_by(bot=bot).where(transcripts.c.caller.in_(callers))
        found.update(connection.scalars(theirs))
    found.update(each["conversation"] for caller, each in booked if caller in callers)
    found.discard("")  # bookings that are erased already
    return Traces(sorted(found), [each for _, each in booked if each["conversation"] in found])


def erase(engine: sql.Engine, bot: str, conversations: Collection[str]) -> None:
    """Their states and transcripts go. Their bookings keep their times, and lose their details."""
    with engine.begin() as connection:
        connection.execute(sessions.delete().filter_by(bot=bot).where(sessions.c.id.in_(conversations)))
        delete_transcripts(connection, bot, conversations)
        rows = connection.execute(sql.select(bookings.c.key, bookings.c.booking).filter_by(bot=bot))
        booked = {key: msgspec.json.decode(data) for key, data in rows}
    theirs = {key: _anonymous(each) for key, each in booked.items() if each["conversation"] in conversations}
    Ledger(engine, bot).anonymise(theirs)
    if engine.name == "sqlite":  # its write-ahead log still holds the deleted words
        with engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()


def is_named_in(who: str, text: str) -> bool:
    return _is_named_in(_pattern(who), text)


def _pattern(who: str) -> str:
    """Whole words, or the end of a phone number."""
    words = searchable(who)
    if len(words) < _SHORTEST:
        raise RejoinderError(f"name the customer by {_SHORTEST} or more letters or digits.")
    return f"{words[-_PHONE_DIGITS:]} " if re.fullmatch(r"\d{9,}", words) else f" {words} "


def _require_few(who: str, found: Collection[str]) -> None:
    if len(found) > MOST_FOUND:
        raise RejoinderError(
            f"over {MOST_FOUND} conversations hold {who!r}, so it names no one customer. "
            "Give a phone number, an email or a reference."
        )


def _personal(booking: dict[str, Any]) -> list[Any]:
    return [booking[name] for name in ("details", "caller", "reference", "key", "conversation")]


def _is_named_in(pattern: str, data: Any) -> bool:
    return any(pattern in f" {searchable(text)} " for text in _texts_in(data))


def _texts_in(data: Any) -> Iterator[str]:
    if isinstance(data, dict | list):
        for part in data.values() if isinstance(data, dict) else data:
            yield from _texts_in(part)
    elif isinstance(data, str | int):
        yield str(data)


def _transcripts_with(connection: sql.Connection, bot: str, who: str, pattern: str) -> list[str]:
    has_words = transcripts.c.search.contains(pattern, autoescape=True)
    is_id = transcripts.c.session == who if re.fullmatch(r"[\w-]+", who, re.ASCII) else sql.false()
    query = sql.select(transcripts.c.session).filter_by(bot=bot).where(has_words | is_id)
    return list(connection.scalars(query.limit(MOST_FOUND + 1)))


def _open_with(connection: sql.Connection, bot: str, pattern: str) -> Iterator[str]:
    for id, data in connection.execute(sql.select(sessions.c.id, sessions.c.state).filter_by(bot=bot)).all():
        chat = msgspec.json.decode(data).get("chat", {})
        typed = [text for speaker, text in chat.get("transcript", []) if speaker == "user"]
        state = chat.get("conversation", {})
        details = [part.get("details") for part in state.get("domains", {}).values()]
        if _is_named_in(pattern, [id, typed, details, state.get("caller")]):
            yield id


def _anonymous(booking: dict[str, Any]) -> bytes:
    blank: dict[str, Any] = {"entity": {}, "details": {}, "caller": {}, "conversation": "", "erased": True}
    return msgspec.json.encode({name: booking[name] for name in _KEPT if name in booking} | blank)
