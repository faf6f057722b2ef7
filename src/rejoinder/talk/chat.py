"""A trained policy with words around it: text in, text out. See docs/talking.md."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, partial
from itertools import accumulate
from os import PathLike
from typing import Any, Literal, Protocol, Self

import msgspec

from rejoinder.agent import replies as said
from rejoinder.agent.agent import Agent
from rejoinder.agent.booking import AvailabilityHook, Booking, BookingHook, CancelHook, FreeTimesHook, Hooks
from rejoinder.agent.conversation import Conversation, Reply
from rejoinder.agent.sources import Tables
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.dialogue.formats.wire import read_acts, write_acts
from rejoinder.english.grammar import joined
from rejoinder.errors import RejoinderError
from rejoinder.talk.consent import is_agreement, takes_an_offer, with_benefit_of_doubt, without_consent
from rejoinder.talk.context import Context
from rejoinder.talk.faq import Faq, beside_a_question
from rejoinder.talk.lessons import Lesson, Lessons, faq_with
from rejoinder.talk.llm.client import LanguageModel, ModelError
from rejoinder.talk.llm.reader import ModelUnderstanding
from rejoinder.talk.phrasing.phraser import Phraser, Wording
from rejoinder.talk.quick_replies import Chip, QuickReply, chips, quick_replies, ways_out, yes_and_no
from rejoinder.talk.repairs import repaired
from rejoinder.talk.repairs.times import step_in_time
from rejoinder.talk.understanding import Heard, Taken, Understanding, default_understanding
from rejoinder.tasks.corpus import Act

LONGEST_TEXT = 2000
MOST_LINES = 40
"""Of a transcript: the latest."""
LARGEST_HANDOFF = 256 * 1024
"""With a hand-off hook, so many bytes of it are kept instead."""
_FAILURES_BEFORE_HANDOFF = 2
_FAILED = "not_understood", "off_topic"
_OWN_WORDS = *_FAILED, "help", "handoff"
"""Remarks that are worded alike whatever the phrasing."""
_log = logging.getLogger("rejoinder")


class Phrasing(Protocol):
    def phrase(self, acts: Sequence[Sequence[str]], context: Context) -> str:
        """Words for the system's acts, which are a `Reply`: its `acts` holds them typed."""


class Line(msgspec.Struct, frozen=True, array_like=True):
    speaker: Literal["user", "system"]
    text: str


class HandoffRequest(msgspec.Struct):
    conversation: str
    caller: dict[str, Any]
    transcript: list[Line]
    bookings: list[Booking]
    lines_lost: int = 0
    """From the start of a transcript that was too long to keep whole."""


HandoffHook = Callable[[HandoffRequest], str | None]
"""Passes a conversation to a person. It may return what the user should be told."""


@dataclass
class Answer:
    text: str
    heard: list[Act] = field(default_factory=list)
    """The user's acts as four strings. `acts` has them typed."""
    reply: Reply | None = None
    """The agent's acts, bookings and diagnostics. None if the message was not for the policy to answer."""
    acts: list[UserAct] = field(default_factory=list)
    failed: bool = False
    """The user was not understood, or could not be helped."""
    handed_off: bool = False
    faq: bool = False
    handoff_failed: bool = False
    taken: Taken | None = None


class _Saved(msgspec.Struct, omit_defaults=True):
    conversation: msgspec.Raw = msgspec.Raw()
    transcript: list[Line] = []
    failures: int = 0
    """Failed turns in a row."""
    offers_handoff: bool = False
    handed_off: str = ""
    """What the user was told when a person got the chat."""
    lines_lost: int = 0


class TextAgent:
    """An agent with an understanding and a phrasing, held once for any number of chats."""

    def __init__(
        self,
        agent: Agent,
        understanding: Understanding | None = None,
        phrasing: Phrasing | None = None,
        handoff: HandoffHook | None = None,
        notify: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.agent, self.phrasing, self.handoff = agent, phrasing, handoff
        self.may_block = bool(understanding or phrasing or handoff or any(agent.hooks))
        """A turn may run code that is not ours, and so may wait on anything."""
        self.understanding = understanding or default_understanding(agent, notify)
        self.own_understanding = self.understanding
        """As it was before any retraining on the owner's page."""
        self.phraser, self.faq = Phraser(agent.task), Faq(agent.task.faq)
        self.lessons = Lessons(agent.task)
        self.greeting = joined([self.phraser.fill("greet"), self.phraser.abilities(None, brief=True)])

    @classmethod
    def load(
        cls,
        run: str | PathLike[str],
        *,
        tables: Tables | None = None,
        book: BookingHook | None = None,
        cancel: CancelHook | None = None,
        available: AvailabilityHook | None = None,
        now: datetime | None = None,
        free_times: FreeTimesHook | None = None,
        store: str | PathLike[str] | None = None,
        handoff: HandoffHook | None = None,
        llm: str | None = None,
        model: str | None = None,
        llm_always: bool = False,
        understanding: Understanding | None = None,
        phrasing: Phrasing | None = None,
        notify: Callable[[str], None] = lambda _: None,
    ) -> Self:
        """The first seven are as for `Agent.load`. `notify` is told before a slow first start.

        With `llm`, the URL of an OpenAI-compatible server, its `model` reads the messages that the
        understanding is in doubt about, or with `llm_always` all of them.
        What the owner's page has taught the bot in `store` so far holds here too.
        """
        server = LanguageModel(llm or "", model) if llm or model or llm_always else None
        agent = Agent.load(
            run,
            tables=tables,
            book=book,
            cancel=cancel,
            available=available,
            now=now,
            free_times=free_times,
            store=store,
        )
        if agent.run.notice:
            notify(agent.run.notice)
        if server:
            first = understanding or default_understanding(agent, notify)
            understanding = ModelUnderstanding(server, agent.task, first, llm_always)
        speaker = cls(agent, understanding, phrasing, handoff, notify)
        if agent.store:
            from rejoinder.talk.lessons import stored

            speaker.teach(stored.stored_lessons(agent.store, agent.task.name))
            id = stored.live_retraining(agent.store, agent.task.name, stored.run_digest(agent.run))
            speaker.understanding = stored.retrained(agent.store, speaker.understanding, id)
        return speaker

    def teach(self, lessons: Sequence[Lesson]) -> None:
        """These take the place of any that it had."""
        self.lessons, self.faq = Lessons(self.agent.task, lessons), faq_with(self.agent.task, lessons)

    def chat(
        self, id: str | None = None, caller: dict[str, Any] | None = None, hooks: Hooks | None = None
    ) -> "Chat":
        return Chat(self, self.agent.conversation(id, caller, hooks), _Saved())

    def restore(self, saved: str | bytes, hooks: Hooks | None = None) -> "Chat":
        """The chat whose `save` gave this JSON, or one that carries on a saved `Conversation`."""
        try:
            state = msgspec.json.decode(saved, type=_Saved)
        except (msgspec.DecodeError, RecursionError) as error:
            raise RejoinderError(f"not a saved chat: {error}.") from None
        return Chat(self, self.agent.restore(bytes(state.conversation) or saved, hooks), state)


class Chat:
    """One conversation. Turns of text and turns of acts may be mixed."""

    def __init__(self, speaker: TextAgent, conversation: Conversation, state: _Saved) -> None:
        self._speaker, self.conversation, self._state = speaker, conversation, state
        self._fill = speaker.phraser.fill

    @property
    def context(self) -> Context:
        return Context.of(self.conversation, self.transcript[-1].text if self.transcript else "")

    @property
    def transcript(self) -> list[Line]:
        return self._state.transcript

    @property
    def quick_replies(self) -> list[QuickReply]:
        words = self._speaker.phraser.words
        if self._state.offers_handoff:
            return yes_and_no(words)
        exits = ways_out(words, self.conversation, has_person=bool(self._speaker.handoff))
        return [*quick_replies(words, self.conversation), *exits]

    @property
    def chips(self) -> list[Chip]:
        """The topic's constraints, each with the buttons that remove or change it."""
        return chips(self._speaker.phraser.words, self.conversation)

    def save(self) -> str:
        """The chat as JSON, for `TextAgent.restore`."""
        state = msgspec.structs.replace(self._state, conversation=msgspec.Raw(self.conversation.save()))
        return msgspec.json.encode(state).decode()

    def respond(self, acts: Any) -> Reply:
        reply = self.conversation.respond(acts)
        self._state.failures, self._state.offers_handoff = 0, False
        return reply

    def say(self, text: str, acts: Any = None, early: bool = False) -> Answer:
        """Answer a message, or a quick reply's label with its acts. If this raises, nothing has changed.

        An `early` message was written before the last reply was shown, so it agrees to nothing.
        """
        if len(text) > LONGEST_TEXT:
            raise RejoinderError(f"a message may hold {LONGEST_TEXT} characters. Send a shorter one.")
        text = text.encode(errors="replace").decode()
        try:
            answered, heard = self._hear(text) if acts is None else ("", Heard(self._read(acts)))
            answer = self._answer(text, without_consent(heard.acts) if early else list(heard.acts), answered)
            if heard.is_partial:
                answer.text = f"{self._fill('partly_understood')} {answer.text}"
            self._own_up_to(heard.taken, answer)
        except ModelError as error:
            _log.warning("A message was not understood: %s", error)
            answer = Answer(self._asking_again(self._fill("model_down")), failed=True)
        answer.heard = write_acts(self.conversation.task, answer.acts)

        state = self._state
        state.failures = (state.failures + 1) * answer.failed
        can_hand_off = bool(self._speaker.handoff) and not state.handed_off
        state.offers_handoff = can_hand_off and state.failures >= _FAILURES_BEFORE_HANDOFF
        if state.offers_handoff:
            self._set_questions_aside()
            answer.text = joined([self._fill("cannot_help"), self._fill("offer_handoff")])
        self._keep(Line("user", text), Line("system", answer.text))
        return answer

    def _own_up_to(self, taken: Taken | None, answer: Answer) -> None:
        if taken and taken.means:
            line = self._fill(
                "guessed" if taken.is_guess else "taken_to_mean", words=taken.words, means=taken.means
            )
            answer.text, answer.taken = f"{line} {answer.text}", taken

    def _keep(self, *new: Line) -> None:
        lines = [*self.transcript, *new]
        kept = _latest_within(lines, LARGEST_HANDOFF) if self._speaker.handoff else lines[-MOST_LINES:]
        self._state.transcript = kept
        self._state.lines_lost += len(lines) - len(kept)

    def _hear(self, text: str) -> tuple[str, Heard]:
        """The FAQ's answers to a message, and what the rest of it says. A yes there is no consent."""
        lessons, context = self._speaker.lessons, self.context
        lesson = lessons.correction(text, context)
        if lesson and not is_agreement(text, self.conversation):
            return "", Heard(without_consent(self._read(lesson.acts)))
        understand = cache(partial(self._understand, context))
        has_bookings = bool(self.conversation.bookings)
        entries, rest = self._speaker.faq.split(text, lambda part: understand(part).acts, has_bookings)
        if not entries:
            return "", lessons.followed(text, context, understand)
        answers = [self._fill("faq", question=entry.question, answer=entry.answer) for entry in entries]
        heard = lessons.followed(rest, context, understand) if rest else Heard([])
        return " ".join(answers), heard._replace(acts=without_consent(beside_a_question(rest, heard.acts)))

    def _understand(self, context: Context, text: str) -> Heard:
        """Only the grammar of a plain yes gives consent. Whatever a reader hears is too doubtful to write."""
        if is_agreement(text, self.conversation):
            return Heard([user.Affirm()])
        if takes_an_offer(text, self.conversation):
            return Heard(without_consent([user.Affirm()]))
        if step := step_in_time(text, self.conversation):
            return Heard(step)
        speaker = self._speaker
        heard = speaker.understanding.understand(speaker.lessons.reworded(text, context), context)
        acts = self._read([*heard.acts, *(user.Unmatched(words=words) for words in heard.unused)])
        acts = repaired(text, self.conversation, acts)
        return heard._replace(acts=without_consent(with_benefit_of_doubt(text, self.conversation, acts)))

    def _read(self, acts: Any) -> list[UserAct]:
        return read_acts(self.conversation.task, acts)[0]

    def _answer(self, text: str, heard: list[UserAct], answered: str) -> Answer:
        acts = _after_offer_of_handoff(heard) if self._state.offers_handoff else heard
        if self._speaker.handoff and any(isinstance(act, user.Handoff) for act in acts):
            return self._hand_off(text, heard, self._speaker.handoff)
        if answered and not acts:
            return Answer(self._asking_again(answered), acts=heard, faq=True)

        reply = self.conversation.respond(acts, read_back=True)
        words = f"{answered} {self._phrase(reply)}".strip()
        return Answer(words, reply=reply, acts=heard, failed=_has_failed(acts, reply), faq=bool(answered))

    def _phrase(self, reply: Reply) -> str:
        wording, phrasing = self._word(reply.acts), self._speaker.phrasing
        if not phrasing or _remarks(reply).intersection(_OWN_WORDS):
            return wording.text
        # Whatever it says, the user sees what a yes would do, and the question.
        question = wording.question if wording.read_backs else ""
        return wording._replace(statements=[phrasing.phrase(reply, self.context)], question=question).text

    def _hand_off(self, text: str, heard: list[UserAct], hook: HandoffHook) -> Answer:
        """A person gets a chat once. Whoever asks again is told what they were told then."""
        conversation, state = self.conversation, self._state
        if not state.handed_off:
            caller, lines = conversation.state.caller, [*self.transcript, Line("user", text)]
            try:
                told = hook(
                    HandoffRequest(conversation.id, caller, lines, conversation.bookings, state.lines_lost)
                )
            except Exception:
                _log.exception("The hand-off hook failed.")
                return Answer(
                    self._asking_again(self._fill("handoff_failed")), acts=heard, handoff_failed=True
                )
            state.handed_off = told if isinstance(told, str) and told else self._fill("handed_off")
        self._set_questions_aside()
        return Answer(state.handed_off, acts=heard, handed_off=True)

    def _word(self, acts: Sequence[said.SystemAct]) -> Wording:
        return self._speaker.phraser.word(acts, self.conversation)

    def _asking_again(self, words: str) -> str:
        """The words, and then the open question, so that a yes answers what the user sees."""
        return f"{words} {self._word(self.conversation.questions).text}"

    def _set_questions_aside(self) -> None:
        """After a pause, a yes books nothing until it has been read back again."""
        self.conversation.respond([user.Pause()], read_back=True)


def _latest_within(lines: list[Line], most_bytes: int) -> list[Line]:
    sizes = accumulate(len(msgspec.json.encode(line)) for line in reversed(lines))
    return lines[sum(size > most_bytes for size in sizes) :]


def _remarks(reply: Reply) -> set[str]:
    return {act.kind for act in reply.acts if isinstance(act, said.Remark)}


def _has_failed(acts: list[UserAct], reply: Reply) -> bool:
    is_stuck = all(isinstance(act, user.Unmatched) for act in acts)
    return is_stuck or bool(_remarks(reply).intersection(_FAILED)) or said.SourceDown in map(type, reply.acts)


def _after_offer_of_handoff(acts: list[UserAct]) -> list[UserAct]:
    """A bare yes takes the offer, and a no asks for help with the task."""
    others: list[UserAct] = [
        act for act in acts if not isinstance(act, user.Affirm | user.Negate | user.Thank)
    ]
    if others or not acts:
        return others
    return [user.Handoff() if user.Affirm in map(type, acts) else user.Help()]
