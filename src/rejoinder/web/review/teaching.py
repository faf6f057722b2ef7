"""Lessons are kept in the store, and every server puts them to use within a sweep."""

import secrets
from collections.abc import Iterator, Sequence
from threading import Lock
from time import time
from typing import Annotated

import msgspec
import sqlalchemy as sql
from fastapi import HTTPException

from rejoinder.dialogue.formats.wire import read_acts
from rejoinder.english.clauses import topic_words
from rejoinder.store.tables import lessons
from rejoinder.talk.chat import TextAgent
from rejoinder.talk.lessons import Lesson, phrase_key
from rejoinder.talk.lessons.precedents import Precedent, Resemblance
from rejoinder.talk.lessons.stored import IN_ORDER
from rejoinder.web.conversations import without_handoff
from rejoinder.web.messages import STRUCTS, Message
from rejoinder.web.review.rehearsal import Effect, Reading, effect_of
from rejoinder.web.review.wanted import drop_mended, list_again
from rejoinder.web.transcripts import Exchange, Search, Transcripts

MOST_CHECKED = 40
"""The latest conversations that hold a lesson's words, and the latest of any kind."""

Source = tuple[str, Exchange]
"""A conversation's id, and the turn of it that is being corrected."""


class Taught(Message):
    id: str
    time: float
    session: str | None
    number: int | None
    """The turn whose correction it came from, if any."""
    lesson: Annotated[Lesson, STRUCTS]
    reach: tuple[str, str] | None = None
    """The words that other wordings are compared with, and what they are taken to mean."""


class Teaching:
    def __init__(self, speaker: TextAgent, transcripts: Transcripts) -> None:
        """`speaker` is the one that answers customers. Its lessons and FAQ are swapped between turns."""
        self.speaker, self._transcripts = speaker, transcripts
        self._engine, self._bot = transcripts.engine, transcripts.bot
        self._taught: list[Taught] | None = None
        self._lock = Lock()
        self.refresh()

    def refresh(self) -> list[Taught]:
        """All the lessons, the latest last."""
        with self._lock, self._engine.connect() as connection:
            ids = connection.scalars(sql.select(lessons.c.id).filter_by(bot=self._bot).order_by(*IN_ORDER))
            if self._taught is None or list(ids) != [each.id for each in self._taught]:
                rows = connection.execute(lessons.select().filter_by(bot=self._bot).order_by(*IN_ORDER))
                taught = list(map(_taught, rows.all()))
                self.speaker.teach([each.lesson for each in taught])
                self._taught = taught
            return self._taught

    def listed(self) -> list[Taught]:
        """The latest first, each with how far it reaches."""
        taught, reach = self.refresh(), self.speaker.lessons.reach()
        return [each.model_copy(update={"reach": reach.get(each.lesson)}) for each in reversed(taught)]

    def take_effect(
        self, new: Sequence[Lesson], withdrawn: Sequence[Lesson] = (), keys: Sequence[str] = ()
    ) -> None:
        """After a change to the stored lessons. `keys` are of gaps that the new ones should mend."""
        self.refresh()
        list_again(self.speaker, self._transcripts, withdrawn)
        drop_mended(self.speaker, self._transcripts, new, keys)

    def speaker_with(self, chosen: Sequence[Lesson]) -> TextAgent:
        """A copy that has just these lessons."""
        (speaker := without_handoff(self.speaker)).teach(chosen)
        return speaker

    def check(self, new: Sequence[Lesson], source: Source | None = None) -> Effect:
        """What the lessons would do to earlier messages that hold their words, or ones like them."""
        for lesson in new:
            _require_sound(lesson)
        if not new:
            return Effect()
        turn = (source[0], source[1].number) if source else None
        kept = [each.lesson for each in self.refresh() if (each.session, each.number) != turn]
        precedents = list(filter(None, (lesson.precedent(self.speaker.agent.task) for lesson in new)))
        wanted = [*map(_marks, new), *(set(phrase_key(each.expression.said)) for each in precedents)]

        def is_wanted(id: str, exchange: Exchange) -> bool:
            words = set(phrase_key(exchange.typed))
            has_marks = any(marks <= words for marks in wanted)
            return (id, exchange.number) != turn and (
                has_marks or any(self._resemblances(exchange, precedents))
            )

        def is_wrong(exchange: Exchange) -> bool:
            is_doubted = any(each.is_doubted for each in self._resemblances(exchange, precedents))
            return is_doubted or (source is not None and _is_same_mistake(exchange, source[1]))

        speakers = self.speaker_with(kept), self.speaker_with([*kept, *new])
        effect = effect_of(
            *speakers, self._latest([*wanted, set()] if precedents else wanted), is_wanted, is_wrong
        )
        effect.reach = next(((each.expression.said, each.means) for each in precedents), None)
        return effect

    def _latest(self, wanted: Sequence[set[str]]) -> list[tuple[str, list[Exchange]]]:
        """Some conversations for each set of words."""
        texts = {" ".join(sorted(marks))[:200] for marks in wanted}
        ids = {each.id for text in texts for each in self._transcripts.find(Search(words=text), MOST_CHECKED)}
        return list(self._transcripts.each(ids))

    def _resemblances(self, exchange: Exchange, precedents: Sequence[Precedent]) -> Iterator[Resemblance]:
        task = self.speaker.agent.task
        acts = read_acts(task, exchange.heard)[0]
        return (found for each in precedents for found in each.resemblances(task, exchange.typed, acts))

    def require_harmless(self, new: Sequence[Lesson], source: Source | None, anyway: bool) -> None:
        if (changed := self.check(new, source).changed) and not anyway:
            raise HTTPException(
                409,
                f"this would change {len(changed)} of the earlier messages that seemed to be read rightly.",
            )

    def add(self, connection: sql.Connection, new: Sequence[Lesson], source: Source | None = None) -> None:
        """Call `take_effect` once this is committed."""
        turn = {"session": source[0], "number": source[1].number} if source else {}
        for lesson in new:
            row = {"id": secrets.token_hex(8), "bot": self._bot, "time": time()}
            connection.execute(lessons.insert().values(**row, **turn, lesson=msgspec.json.encode(lesson)))

    def remove(self, id: str) -> None:
        withdrawn = [each.lesson for each in self.refresh() if each.id == id]
        with self._engine.begin() as connection:
            connection.execute(lessons.delete().filter_by(bot=self._bot, id=id))
        self.take_effect([], withdrawn)


def _taught(row: sql.Row) -> Taught:
    lesson = msgspec.json.decode(row.lesson, type=Lesson)
    return Taught(id=row.id, time=row.time, session=row.session, number=row.number, lesson=lesson)


def _require_sound(lesson: Lesson) -> None:
    if lesson.kind == "phrase" and not topic_words(_without_numbers(lesson.words)):
        raise HTTPException(
            422, f"“{lesson.words}” has only numbers or everyday words. Add a word that tells what is meant."
        )
    if lesson.kind == "faq" and not (phrase_key(lesson.words) and phrase_key(lesson.means)):
        raise HTTPException(422, "a question needs words.")


def _marks(lesson: Lesson) -> set[str]:
    """The words that a message must hold to be checked."""
    if lesson.kind == "phrase":  # it may hold for other numbers
        return set(phrase_key(_without_numbers(lesson.words)))
    words = topic_words(lesson.words) if lesson.kind == "faq" else []
    return set(phrase_key(" ".join(words) or lesson.words))


def _without_numbers(text: str) -> str:
    return " ".join(word for word in text.split() if not word.isdecimal())


def _is_same_mistake(exchange: Exchange, corrected: Exchange) -> bool:
    is_same_text = phrase_key(exchange.typed) == phrase_key(corrected.typed)
    return is_same_text and Reading.of(exchange.heard) == Reading.of(corrected.heard)
