"""The store's tables. A change to them needs a new format, and a step in migration.py."""

import sqlalchemy as sql
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
)
from sqlalchemy.dialects import postgresql, sqlite

FORMAT = 4

# What users wrote is kept as bytes, since PostgreSQL's text cannot hold every string. Times are Unix seconds.
metadata = sql.MetaData()
formats = Table("rejoinder_format", metadata, Column("version", Integer, primary_key=True))
sessions = Table(
    "rejoinder_sessions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("bot", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("expires", Double, nullable=False, index=True),
    Column("held_until", Double, nullable=False),
    Column("due", Double, index=True),
    Column("state", LargeBinary, nullable=False),
)
replies = Table(
    "rejoinder_replies",
    metadata,
    Column("session", ForeignKey(sessions.c.id, ondelete="CASCADE"), primary_key=True),
    Column("key", Text, primary_key=True),
    Column("request", Text, nullable=False),
    Column("reply", LargeBinary, nullable=False),
)
bookings = Table(
    "rejoinder_bookings",
    metadata,
    Column("key", Text, primary_key=True),
    Column("bot", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("changed", Double, nullable=False),
    Column("booking", LargeBinary, nullable=False),
    # The rest are described in ledger.py.
    Column("domain", Text),
    Column("reference", Text, index=True),
    Column("caller", Text, index=True),
    Column("hooked", Boolean),
    Column("unguessable", Boolean),
    Column("replaces", Text, index=True),
    Column("resource", Text),
    Column("starts", BigInteger),
    Column("ends", BigInteger),
    Column("units", Integer),
    Column("revision", BigInteger),
    Column("begins", Text),
    Column("last_day", Text),
    Column("search", Text),
    Index("ix_rejoinder_bookings_resource", "bot", "resource", "ends"),
    Index("ix_rejoinder_bookings_revision", "bot", "revision"),
)
revisions = Table(
    "rejoinder_revisions",
    metadata,
    Column("bot", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
)
guesses = Table(
    "rejoinder_guesses",
    metadata,
    Column("bot", Text, nullable=False),
    Column("subject", Text, nullable=False, index=True),
    Column("time", Double, nullable=False, index=True),
)
exchanges = Table(
    "rejoinder_exchanges",
    metadata,
    Column("session", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("bot", Text, nullable=False),
    Column("time", Double, nullable=False),
    Column("failed", Boolean, nullable=False),
    Column("handed_off", Boolean, nullable=False),
    Column("waiting", Boolean, nullable=False),
    Column("reward", Double),
    Column("words", LargeBinary, nullable=False),
    Column("correction", LargeBinary),
)
transcripts = Table(
    "rejoinder_transcripts",
    metadata,
    Column("session", Text, primary_key=True),
    Column("bot", Text, nullable=False),
    Column("started", BigInteger, nullable=False),
    Column("time", Double, nullable=False),
    # Counts of turns, and the sum of their rewards.
    *(Column(name, Integer, nullable=False) for name in ("turns", "failed", "corrected", "booked")),
    *(Column(name, Integer, nullable=False) for name in ("handed_off", "handoff_failed", "rewarded")),
    Column("reward", Double, nullable=False),
    # Of the last turn.
    Column("waiting", Boolean, nullable=False),
    Column("stage", LargeBinary, nullable=False),
    Column("caller", Text, index=True),
    Column("opening", LargeBinary, nullable=False),
    Column("search", Text, nullable=False),
    Index("ix_rejoinder_transcripts_started", "bot", "started"),
)
gaps = Table(
    "rejoinder_gaps",
    metadata,
    Column("session", Text, nullable=False, index=True),
    Column("number", Integer, nullable=False),
    Column("bot", Text, nullable=False),
    Column("time", Double, nullable=False),
    Column("kind", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("gap", LargeBinary, nullable=False),
    Index("ix_rejoinder_gaps_group", "bot", "kind", "key", "time", "session"),
)
lessons = Table(
    "rejoinder_lessons",
    metadata,
    Column("id", Text, primary_key=True),
    Column("bot", Text, nullable=False),
    Column("time", Double, nullable=False),
    # The turn whose correction it came from, if any.
    Column("session", Text),
    Column("number", Integer),
    Column("lesson", LargeBinary, nullable=False),
)
retrainings = Table(
    "rejoinder_retrainings",
    metadata,
    Column("id", Text, primary_key=True),
    Column("bot", Text, nullable=False),
    Column("run", Text, nullable=False),
    Column("time", Double, nullable=False),
    Column("status", Text, nullable=False),
    Column("report", LargeBinary),
    Column("weights", LargeBinary),
)
tokens = Table(
    "rejoinder_tokens",
    metadata,
    Column("bot", Text, primary_key=True),
    Column("token", Text, nullable=False),
)


def insert_into(connection: sql.Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that can be told what to do on a conflict."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)
