"""A message as the answer to the question that is open."""

from msgspec.structs import replace

from rejoinder.agent import replies as said
from rejoinder.agent.conversation import Conversation
from rejoinder.agent.planner.reply import MOST_ASKINGS
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.dialogue.formats.wire import LONGEST_STRING
from rejoinder.english.answers import (
    accepts_a_row,
    meant_instead,
    named_instead,
    opens_with_no,
    shrugs,
)
from rejoinder.english.assent import is_bare_yes, leans_to_yes
from rejoinder.english.clauses import asks_about, may_close, may_correct, sentences_of
from rejoinder.english.values import read_value
from rejoinder.talk.repairs.passing import unless_in_passing
from rejoinder.tasks.values import InvalidValueError

_SAYS_NOTHING = (user.Unmatched, user.OffTopic, user.Greet, user.Open)


def plain_answer(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    """The acts of a message whose few words are all that it says. Empty for any other."""
    if (accepts_a_row(text) and _awaits_a_choice(conversation)) or (not acts and is_bare_yes(text)):
        return [user.Affirm()]
    answer = _short_answer(text, conversation)
    return [answer] if answer else []


def after_a_shrug(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    """ "I'm easy. What is the price?" answers one question before it asks another."""
    first = "".join(sentences_of(text)[:1])
    if not isinstance(shrug := _short_answer(first, conversation), user.DontCare):
        return acts
    if any(isinstance(act, user.Inform | user.DontCare) and act.slot == shrug.slot for act in acts):
        return acts
    return [shrug, *(act for act in acts if not (isinstance(act, user.Unmatched) and act.words in first))]


def unless_misread_again(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    """Whoever says "no, I mean" was not asking what has just been answered."""
    asked = [act for act in acts if not isinstance(act, user.Negate)]
    earlier = [replace(act, of=()) if isinstance(act, user.Request) else act for act in conversation.heard]
    is_answered = bool(asked) and all(isinstance(act, user.Request | user.Sort) for act in asked)
    if not (is_answered and (words := meant_instead(text)) and set(asked) == set(earlier)):
        return acts
    return [user.Unmatched(asked[0].domain, words, question=True)]


def without_early_goodbye(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    """A reply with no closing word ends nothing: "yes, I like the sound of that" is a yes."""
    if not conversation.questions or user.Bye not in map(type, acts) or may_close(text):
        return acts
    others: list[UserAct] = [act for act in acts if not isinstance(act, user.Bye | user.Thank)]
    return [user.Affirm()] if not others and leans_to_yes(text) else others


def for_the_question(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    match conversation.questions:
        case [*_, said.Check()] if opens_with_no(text) and user.Negate not in map(type, acts):
            return [user.Negate(), *(act for act in acts if not isinstance(act, user.Affirm))]
        case [*_, said.Check() as check] if set(map(type, acts)) == {user.Negate} and named_instead(text):
            return [*acts, user.Unmatched(check.domain, named_instead(text))]
        case [said.Ask() as question] if not may_correct(text):
            return [unless_in_passing(act, question, conversation, acts) for act in acts]
        case [said.ReadBack() as question]:
            return _as_a_correction(question, conversation, acts)
        case [*_, said.Offer() | said.OfferBooking()]:
            return [_as_a_choice(text, act, conversation) for act in acts]
    return acts


def as_typed(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    """When the second answer to a question is not understood either, all of it is the value.

    The slot's own parser may still refuse it, and the reply shows what was taken.
    """
    asked = [question for question in conversation.questions if isinstance(question, said.Ask)]
    is_last_try = len(asked) == 1 and conversation.state.repeats >= MOST_ASKINGS - 1
    if not (is_last_try and text.strip() and all(_says_nothing(act, conversation) for act in acts)):
        return acts
    if text.rstrip().endswith("?"):
        return acts
    return [user.Inform(asked[0].domain, asked[0].slot, (text.strip()[:LONGEST_STRING],))]


def _awaits_a_choice(conversation: Conversation) -> bool:
    """Whether a row is in view, and nothing else has been asked."""
    is_offered = all(isinstance(each, said.Offer | said.OfferBooking) for each in conversation.questions)
    return bool(is_offered and conversation.topic and conversation.focus(conversation.topic))


def _short_answer(text: str, conversation: Conversation) -> UserAct | None:
    """To a question about a slot, "I'll take it" and "don't know" are no value."""
    match conversation.questions:
        case [said.Ask(domain=name, slot=slot)]:
            domain = conversation.task.require(name, "ask")
            if accepts_a_row(text) and domain.fields[slot].detail:
                return user.Book(name)
            if shrugs(text) and domain.fields[slot].searched and slot not in domain.schema.required:
                return user.DontCare(name, slot)
    return None


def _as_a_correction(
    question: said.ReadBack, conversation: Conversation, acts: list[UserAct]
) -> list[UserAct]:
    """With a new value, "I changed my mind" does not give the booking up."""
    if any(_gives_a_detail(act, question, conversation) for act in acts):
        return [act for act in acts if not isinstance(act, user.Decline)]
    return acts


def _gives_a_detail(act: UserAct, question: said.ReadBack, conversation: Conversation) -> bool:
    """One that the booking does not have yet."""
    if not (isinstance(act, user.Inform) and act.domain == question.domain and act.operator is None):
        return False
    each, held = conversation.task.require(act.domain, "act").fields[act.slot], question.booking.details
    try:
        return each.detail and read_value(each, "".join(act.values[:1]), conversation.now()) != held.get(
            act.slot
        )
    except InvalidValueError:
        return False


def _as_a_choice(text: str, act: UserAct, conversation: Conversation) -> UserAct:
    """Another row that is named in answer to an offer, with no question about it, is the one to book."""
    if not (isinstance(act, user.Describe) and len(act.of) == 1 and isinstance(act.of[0], str)):
        return act
    domain = conversation.task.find(act.domain)
    if not (domain and domain.label) or asks_about(text, act.of[0]):
        return act
    return user.Inform(act.domain, domain.label.slot, (act.of[0],))


def _says_nothing(act: UserAct, conversation: Conversation) -> bool:
    """A detail of another slot that was also the whole of the last answer is no news."""
    asked = [question.slot for question in conversation.questions if isinstance(question, said.Ask)]
    earlier = [(each.slot, each.values) for each in conversation.heard if isinstance(each, user.Inform)]
    is_repeated = isinstance(act, user.Inform) and act.slot not in asked and (act.slot, act.values) in earlier
    return is_repeated or isinstance(act, _SAYS_NOTHING)
