"""What is said in passing, beside the answer to a question, undoes nothing that was settled."""

from contextlib import suppress

from msgspec.structs import replace

from rejoinder.agent import replies as said
from rejoinder.agent.conversation import Conversation
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.english.answers import (
    accepts_a_row,
    asks_to_confirm,
    meant_instead,
    named_instead,
    opens_with_no,
    puts_off,
    shrugs,
    speaks_of_a_booking,
)
from rejoinder.english.assent import is_bare_yes, leans_to_yes
from rejoinder.english.clauses import asks_about, may_close, may_correct, nights_in
from rejoinder.english.cues import whole_number
from rejoinder.english.dates import bare_weekday
from rejoinder.english.slots import counts_nights, span_of
from rejoinder.english.time_cues import is_vague_time
from rejoinder.english.values import read_value
from rejoinder.tasks.task import Field
from rejoinder.tasks.values import InvalidValueError, loose, words_of

_SURE = 0.9
"""The confidence that a value said in passing needs, to change a detail that is settled."""


def without_slips(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    """A value outweighs "I don't mind" on the same slot. A name that only seems to be one is quoted back."""
    if (accepts_a_row(text) and _awaits_a_choice(conversation)) or (not acts and is_bare_yes(text)):
        return [user.Affirm()]
    if answer := _short_answer(text, conversation):
        return [answer]
    acts = _with_nothing_booked(text, conversation, _without_the_day_of_declining(text, acts))
    acts = _without_idle_indifference(_about_the_search(text, conversation, acts))
    acts = _with_a_new_value(conversation, _with_a_new_search(text, conversation, acts))
    acts = _with_length_of_stay(text, conversation, _unless_misread_again(text, conversation, acts))
    if conversation.questions and user.Bye in map(type, acts) and not may_close(text):
        acts = _as_an_answer(text, acts)
    return _for_the_question(text, conversation, _unless_put_off(text, conversation, acts))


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


def _without_the_day_of_declining(text: str, acts: list[UserAct]) -> list[UserAct]:
    """ "I'm not booking today" rules out no day."""
    if not (puts_off(text) and "today" in words_of(text)):
        return acts
    return [act for act in acts if not _is_only("today", act)]


def _with_nothing_booked(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    """Then "confirm the booking" asks for one, and "try Tuesday instead" changes none."""
    topic = conversation.topic
    if not (topic and conversation.focus(topic)):
        return acts
    if asks_to_confirm(text):
        booked = {booking.domain for booking in conversation.bookings}
        return [_as_a_booking(act, topic.name, booked) for act in acts]
    if conversation.bookings or speaks_of_a_booking(text) or user.Inform not in map(type, acts):
        return acts
    return [act for act in acts if not (isinstance(act, user.Amend) and not act.reference)]


def _as_a_booking(act: UserAct, topic: str, booked: set[str]) -> UserAct:
    is_idle = isinstance(act, user.Recall) and not act.reference and (act.domain or topic) not in booked
    return user.Book(act.domain or topic) if is_idle and (act.domain or not booked) else act


def _unless_put_off(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    """Whoever is not booking yet is asked for no more details."""
    is_heard = any(isinstance(act, user.Pause | user.Decline | user.Bye | user.Cancel) for act in acts)
    if is_heard or conversation.bookings or not (conversation.topic and puts_off(text)):
        return acts
    others = (act for act in acts if not isinstance(act, user.Affirm | user.Book))
    return [*others, user.Decline(conversation.topic.name)]


def _for_the_question(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    match conversation.questions:
        case [*_, said.Check()] if opens_with_no(text) and user.Negate not in map(type, acts):
            return [user.Negate(), *(act for act in acts if not isinstance(act, user.Affirm))]
        case [*_, said.Check() as check] if set(map(type, acts)) == {user.Negate} and named_instead(text):
            return [*acts, user.Unmatched(check.domain, named_instead(text))]
        case [said.Ask() as question] if not may_correct(text):
            return [_unless_in_passing(act, question, conversation, acts) for act in acts]
        case [said.ReadBack() as question]:
            return _as_a_correction(question, conversation, acts)
        case [*_, said.Offer() | said.OfferBooking()]:
            return [_as_a_choice(text, act, conversation) for act in acts]
    return acts


def _awaits_a_choice(conversation: Conversation) -> bool:
    """Whether a row is in view, and nothing else has been asked."""
    is_offered = all(isinstance(each, said.Offer | said.OfferBooking) for each in conversation.questions)
    return bool(is_offered and conversation.topic and conversation.focus(conversation.topic))


def _about_the_search(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    """In mid-search, with nothing booked, "scrap that" and "forget the full groom" are about wishes."""
    topic = conversation.topic
    wished = conversation.state.domains[topic.name].constraints if topic else {}
    if not wished or conversation.bookings or speaks_of_a_booking(text):
        return acts
    kept: list[UserAct] = [
        user.DontCare(act.domain, act.slot) if isinstance(act, user.Identify) and act.slot in wished else act
        for act in acts
        if not isinstance(act, user.Cancel)
    ]
    return kept or acts


def _unless_misread_again(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    """Whoever says "no, I mean" was not asking what has just been answered."""
    asked = [act for act in acts if not isinstance(act, user.Negate)]
    earlier = [replace(act, of=()) if isinstance(act, user.Request) else act for act in conversation.heard]
    is_answered = bool(asked) and all(isinstance(act, user.Request | user.Sort) for act in asked)
    if not (is_answered and (words := meant_instead(text)) and set(asked) == set(earlier)):
        return acts
    return [user.Unmatched(asked[0].domain, words, question=True)]


def _with_a_new_search(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    """With a new wish and no word of booking, "I changed my mind" gives nothing up."""
    informs = [act for act in acts if isinstance(act, user.Inform) and act.domain and not act.operator]
    searches = any(conversation.task.require(act.domain, "act").fields[act.slot].searched for act in informs)
    if not searches or speaks_of_a_booking(text) or "mind" not in words_of(text):
        return acts
    return [act for act in acts if not isinstance(act, user.Decline)]


def _with_a_new_value(conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    """In "the party is on the 7th, can you move it?" a day that no booking has is the new one."""
    described = [act for act in acts if isinstance(act, user.Identify)]
    kinds, bookings = set(map(type, acts)), conversation.bookings
    if len(described) != 1 or len(bookings) != 1 or user.Amend not in kinds:
        return acts
    (old,) = described
    if given := [act.slot for act in acts if isinstance(act, user.Inform)]:  # it can only be that booking
        return [act for act in acts if act is not old or old.slot not in given]
    each = conversation.task.require(bookings[0].domain, "booking").find(old.slot)
    new = user.Inform(bookings[0].domain, old.slot, (old.value,))
    with suppress(InvalidValueError):
        if each and each.detail and bare_weekday(old.value) is None:
            is_new = read_value(each, old.value, conversation.now()) != bookings[0].details[old.slot]
            return [new if act is old and is_new else act for act in acts]
    return acts


def _as_a_correction(
    question: said.ReadBack, conversation: Conversation, acts: list[UserAct]
) -> list[UserAct]:
    """With a new value, "I changed my mind" does not give the booking up."""
    if any(_gives_a_detail(act, question, conversation) for act in acts):
        return [act for act in acts if not isinstance(act, user.Decline)]
    return acts


def _without_idle_indifference(acts: list[UserAct]) -> list[UserAct]:
    given = {
        (act.domain, act.slot) for act in acts if isinstance(act, user.Inform) and act.operator != "is not"
    }
    return [act for act in acts if not (isinstance(act, user.DontCare) and (act.domain, act.slot) in given)]


def _with_length_of_stay(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    """Where a stay has two dates and no slot for its nights, "3 nights" is no price and no party."""
    domain, found = conversation.task.find(next((a.domain for a in acts if a.domain), "")), nights_in(text)
    span = domain and span_of(domain)
    if not (domain and found and span) or any(map(counts_nights, domain.details)):
        return acts
    length, number = found
    is_said_once = words_of(text).count(number.lower()) == 1
    others = [act for act in acts if not (is_said_once and _is_only(number, act))]
    if any(isinstance(act, user.Total) for act in others):
        nights = whole_number(number)
        return [replace(act, quantity=nights) if isinstance(act, user.Total) else act for act in others]
    has_end = any(isinstance(act, user.Inform) and act.slot == span[1] for act in others)
    is_dated = domain.fields[span[1]].kind == "date"
    return [*others, user.Inform(domain.name, span[1], (length,))] if is_dated and not has_end else others


def _is_only(number: str, act: UserAct) -> bool:
    values = act.values if isinstance(act, user.Inform) else (getattr(act, "words", ""),)
    return values == (number,)


def _as_an_answer(text: str, acts: list[UserAct]) -> list[UserAct]:
    """A reply with no closing word ends nothing: "yes, I like the sound of that" is a yes."""
    others: list[UserAct] = [act for act in acts if not isinstance(act, user.Bye | user.Thank)]
    return [user.Affirm()] if not others and leans_to_yes(text) else others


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


def _unless_in_passing(
    act: UserAct, question: said.Ask, conversation: Conversation, acts: list[UserAct]
) -> UserAct:
    """In "May 8th. I am a stubborn Taurus" the question is answered, and the rest renames nobody."""
    if not isinstance(act, user.Inform) or act.domain != question.domain or act.slot == question.slot:
        return act
    is_answered = any(isinstance(other, user.Inform) and other.slot == question.slot for other in acts)
    each = conversation.task.require(act.domain, "act").fields[act.slot]
    if is_answered and act.values and _unsettles(each, act, conversation):
        return user.Unmatched(act.domain, act.values[0])
    return act


def _unsettles(each: Field, act: user.Inform, conversation: Conversation) -> bool:
    """Whether it would replace a name, or is doubtful and would change a detail that was given."""
    if _replaces_a_name(each, act.values[0], conversation):
        return True
    if act.confidence >= _SURE and not is_vague_time(act.values[0]):
        return False
    held = conversation.state.domains[act.domain].details.get(each.slot)
    with suppress(InvalidValueError):
        return bool(held) and read_value(each, act.values[0], conversation.now()) != held
    return False


def _replaces_a_name(each: Field, value: str, conversation: Conversation) -> bool:
    """That of a person, or that of the row by one that the table lacks."""
    state = conversation.state.domains[each.domain.name]
    if each.detail:
        return each.kind == "person" and loose(state.details.get(each.slot) or value) != loose(value)
    return each is each.domain.label and bool(state.draft and state.named) and not each.column.spelling(value)
