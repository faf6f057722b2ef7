"""The reader learns from the owner's corrections in another process, and goes live only if it is better."""

import logging
import secrets
import shutil
import subprocess
import sys
from collections.abc import Collection, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock, Thread
from time import time
from typing import Any, Literal

import msgspec
import sqlalchemy as sql
from fastapi import HTTPException

from rejoinder.runs.dialogue import task_of
from rejoinder.runs.folder import CHECKPOINT
from rejoinder.store.tables import retrainings
from rejoinder.talk.lessons.stored import live_retraining, retrained, run_digest, with_weights
from rejoinder.talk.understanding.network import NETWORK
from rejoinder.talk.understanding.reader import Reader
from rejoinder.web.messages import Message
from rejoinder.web.review.rehearsal import Effect, effect_of
from rejoinder.web.review.teaching import Teaching
from rejoinder.web.transcripts import Search, Transcripts

MOST_CORRECTED, MOST_CHECKED, MOST_OWN_LOGS = 200, 200, 100
"""The latest conversations to learn from and to check on, and those of the run's own logs to keep in mind."""
TOLERANCE = 0.01
"""A better reader changes less than this share of the readings that seemed right."""
PATIENCE = 1800
"""Seconds for learning. An attempt of twice this age was cut off with its server."""
_REFUSED = "no better", "worse"
_log = logging.getLogger("rejoinder")

Status = Literal["running", "live", "no better", "worse", "failed", "withdrawn"]


class Attempt(Message):
    id: str
    time: float
    status: Status
    effect: Effect | None
    """It quotes customers, so it goes when any transcript is deleted."""


class Retraining:
    def __init__(self, teaching: Teaching, transcripts: Transcripts) -> None:
        self._teaching, self._transcripts, self._engine = teaching, transcripts, transcripts.engine
        self._run, self._own = teaching.speaker.agent.run, teaching.speaker.own_understanding
        self._ours = {"bot": transcripts.bot, "run": run_digest(self._run)}
        self._live: str | None = ""
        self._lock = Lock()
        self.refresh()

    @property
    def is_possible(self) -> bool:
        return isinstance(self._own, Reader)

    def refresh(self) -> None:
        """Read with the latest weights that went live. A conversation's state holds nothing of a reader."""
        with self._lock:
            id = live_retraining(self._engine, **self._ours)
            if id != self._live and self.is_possible:
                self._teaching.speaker.understanding, self._live = retrained(self._engine, self._own, id), id

    def attempts(self) -> list[Attempt]:
        """The latest first."""
        query = sql.select(*retrainings.c["id", "time", "status", "report"]).filter_by(**self._ours)
        with self._engine.connect() as connection:
            return list(
                map(_attempt, connection.execute(query.order_by(retrainings.c.time.desc()).limit(10)))
            )

    def start(self) -> None:
        if not self.is_possible:
            raise HTTPException(409, "only the built-in reader can be retrained here, and without --llm.")
        if any(attempt.status == "running" for attempt in self.attempts()):
            raise HTTPException(409, "a retraining is under way. Wait for it.")
        corrected = [each.id for each in self._transcripts.find(Search(only="corrected"), MOST_CORRECTED)]
        if not corrected:
            raise HTTPException(409, "there is nothing to learn from. Correct a conversation first.")
        id = secrets.token_hex(8)
        with self._engine.begin() as connection:
            connection.execute(
                retrainings.insert().values(id=id, time=time(), status="running", **self._ours)
            )
        Thread(target=self._work, args=(id, corrected), daemon=True).start()

    def withdraw(self, id: str) -> None:
        """The reader before it serves again."""
        self._record(id, "live", status="withdrawn", weights=None)

    def _work(self, id: str, corrected: list[str]) -> None:
        """The reader that was last refused is tried first, as the owner may since have agreed with it."""
        try:
            effect = self._compare(weights := self._take_refused(), corrected)
            if verdict_on(effect) != "live":
                effect = self._compare(weights := self._learn(corrected), corrected)
            self._record(id, "running", status=verdict_on(effect), report=effect.encoded(), weights=weights)
        except Exception as error:
            _log.exception("A retraining failed. %s", getattr(error, "stderr", None) or "")
            self._record(id, "running", status="failed")

    def _learn(self, corrected: Collection[str]) -> bytes | None:
        """On a copy of the run. None if the standard reader reads those conversations rightly."""
        with TemporaryDirectory() as folder:
            run, logs = Path(folder, "run"), Path(folder, "logs.jsonl")
            shutil.copytree(self._run.path, run, ignore=shutil.ignore_patterns(CHECKPOINT, NETWORK))
            logs.write_bytes(b"".join([*self._transcripts.export(corrected), *self._own_logs()]))
            command = [sys.executable, "-m", "rejoinder", "reader", "adapt", str(run), "--logs", str(logs)]
            subprocess.run(command, check=True, capture_output=True, text=True, timeout=PATIENCE)
            return (run / NETWORK).read_bytes() if (run / NETWORK).exists() else None

    def _own_logs(self) -> Iterator[bytes]:
        """If the run's reader was adapted to them, the new one must not forget them."""
        if (self._run.path / NETWORK).exists():
            for dialogue in task_of(self._run).split("train")[:MOST_OWN_LOGS]:
                turns = [{"speaker": t.speaker, "text": t.text, "acts": t.acts} for t in dialogue.turns]
                yield msgspec.json.encode({"turns": turns}) + b"\n"

    def _take_refused(self) -> bytes | None:
        refused = retrainings.c.status.in_(_REFUSED), retrainings.c.weights.is_not(None)
        with self._engine.connect() as connection:
            weights = connection.scalar(
                sql.select(retrainings.c.weights).filter_by(**self._ours).where(*refused)
            )
        with self._engine.begin() as connection:
            connection.execute(
                retrainings.update().filter_by(**self._ours).where(*refused).values(weights=None)
            )
        return weights

    def _compare(self, weights: bytes | None, corrected: Collection[str]) -> Effect:
        """Corrected messages are read without their lessons, which would hide what a reader has learned."""
        if not (weights and isinstance(self._own, Reader)):
            return Effect()
        reader, taught = with_weights(self._own, weights), self._teaching.refresh()
        ids = {*corrected, *(each.id for each in self._transcripts.find(Search(), MOST_CHECKED))}
        conversations = list(self._transcripts.each(ids))

        def effect_on(are_corrected: bool) -> Effect:
            lessons = [each.lesson for each in taught if not (are_corrected and each.session)]
            old, new = self._teaching.speaker_with(lessons), self._teaching.speaker_with(lessons)
            new.understanding = reader
            return effect_of(old, new, conversations, lambda _, turn: bool(turn.correction) == are_corrected)

        return strictly(effect_on(True) + effect_on(False))

    def _record(self, id: str, was: Status, **values: Any) -> None:
        with self._engine.begin() as connection:
            connection.execute(retrainings.update().filter_by(**self._ours, id=id, status=was).values(values))
        self.refresh()


def strictly(effect: Effect) -> Effect:
    """Only a correction tells what is right. A reader may come to use a word by misreading it."""
    mended = [each for each in effect.mended if each.corrected]
    unjudged = [each for each in effect.mended if not each.corrected]
    return effect.model_copy(update={"mended": mended, "unjudged": unjudged})


def verdict_on(effect: Effect) -> Status:
    others = len(effect.changed) + len(effect.unjudged)
    if others >= max(1, TOLERANCE * effect.right) or any(each.corrected for each in effect.changed):
        return "worse"
    return "live" if len(effect.mended) > others else "no better"


def _attempt(row: sql.Row[Any]) -> Attempt:
    is_lost = row.status == "running" and row.time < time() - 2 * PATIENCE
    effect = row.report and Effect.model_validate_json(row.report)
    return Attempt(id=row.id, time=row.time, status="failed" if is_lost else row.status, effect=effect)
