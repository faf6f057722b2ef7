"""Customers who type filled messages, answer the agent's questions, and never correct it."""

from collections.abc import Iterator, Sequence
from functools import cache
from random import Random
from typing import NamedTuple

from rejoinder.agent import replies as said
from rejoinder.agent.booking import Hooks
from rejoinder.dialogue.acts import Inform
from rejoinder.english.prompts import ANY_WILL_DO, BOOK_IT, LOOKING_FOR, NO, YES
from rejoinder.english.slots import span_of
from rejoinder.talk.chat import Chat, TextAgent
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.task import Domain, Field
from rejoinder.training.evaluation.in_words.messages import (
    Filled,
    Fitted,
    Meant,
    answers_for,
    fitted_frames,
    items_of,
    noun_of,
    value_of,
)

_MOST_SPARE_TURNS = 6
"""Beyond one for each slot."""
_TRIES = 20


class Exchange(NamedTuple):
    message: Filled
    is_read: bool
    reply: str


class Held(NamedTuple):
    success: bool
    exchanges: list[Exchange]


def hold_conversations(
    speaker: TextAgent, domains: Sequence[Domain], count: int, seed: int
) -> Iterator[Held]:
    """About each domain in turn. No hook is called."""
    frames, answers = cache(fitted_frames), cache(answers_for)
    for number in range(count):
        domain = domains[number % len(domains)]
        replies = {each: answers(each) for each in (*domain.searched, *domain.details)}
        customer = _Customer(domain, frames(domain), replies, Random(f"{seed} {number}"))
        yield customer.talk(speaker.chat(hooks=Hooks()))


class _Customer:
    """Has a row in mind, and searches with up to two messages. Asks one question of the row that is offered.

    Succeeds if the first read-back, or else that row, is what was said, and no order or question was misread.
    """

    def __init__(
        self, domain: Domain, frames: list[Fitted], answers: dict[Field, list[Fitted]], rng: Random
    ) -> None:
        self._domain, self._frames, self._answers, self._rng = domain, frames, answers, rng
        self._row = rng.randrange(domain.table.rows) if domain.searched else 0
        self._meant: dict[str, Meant] = {}
        self._exchanges: list[Exchange] = []
        self._question = (
            self._any_of([each for each in frames if each.frame.only_asks]) if domain.searched else None
        )

    def talk(self, chat: Chat) -> Held:
        self._say(chat, self._wish() or self._naming_the_domain())
        if self._is_browsing(chat) and (wish := self._wish()):
            self._say(chat, wish)
        for _ in range(len(self._answers) + _MOST_SPARE_TURNS):
            if (outcome := self._outcome(chat)) is not None:
                return Held(self._is_content_with(outcome), self._exchanges)
            self._say(chat, self._reply(chat))
        return Held(False, self._exchanges)

    def _say(self, chat: Chat, message: Filled) -> None:
        answer = chat.say(message.text)
        self._meant |= {each.field.slot: each for each in message.meant if each.value}
        self._exchanges.append(Exchange(message, message.is_read_as(answer.acts), answer.text))
        if self._question and any(isinstance(act, said.Offer) for act in chat.conversation.last):
            question, self._question = self._question, None
            self._say(chat, question)

    def _is_browsing(self, chat: Chat) -> bool:
        is_named = self._domain.label and self._domain.label.slot in self._meant
        return bool(self._domain.searched) and not is_named and chat.conversation.topic is self._domain

    def _is_content_with(self, outcome: dict[str, str]) -> bool:
        unvalued = [each for each in self._exchanges if not all(meant.value for meant in each.message.meant)]
        is_met = all(each.holds(outcome.get(slot, "")) for slot, each in self._meant.items())
        return is_met and all(each.is_read for each in unvalued)

    def _outcome(self, chat: Chat) -> dict[str, str] | None:
        """The cells and values that the agent has settled on, once it has."""
        conversation = chat.conversation
        for act in conversation.last:
            if isinstance(act, said.ReadBack | said.Refused):
                return act.booking.entity | act.booking.details
        row = None if self._domain.details else conversation.focus(self._domain)
        is_asked = any(isinstance(each, said.Ask | said.Check) for each in conversation.questions)
        return row.cells if row and not is_asked else None

    def _wish(self) -> Filled | None:
        """About columns that have not come up yet or, in a form, about its slots."""
        return self._any_of([each for each in self._frames if self._is_a_new_wish(each)])

    def _is_a_new_wish(self, fitted: Fitted) -> bool:
        is_unprompted = not (fitted.frame.is_answer or fitted.frame.is_question)
        searches = any(each.searched or not self._domain.searched for each in fitted.fields)
        return (
            is_unprompted and searches and self._meant.keys().isdisjoint(each.slot for each in fitted.fields)
        )

    def _reply(self, chat: Chat) -> Filled:
        questions, topic = chat.conversation.questions, chat.conversation.topic
        if topic is not self._domain or (questions and questions[-1].domain != topic.name):
            return self._naming_the_domain()
        if questions and (reply := self._reply_to(questions[-1])):
            return reply
        return Filled(BOOK_IT, []) if self._domain.details else self._naming_the_domain()

    def _reply_to(self, question: said.SystemAct) -> Filled | None:
        match question:
            case said.Ask(slot=slot):
                return self._answer(self._domain.fields[slot])
            case said.Check(wish=wish):
                return Filled(YES if self._means(wish) else NO, [])
            case said.AskToRelax(wish=wish):
                return Filled(NO if self._means(wish) else YES, [])
            case said.OfferBooking():
                return Filled(YES, [])
        return None

    def _answer(self, each: Field) -> Filled:
        if filled := self._any_of(self._answers.get(each, [])):
            return filled
        if each.detail:
            examples = each.listed or [each.vocabulary.text(code) for code in each.choices]
            words = self._rng.choice(examples)
        else:
            words = items_of(each, each.column.known(each.texts[self._row]))[0]
        value = value_of(each, words)
        return Filled(words, [Meant(each, "=", value)]) if value else Filled(ANY_WILL_DO, [])

    def _means(self, wish: Constraint) -> bool:
        meant = self._meant.get(wish.slot)
        return bool(
            meant and meant.is_heard_in(Inform(self._domain.name, wish.slot, wish.values, wish.operator))
        )

    def _naming_the_domain(self) -> Filled:
        return Filled(LOOKING_FOR.format(noun=noun_of(self._domain)), [])

    def _any_of(self, frames: list[Fitted]) -> Filled | None:
        for fitted in self._rng.sample(frames, min(len(frames), _TRIES)):
            if (filled := fitted.fill(self._domain, self._row, self._rng)) and self._is_in_order(filled):
                return filled
        return None

    def _is_in_order(self, filled: Filled) -> bool:
        """A stay does not end before it begins."""
        values = {slot: each.value for slot, each in self._meant.items()}
        values |= {each.field.slot: each.value for each in filled.meant}
        start, end = span_of(self._domain) or ("", "")
        is_period = start in values and end in values and self._domain.fields[end].kind != "number"
        return not is_period or values[start] < values[end]
