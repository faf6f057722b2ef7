"""What a store holds of an owner's teaching: lessons, and the weights of a reader that was retrained."""

import logging
from copy import copy
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import sqlalchemy as sql

from rejoinder.errors import RejoinderError
from rejoinder.files import digest
from rejoinder.runs.folder import RECORD, Run
from rejoinder.store.tables import lessons, retrainings
from rejoinder.talk.lessons import Lesson
from rejoinder.talk.understanding import Understanding
from rejoinder.talk.understanding.network import NETWORK
from rejoinder.talk.understanding.reader import Reader, adapted_weights

IN_ORDER = lessons.c.time, lessons.c.id
_log = logging.getLogger("rejoinder")


def stored_lessons(engine: sql.Engine, bot: str) -> list[Lesson]:
    """The latest last."""
    with engine.connect() as connection:
        found = connection.scalars(sql.select(lessons.c.lesson).filter_by(bot=bot).order_by(*IN_ORDER))
        return [msgspec.json.decode(each, type=Lesson) for each in found]


def run_digest(run: Run) -> str:
    """A retrained reader is of one run."""
    return "".join(digest(path) for name in (RECORD, NETWORK) if (path := run.path / name).exists())


def live_retraining(engine: sql.Engine, bot: str, run: str) -> str | None:
    """The id of the latest that went live."""
    query = sql.select(retrainings.c.id).filter_by(bot=bot, run=run, status="live")
    with engine.connect() as connection:
        return connection.scalar(query.order_by(retrainings.c.time.desc()).limit(1))


def retrained(engine: sql.Engine, own: Understanding, id: str | None) -> Understanding:
    """The reader with that retraining's weights, if it can have them."""
    with engine.connect() as connection:
        weights = connection.scalar(sql.select(retrainings.c.weights).filter_by(id=id))
    try:
        return with_weights(own, weights) if weights and isinstance(own, Reader) else own
    except RejoinderError:
        _log.warning("The reader that was retrained on the page is of another version. Retrain it.")
        return own


def with_weights(own: Reader, weights: bytes) -> Reader:
    reader = copy(own)
    with TemporaryDirectory() as folder:
        (path := Path(folder, NETWORK)).write_bytes(weights)
        reader.weights = adapted_weights(path)
    return reader
