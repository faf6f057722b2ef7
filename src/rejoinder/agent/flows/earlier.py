"""Bookings of other conversations: those of the same caller, and those whose reference the user can prove.

This runs before the handlers, which then find such a booking among the conversation's own.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.booking import Booking
from rejoinder.agent.events import Events, owe
from rejoinder.agent.flows.identification import has_reference
from rejoinder.agent.turn import Turn
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.english.values import read_email, read_phone
from rejoinder.tasks.values import InvalidValueError

if TYPE_CHECKING:
    from rejoinder.agent.calendar.records import Records

MOST_RECALLED = 25
_MOST_CONTACTS = 2
"""Of a turn. One may be the old number, and the other its replacement."""
_ABOUT_BOOKINGS = (user.Recall, user.Amend, user.Cancel)
_ASIDES = (user.Greet, user.Pause, user.Help, user.Repeat, user.OffTopic, user.Affirm)
_CLOSINGS = (user.Thank, user.Bye, user.Negate, user.Handoff)
_VALUES = (user.Inform, user.Identify, user.Unmatched, user.Adjust, user.Until)


def take_up(turn: Turn, heard: Sequence[UserAct], attempted: Collection[str]) -> Sequence[UserAct]:
    """The acts that are left for the handlers. None is, while a reference is unproved."""
    if not (records := turn.backend.records):
        return heard
    if not attempted:  # a turn that is taken again must find what it found at first
        turn.apply(_drop_ended(turn, records))
    acts = _with_waiting(turn, list(heard))
    if not any(isinstance(act, _ABOUT_BOOKINGS) for act in acts):
        return acts
    turn.apply(_adopt(turn, records.of_caller(turn.state.caller, turn.now)))
    if reference := _strange_reference(turn, acts):
        return _looked_up(turn, records, reference, acts)
    if records.are_kept and _is_at_a_loss(turn):
        turn.apply([owe(agent.Standing("", ()))])
        return _wait(turn, acts, "")
    return acts


def others_of_caller(turn: Turn) -> list[Booking]:
    """All that this user has booked, here or before, for a read-back to mention."""
    records, own = turn.backend.records, turn.state.bookings
    earlier = records.of_caller(turn.state.caller, turn.now) if records else []
    return [*own, *(_as_ours(turn, each) for each in earlier if not turn.state.booking_with(each.key))]


def _drop_ended(turn: Turn, records: "Records") -> Events:
    for booking in records.ended(turn.state.bookings):
        yield events.BookingLapsed(booking.domain, booking.key)
        yield owe(agent.Lapsed(booking.domain, booking))


def _adopt(turn: Turn, bookings: Sequence[Booking]) -> Events:
    for booking in sorted(bookings[-MOST_RECALLED:], key=lambda each: each.starts, reverse=True):
        if not turn.state.booking_with(booking.key):
            yield events.BookingRecalled(booking.domain, _as_ours(turn, booking))


def _as_ours(turn: Turn, booking: Booking) -> Booking:
    """The other conversation's id would open it, and its caller's data is not this user's to see."""
    return replace(booking, conversation=turn.state.id, caller=turn.state.caller)


def _strange_reference(turn: Turn, acts: Sequence[UserAct]) -> str:
    """The first that none of this conversation's bookings has."""
    known = [*turn.state.bookings, *(doubt.booking for doubt in turn.state.doubts)]
    references = (act.reference for act in acts if isinstance(act, _ABOUT_BOOKINGS) and act.reference)
    return next((text for text in references if not any(has_reference(each, text) for each in known)), "")


def _is_at_a_loss(turn: Turn) -> bool:
    """Nothing here could be what the user wants to hear, change or cancel."""
    state = turn.state
    return not (
        state.bookings
        or state.doubts
        or any(p.draft or p.details or p.browsing for p in state.domains.values())
    )


def _looked_up(turn: Turn, records: "Records", reference: str, acts: list[UserAct]) -> list[UserAct]:
    contacts = dict(list(_contacts(turn, acts).items())[-_MOST_CONTACTS:])
    found = records.look_up(reference, set(contacts.values()), turn.state.id, turn.state.caller, turn.now)
    if isinstance(found, bool):
        return _wait(turn, acts, reference) if found else _refuse(turn, acts)
    booking, proof = found
    turn.apply(_adopt(turn, [booking]))
    amends = any(isinstance(act, user.Amend) for act in acts)
    spent = [act for act, contact in contacts.items() if contact == proof or not amends]
    return [act for act in acts if act not in spent]


def _wait(turn: Turn, acts: Sequence[UserAct], reference: str) -> list[UserAct]:
    """One reply serves a reference that is unknown and one that needs proof, so it tells neither."""
    rest = [act for act in acts if isinstance(act, user.Greet | user.Pause | user.Handoff)]
    waiting = tuple(act for act in acts if not isinstance(act, (*_ASIDES, *_CLOSINGS)))
    contacts = [each for each in turn.task.fields if each.detail and each.kind in ("phone", "email")]
    domain = contacts[0].domain.name if contacts else ""
    slots = tuple(each.slot for each in contacts if each.domain.name == domain)
    turn.apply(
        [events.Postponed("", waiting), owe(agent.UnknownReference(domain, reference, slots, asks=True))]
    )
    return list(rest)


def _refuse(turn: Turn, acts: Sequence[UserAct]) -> list[UserAct]:
    turn.apply([owe(agent.Remark("", "too_many_guesses"))])
    return [act for act in acts if isinstance(act, user.Handoff)]


def _with_waiting(turn: Turn, acts: list[UserAct]) -> list[UserAct]:
    """An answer to "what is its reference?" or to the request for proof, with the acts that waited for it."""
    asked = [each for each in turn.before.questions if isinstance(each, agent.UnknownReference)]
    waiting = list(turn.before.waiting)
    if not (asked and waiting):
        return acts
    content = [act for act in acts if not isinstance(act, (*_ASIDES, *_CLOSINGS, user.Open))]
    if not content:
        return _without_an_answer(turn, acts, waiting, asked[0])
    if not all(isinstance(act, (*_VALUES, *_ABOUT_BOOKINGS)) for act in content):
        return acts
    if any(isinstance(act, user.Inform) and _is_search(turn, act) for act in content):
        return acts
    proofs = _contacts(turn, content)
    if proofs:  # a wrong one gives way
        waiting = [act for act in waiting if act not in _contacts(turn, waiting[-1:])]
    return _merged(waiting, [act for act in content if act not in proofs], asked[0]) + list(proofs)


def _without_an_answer(
    turn: Turn, acts: list[UserAct], waiting: list[UserAct], asked: agent.UnknownReference
) -> list[UserAct]:
    if any(isinstance(act, _CLOSINGS) for act in acts):
        turn.apply([events.QuestionsDropped("")])
    else:
        turn.apply([events.Postponed("", tuple(waiting)), owe(asked)])
    return acts


def _merged(waiting: list[UserAct], content: list[UserAct], asked: agent.UnknownReference) -> list[UserAct]:
    """A new reference goes to what the user wanted done, unless they now want something else."""
    typed = [act for act in content if isinstance(act, user.Unmatched) and _may_be_reference(act.words)]
    references = [*(getattr(act, "reference", "") for act in content), *(act.words for act in typed)]
    reference = next(filter(None, references), asked.reference)
    if any(isinstance(act, user.Amend | user.Cancel) for act in content):
        waiting = [act for act in waiting if not isinstance(act, _ABOUT_BOOKINGS)]
    acts = [*waiting, *(act for act in content if act not in typed and not isinstance(act, user.Recall))]
    return [replace(act, reference=reference) if isinstance(act, _ABOUT_BOOKINGS) else act for act in acts]


def _may_be_reference(words: str) -> bool:
    return " " not in words and (words.isupper() or any(map(str.isdigit, words))) and len(words) > 2


def _is_search(turn: Turn, act: user.Inform) -> bool:
    domain = turn.task.find(act.domain)
    each = domain.find(act.slot) if domain else None
    return each is not None and each.searched and each is not each.domain.label


def _contacts(turn: Turn, acts: Sequence[UserAct]) -> dict[UserAct, str]:
    """Whatever slot a reader has put a phone number or an email address in."""
    found: dict[UserAct, str] = {}
    slots = {each.slot for each in turn.task.fields if each.kind in ("phone", "email")}
    for act in acts:
        texts = [act.words] if isinstance(act, user.Unmatched) else []
        if isinstance(act, user.Inform | user.Identify) and act.slot in slots:
            texts = list(act.values[:1]) if isinstance(act, user.Inform) else [act.value]
        for text in texts:
            with suppress(InvalidValueError):
                found[act] = read_email(text) if "@" in text else read_phone(text)
    return found
