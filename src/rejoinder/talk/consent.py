"""Consent in text: a message agrees to a read-back by its own words, whatever a reader makes of them."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from rejoinder.agent import replies as said
from rejoinder.agent.booking import Booking
from rejoinder.agent.conversation import Conversation
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.english.assent import Action, is_bare_yes, is_plain_yes, leans_to_yes
from rejoinder.tasks.task import Task

_UNSURE = 0.5


def is_agreement(text: str, conversation: Conversation) -> bool:
    """Whether a read-back awaits an answer, and the message is a plain yes to all of it."""
    read_backs = _read_backs(conversation)
    values = [value for each in read_backs for value in _values(conversation.task, each.booking)]
    return bool(read_backs) and all(is_plain_yes(text, values, _action(each)) for each in read_backs)


def takes_an_offer(text: str, conversation: Conversation) -> bool:
    """Whether a bare yes answers a question on which nothing is written. That needs no reader."""
    kinds = said.Offer, said.OfferBooking, said.Check, said.AskToRelax
    return any(isinstance(each, kinds) for each in conversation.questions) and is_bare_yes(text)


def with_benefit_of_doubt(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    """A reply that opens or closes with a yes gets one more question, even if a reader heard a refusal."""
    if not any(leans_to_yes(text, _action(each)) for each in _read_backs(conversation)):
        return acts
    refusals = (user.Affirm, user.Negate, user.Decline, user.Bye, user.OffTopic, user.Pause)
    return [user.Affirm(confidence=_UNSURE), *(act for act in acts if not isinstance(act, refusals))]


def without_consent(acts: Sequence[UserAct]) -> list[UserAct]:
    """The same acts, of which none is sure enough for anything to be written."""
    return [
        replace(act, confidence=min(act.confidence, _UNSURE))
        if isinstance(act, user.Affirm | user.Book | user.Cancel)
        else act
        for act in acts
    ]


def _read_backs(conversation: Conversation) -> list[said.Write]:
    return [each for each in conversation.questions if isinstance(each, said.WRITES)]


def _action(read_back: said.Write) -> Action:
    if said.is_cancelling(read_back):
        return "cancel"
    return "amend" if read_back.booking.replaces else "book"


def _values(task: Task, booking: Booking) -> Iterator[str]:
    """A number goes with its slot's name, so that two of them cannot change places."""
    fields = task.require(booking.domain, "booking").fields
    yield booking.name
    for slot, value in booking.details.items():
        yield f"{value} {slot}" if fields[slot].kind == "number" else value
