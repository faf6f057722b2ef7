"""An owner's correction of one turn: tried, checked, and stored with the lessons that make it hold."""

from collections.abc import Sequence

import sqlalchemy as sql
from fastapi import HTTPException
from msgspec.structs import replace

from rejoinder.dialogue import acts as user
from rejoinder.dialogue.formats.wire import read_acts, write_acts
from rejoinder.english.clauses import topic_words
from rejoinder.store.tables import exchanges, gaps, lessons
from rejoinder.store.transcripts import recount_corrections
from rejoinder.talk.context import Context
from rejoinder.talk.lessons import Lesson, differing_words, question_in
from rejoinder.tasks.corpus import Act
from rejoinder.tasks.schema.definition import GENERAL
from rejoinder.tasks.task import Task
from rejoinder.tasks.values import loose
from rejoinder.web.messages import Message
from rejoinder.web.review.meanings import in_plain_words
from rejoinder.web.review.rehearsal import Effect, Reading, replayed
from rejoinder.web.review.teaching import Source, Teaching
from rejoinder.web.transcripts import Correction, Exchange, Transcripts
from rejoinder.web.turns import Text, as_acts

_ANSWERS = user.Affirm, user.Negate, user.Select
"""What they mean depends on the question."""


class Trial(Message):
    """Other words for the user's, or else the acts that they meant."""

    text: Text = ""
    heard: list[Act] | None = None


class Tried(Message):
    heard: list[Act]
    meant: list[str]
    """The same in plain words."""
    faq: str | None
    """The FAQ's question, if that answered."""
    is_whole: bool
    """Every word was used."""
    reply: str
    said: list[Act]
    differing: tuple[str, str]
    """The words that only the user's message has, and those that only the trial's has."""


class Corrections:
    def __init__(self, teaching: Teaching, transcripts: Transcripts) -> None:
        self._teaching, self._transcripts, self._task = teaching, transcripts, teaching.speaker.agent.task

    def trial(self, id: str, number: int, trial: Trial) -> Tried:
        """What the agent would hear and say at this turn, after the corrections of those before it."""
        *earlier, exchange = self._up_to(id, number)
        self._teaching.refresh()
        speaker = self._teaching.speaker
        answer = replayed(speaker, earlier).say(trial.text, trial.heard)
        asked = [
            entry.question for entry in speaker.faq.entries if answer.faq and entry.answer in answer.text
        ]
        return Tried(
            heard=answer.heard,
            meant=in_plain_words(self._task, answer.heard),
            faq=next(iter(sorted(asked, key=lambda question: question not in answer.text)), None),
            is_whole=Reading.of(answer.heard, answer.faq).is_whole,
            reply=answer.text,
            said=as_acts(answer.reply),
            differing=differing_words(exchange.typed, trial.text),
        )

    def check(self, id: str, number: int, correction: Correction) -> Effect:
        turns = self._up_to(id, number)
        taught = self._lessons_of(self._completed(id, turns[-1], correction), turns)
        return self._teaching.check(taught, (id, turns[-1]))

    def save(self, id: str, number: int, correction: Correction, anyway: bool) -> Correction:
        """An empty one undoes the turn's correction."""
        turns = self._up_to(id, number)
        source, is_undoing = (id, turns[-1]), correction == Correction()
        if not is_undoing:
            correction = self._completed(id, turns[-1], correction)
            _require_a_change(turns[-1], correction)
        taught = self._lessons_of(correction, turns)
        self._teaching.require_harmless(taught, source, anyway)
        self._keep(source, None if is_undoing else correction, taught)
        return correction

    def confirm(self, id: str, number: int, heard: list[Act]) -> None:
        turns = self._up_to(id, number)
        correction = self._completed(id, turns[-1], Correction(heard=heard, exact=True))
        self._keep((id, turns[-1]), correction, self._lessons_of(correction, turns))

    def _keep(self, source: Source, correction: Correction | None, taught: Sequence[Lesson]) -> None:
        turn = source[0], source[1].number
        old = [each.lesson for each in self._teaching.refresh() if (each.session, each.number) == turn]
        with self._transcripts.engine.begin() as connection:
            _store(connection, *turn, correction.encoded() if correction else None)
            self._teaching.add(connection, taught, source)
        self._teaching.take_effect(taught, withdrawn=old)

    def _up_to(self, id: str, number: int) -> list[Exchange]:
        found = [exchange for exchange in self._transcripts.read(id) if exchange.number <= number]
        if not found or found[-1].number != number:
            raise HTTPException(404, "no such turn in the transcripts.")
        return found

    def _completed(self, id: str, exchange: Exchange, given: Correction) -> Correction:
        """Given `heard` alone, what should have been said is the agent's answer to it."""
        if given.faq is not None:
            self._teaching.refresh()
            if given.faq not in [entry.question for entry in self._teaching.speaker.faq.entries]:
                raise HTTPException(422, "faq: the FAQ has no such question.")
            return Correction(heard=[], said=[], faq=given.faq)
        heard = None if given.heard is None else _user_acts(self._task, given.heard)
        _check_system_acts(self._task, set(given.said or ()) - set(exchange.said))
        said = given.said
        if said is None and heard is not None:
            said = self.trial(id, exchange.number, Trial(heard=heard)).said
        return given.model_copy(update={"heard": heard, "said": said})

    def _lessons_of(self, correction: Correction, turns: Sequence[Exchange]) -> list[Lesson]:
        *earlier, exchange = turns
        taught = []
        if exchange.typed and correction.faq:
            taught.append(Lesson("faq", exchange.typed, correction.faq))
        elif exchange.typed and correction.heard:
            context = replayed(self._teaching.speaker, earlier).context
            lesson = _sentence_lesson(exchange, correction.heard, context)
            if not (correction.exact or correction.phrase):
                lesson = replace(lesson, misread=tuple(exchange.heard), plainer=correction.plainer)
            taught.append(lesson)
        if correction.phrase:
            taught.append(Lesson("phrase", correction.phrase.words, correction.phrase.means))
        return taught


def _sentence_lesson(exchange: Exchange, meant: list[Act], context: Context) -> Lesson:
    """It holds in any topic if it brings its own, and after any question unless it is a mere answer."""
    acts, misread = (read_acts(context.task, each)[0] for each in (meant, exchange.heard))
    topic = context.topic.name if context.topic else ""
    is_an_answer = not topic_words(exchange.typed) or _answers_the_question([*acts, *misread], context)
    return Lesson(
        "sentence",
        exchange.typed,
        "; ".join(in_plain_words(context.task, meant)),
        acts=tuple(meant),
        topic=topic if any(act.domain == topic for act in acts) else "",
        question=question_in(context) if is_an_answer else "",
    )


def _answers_the_question(acts: Sequence[user.UserAct], context: Context) -> bool:
    asked = {each.slot for each in context.asked}
    return any(isinstance(act, _ANSWERS) or getattr(act, "slot", None) in asked for act in acts)


def _store(connection: sql.Connection, id: str, number: int, correction: bytes | None) -> None:
    connection.execute(exchanges.update().filter_by(session=id, number=number).values(correction=correction))
    for table in (lessons, gaps):
        connection.execute(table.delete().filter_by(session=id, number=number))
    recount_corrections(connection, id)


def _require_a_change(exchange: Exchange, correction: Correction) -> None:
    """Or else a failure would lose its badge, and stay as it was."""
    hears_otherwise = bool(correction.heard) and correction.heard != exchange.heard
    says_otherwise = correction.heard != [] and correction.said not in (None, exchange.said)
    if exchange.is_lost and not (hears_otherwise or correction.faq):
        raise HTTPException(422, "this was not understood, so say what the customer meant.")
    if not (hears_otherwise or says_otherwise or correction.faq):
        raise HTTPException(422, "that is how it was read already, so there is nothing to correct.")


def _user_acts(task: Task, acts: list[Act]) -> list[Act]:
    typed, diagnostics = read_acts(task, acts)
    if diagnostics:
        raise HTTPException(422, f"heard: {diagnostics[0]}.")
    return write_acts(task, typed)


def _check_system_acts(task: Task, acts: set[Act]) -> None:
    """A slip here would make the whole export unfit for training."""
    for _, name, slot, _ in acts:
        domain = None if loose(name) == GENERAL else task.require(name, "said")
        if loose(slot) not in ("none", "ref", "choice") and not (domain and domain.find(slot)):
            raise HTTPException(422, f"said: {name} has no slot {slot!r}.")
