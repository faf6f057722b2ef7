"""Words of time that no reader needs to learn: "later", "with anyone", "for 3 nights"."""

from msgspec.structs import replace

from rejoinder.agent.conversation import Conversation
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.english.answers import (
    puts_off,
)
from rejoinder.english.clauses import nights_in
from rejoinder.english.cues import whole_number
from rejoinder.english.hours import OPENING_HOURS, asks_for_hours, is_about_hours
from rejoinder.english.periods import direction_in_time, means_anyone
from rejoinder.english.slots import counts_nights, span_of
from rejoinder.tasks.task import Domain, Field
from rejoinder.tasks.values import words_of


def step_in_time(text: str, conversation: Conversation) -> list[UserAct]:
    """The acts of a message that only asks for a later or an earlier time. Empty for any other."""
    domain, direction = _with_calendar(conversation), direction_in_time(text)
    if not (domain and direction):
        return []
    is_earlier, is_by_day = direction
    timing, part = domain.schema.timing, conversation.state.domains.get(domain.name)
    step = user.Step(domain.name, timing.day if is_by_day else timing.start_slots[-1], is_earlier)
    if part and (part.draft or part.details):
        return [step]
    return [user.Amend(domain.name), step] if conversation.state.standing(domain.name) else []


def with_anyone(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    """Beside a question about times, "anyone" leaves the row under discussion."""
    domain = _with_calendar(conversation)
    if not (domain and domain.label and means_anyone(text, domain.name)):
        return acts
    slots = {getattr(act, "slot", "") for act in acts}
    is_about_times = user.Availability in map(type, acts) or not slots.isdisjoint(domain.schema.timing.slots)
    if domain.label.slot in slots or not is_about_times:
        return acts
    rest = [
        act for act in acts if not (isinstance(act, user.Unmatched) and means_anyone(act.words, domain.name))
    ]
    return [*rest, user.DontCare(domain.name, domain.label.slot)]


def with_hours(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    """ "When do you close?" is about the calendar's hours, and asks for no free time."""
    domain = _with_calendar(conversation)
    if not (domain and asks_for_hours(text)):
        return acts
    rest = [act for act in acts if not _stands_for_hours(act)]
    return [*rest, user.Unmatched(domain.name, OPENING_HOURS, question=True)]


def without_the_day_of_declining(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    """ "I'm not booking today" rules out no day."""
    if not (puts_off(text) and "today" in words_of(text)):
        return acts
    return [act for act in acts if not _is_only("today", act)]


def with_length_of_stay(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    """Where a stay has two dates and no slot for its nights, "3 nights" is no price and no party."""
    domain, found = conversation.task.find(next((a.domain for a in acts if a.domain), "")), nights_in(text)
    span = domain and span_of(domain)
    if not (domain and found and span) or any(map(counts_nights, domain.details)):
        return acts
    length, number = found
    is_said_once = words_of(text).count(number.lower()) == 1
    others = [act for act in acts if not (is_said_once and _is_only(number, act))]
    return _with_nights(others, domain.fields[span[1]], length, number)


def _with_nights(acts: list[UserAct], end: Field, length: str, number: str) -> list[UserAct]:
    """They multiply a price that is asked for, or else give the stay its end."""
    if user.Total in map(type, acts):
        nights = whole_number(number)
        return [replace(act, quantity=nights) if isinstance(act, user.Total) else act for act in acts]
    if end.kind != "date" or any(isinstance(act, user.Inform) and act.slot == end.slot for act in acts):
        return acts
    return [*acts, user.Inform(end.domain.name, end.slot, (length,))]


def _is_only(number: str, act: UserAct) -> bool:
    values = act.values if isinstance(act, user.Inform) else (getattr(act, "words", ""),)
    return values == (number,)


def _stands_for_hours(act: UserAct) -> bool:
    if isinstance(act, user.Unmatched):
        return is_about_hours(act.words)
    return isinstance(act, user.Availability | user.OffTopic | user.Help)


def _with_calendar(conversation: Conversation) -> Domain | None:
    """The topic, or the only domain."""
    domains = conversation.task.domains
    domain = conversation.topic or (domains[0] if len(domains) == 1 else None)
    return domain if domain and domain.schema.calendar else None
