"""Earlier messages read again, to see what a change would do. Nothing is stored, and no hook is called."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from pydantic import Field

from rejoinder.agent.booking import Hooks
from rejoinder.talk.chat import Answer, Chat, TextAgent
from rejoinder.tasks.corpus import Act
from rejoinder.tasks.task import Task
from rejoinder.tasks.values import loose
from rejoinder.web.conversations import without_handoff
from rejoinder.web.messages import Message
from rejoinder.web.review.meanings import in_plain_words
from rejoinder.web.transcripts import Exchange

_COURTESIES = "greet", "thank"


class Difference(Message):
    id: str
    number: int
    text: str
    before: list[str]
    after: list[str]
    """The two readings, in plain words."""


class Effect(Message):
    checked: int = 0
    """Messages that were read again."""
    mended: list[Difference] = Field(default_factory=list)
    """They had gone wrong, and are now read as they were corrected, or else with no word left over."""
    changed: list[Difference] = Field(default_factory=list)
    """They seemed to be read rightly, and are now read otherwise."""


class Reading(NamedTuple):
    acts: frozenset[Act]
    faq: bool = False

    @classmethod
    def of(cls, acts: Iterable[Act], faq: bool = False) -> "Reading":
        """Spelling does not count, nor a courtesy or a domain's name beside other acts."""
        spelt = {(loose(intent), domain, slot, loose(value)) for intent, domain, slot, value in acts}
        spelt = {act for act in spelt if act[0] not in _COURTESIES} or spelt
        named = {act[1] for act in spelt if (act[0], act[2]) != ("inform", "none")}
        return cls(
            frozenset(a for a in spelt if (a[0], a[2]) != ("inform", "none") or a[1] not in named), faq
        )

    @property
    def is_whole(self) -> bool:
        intents = {act[0] for act in self.acts}
        return bool(intents or self.faq) and intents.isdisjoint({"unmatched", "offtopic"})


Verdict = Literal["mended", "changed", ""]


def replayed(speaker: TextAgent, exchanges: Sequence[Exchange]) -> Chat:
    """The chat after these exchanges, as they were corrected."""
    chat = without_handoff(speaker).chat(hooks=Hooks())
    for exchange in exchanges:
        _replay(chat, exchange)
    return chat


def effect_of(
    old: TextAgent,
    new: TextAgent,
    conversations: Iterable[tuple[str, list[Exchange]]],
    is_wanted: Callable[[str, Exchange], bool],
    is_wrong: Callable[[Exchange], bool] = lambda _: False,
) -> Effect:
    """Both speakers read each wanted message, after what came before it in its conversation."""
    effect, speakers, task = Effect(), (without_handoff(old), without_handoff(new)), old.agent.task
    for id, exchanges in conversations:
        wanted = [each for each in exchanges if each.typed and is_wanted(id, each)]
        for exchange, saved in _states_before(old, exchanges, wanted):
            before, after = (speaker.restore(saved, Hooks()).say(exchange.typed) for speaker in speakers)
            effect.checked += 1
            if verdict := _verdict(exchange, before, after, is_wrong(exchange)):
                first, second = (_spelt_out(task, answer) for answer in (before, after))
                found = Difference(
                    id=id, number=exchange.number, text=exchange.typed, before=first, after=second
                )
                getattr(effect, verdict).append(found)
    return effect


def _states_before(
    speaker: TextAgent, exchanges: Sequence[Exchange], wanted: Sequence[Exchange]
) -> Iterator[tuple[Exchange, str]]:
    chat, numbers = replayed(speaker, []), {each.number for each in wanted}
    for exchange in exchanges:
        if exchange.number > max(numbers, default=0):
            return
        if exchange.number in numbers:
            yield exchange, chat.save()
        _replay(chat, exchange)


def _replay(chat: Chat, exchange: Exchange) -> None:
    correction = exchange.correction
    acts = correction.heard if correction and correction.heard is not None else exchange.heard
    if acts:  # or else it was a question to the FAQ, or was not understood
        chat.say(exchange.text or "", acts)


def _verdict(exchange: Exchange, before: Answer, after: Answer, is_wrong: bool) -> Verdict:
    old, new = Reading.of(before.heard, before.faq), Reading.of(after.heard, after.faq)
    if old == new:
        return ""
    if (correction := exchange.correction) and correction.heard is not None:
        right = Reading.of(correction.heard, bool(correction.faq))
        return "mended" if new == right else "changed" if old == right else ""
    if is_wrong or exchange.lacked or not old.is_whole:
        return "mended" if new.is_whole else ""
    return "changed"


def _spelt_out(task: Task, answer: Answer) -> list[str]:
    words = in_plain_words(task, answer.heard)
    return ["a question to the FAQ", *words] if answer.faq else words
