"""Whether a message is about the search, a booking in the making, or one that stands."""

from contextlib import suppress

from rejoinder.agent.booking import Booking
from rejoinder.agent.conversation import Conversation
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.english.answers import (
    asks_to_confirm,
    puts_off,
    speaks_of_a_booking,
)
from rejoinder.english.dates import bare_weekday
from rejoinder.english.values import read_value
from rejoinder.tasks.values import InvalidValueError, words_of


def with_nothing_booked(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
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


def about_the_search(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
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


def without_idle_indifference(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    """A value outweighs "I don't mind" on the same slot."""
    given = {
        (act.domain, act.slot) for act in acts if isinstance(act, user.Inform) and act.operator != "is not"
    }
    return [act for act in acts if not (isinstance(act, user.DontCare) and (act.domain, act.slot) in given)]


def with_a_new_search(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    """With a new wish and no word of booking, "I changed my mind" gives nothing up."""
    informs = [act for act in acts if isinstance(act, user.Inform) and act.domain and not act.operator]
    searches = any(conversation.task.require(act.domain, "act").fields[act.slot].searched for act in informs)
    if not searches or speaks_of_a_booking(text) or "mind" not in words_of(text):
        return acts
    return [act for act in acts if not isinstance(act, user.Decline)]


def with_a_new_value(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    """In "the party is on the 7th, can you move it?" a day that no booking has is the new one."""
    described, bookings = [act for act in acts if isinstance(act, user.Identify)], conversation.bookings
    if len(described) != 1 or len(bookings) != 1 or user.Amend not in map(type, acts):
        return acts
    (old,), (booking,) = described, bookings
    if given := [act.slot for act in acts if isinstance(act, user.Inform)]:  # it can only be that booking
        return [act for act in acts if act is not old or old.slot not in given]
    new = user.Inform(booking.domain, old.slot, (old.value,))
    return [new if act is old else act for act in acts] if _is_new_to(booking, old, conversation) else acts


def unless_put_off(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    """Whoever is not booking yet is asked for no more details."""
    is_heard = any(isinstance(act, user.Pause | user.Decline | user.Bye | user.Cancel) for act in acts)
    if is_heard or conversation.bookings or not (conversation.topic and puts_off(text)):
        return acts
    others = (act for act in acts if not isinstance(act, user.Affirm | user.Book))
    return [*others, user.Decline(conversation.topic.name)]


def _as_a_booking(act: UserAct, topic: str, booked: set[str]) -> UserAct:
    is_idle = isinstance(act, user.Recall) and not act.reference and (act.domain or topic) not in booked
    return user.Book(act.domain or topic) if is_idle and (act.domain or not booked) else act


def _is_new_to(booking: Booking, act: user.Identify, conversation: Conversation) -> bool:
    each = conversation.task.require(booking.domain, "booking").find(act.slot)
    with suppress(InvalidValueError):
        if each and each.detail and bare_weekday(act.value) is None:
            return read_value(each, act.value, conversation.now()) != booking.details[act.slot]
    return False
