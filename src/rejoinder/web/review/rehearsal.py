"""Earlier messages read again, to see what a change would do. Nothing is stored, and no hook is called."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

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
    corrected: bool
    acts: tuple[list[Act], list[Act]] = ([], [])
    """The two as acts. Empty for a question to the FAQ."""


class Effect(Message):
    checked: int = 0
    """Messages that were read again. Repeats count once."""
    right: int = 0
    """Those of them that seemed to be read rightly before."""
    mended: list[Difference] = Field(default_factory=list)
    """They had gone wrong, and are now read as they were corrected, or else with no word left over."""
    changed: list[Difference] = Field(default_factory=list)
    """They seemed to be read rightly, and are now read otherwise."""
    unjudged: list[Difference] = Field(default_factory=list)
    """After a retraining: they had gone wrong, and are now read otherwise. Nobody has said if rightly."""
    reach: tuple[str, str] | None = None
    """The words that other wordings will be compared with, and what they are taken to mean."""

    def __add__(self, other: "Effect") -> "Effect":
        parts = "checked", "right", "mended", "changed"
        return Effect(**{name: getattr(self, name) + getattr(other, name) for name in parts})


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
    seen: set[str] = set()
    for id, exchanges in conversations:
        wanted = _new_among(
            exchanges, [each for each in exchanges if each.typed and is_wanted(id, each)], seen
        )
        for exchange, saved in _states_before(old, exchanges, wanted):
            before, after = (speaker.restore(saved, Hooks()).say(exchange.typed) for speaker in speakers)
            was_right = _seems_right(exchange, Reading.of(before.heard, before.faq)) and not is_wrong(
                exchange
            )
            effect.checked += 1
            effect.right += was_right
            if _is_worth_telling(exchange, before, after, was_right):
                found = _difference(task, id, exchange, before, after)
                (effect.changed if was_right else effect.mended).append(found)
    return effect


def _is_worth_telling(exchange: Exchange, before: Answer, after: Answer, was_right: bool) -> bool:
    """One wrong reading in place of another is not."""
    old, new = Reading.of(before.heard, before.faq), Reading.of(after.heard, after.faq)
    return old != new and (was_right or _seems_right(exchange, new))


def _new_among(exchanges: Sequence[Exchange], wanted: Sequence[Exchange], seen: set[str]) -> list[Exchange]:
    """The same message after the same acts is read once."""
    new = []
    for exchange in wanted:
        earlier = [each.heard for each in exchanges if each.number < exchange.number]
        if (key := repr([earlier, exchange.typed, exchange.correction])) not in seen:
            seen.add(key)
            new.append(exchange)
    return new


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


def _seems_right(exchange: Exchange, reading: Reading) -> bool:
    """It is the turn's correction. Without one, it uses every word, and has not come to nothing."""
    if (correction := exchange.correction) and correction.heard is not None:
        return reading == Reading.of(correction.heard, bool(correction.faq))
    return reading.is_whole and not (exchange.lacked and reading == Reading.of(exchange.heard, exchange.faq))


def _difference(task: Task, id: str, exchange: Exchange, before: Answer, after: Answer) -> Difference:
    return Difference(
        id=id,
        number=exchange.number,
        text=exchange.typed,
        before=_spelt_out(task, before),
        after=_spelt_out(task, after),
        corrected=exchange.correction is not None,
        acts=(_acts_of(before), _acts_of(after)),
    )


def _acts_of(answer: Answer) -> list[Act]:
    return [] if answer.faq else answer.heard or [("OffTopic", "general", "none", "none")]


def _spelt_out(task: Task, answer: Answer) -> list[str]:
    words = in_plain_words(task, answer.heard)
    return ["a question to the FAQ", *words] if answer.faq else words
