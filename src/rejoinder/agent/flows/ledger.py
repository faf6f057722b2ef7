"""The ledger of a conversation's bookings. Its two writes both go through the gate."""

import hashlib
from base64 import b32encode
from collections.abc import Generator, Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.approval import Proposal
from rejoinder.agent.booking import Booking, Refusal
from rejoinder.agent.events import Event, Events, owe
from rejoinder.agent.flows import form
from rejoinder.agent.sources.base import Row
from rejoinder.agent.turn import DomainTurn, Turn
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.formats.writing import UNKNOWN
from rejoinder.english import reasons
from rejoinder.english.slots import is_price
from rejoinder.tasks.task import Domain

MOST_BOOKINGS = 50
_MOST_ALTERNATIVES = 10


def draw_up(part: DomainTurn, row: Row, details: Mapping[str, str], replaces: Booking | None) -> Booking:
    """A booking that is not made yet. Its key stays the same until the backend has answered it."""
    state, domain = part.turn.state, part.domain
    booking = Booking(
        domain.name,
        row.number if domain.has_table else None,
        {slot: cell or UNKNOWN for slot, cell in row.cells.items()},
        {each.slot: details[each.slot] for each in domain.details if each.slot in details},
        replaces.reference if replaces else None,
        simulated=part.turn.backend.is_simulated,
        conversation=state.id,
        caller=state.caller,
        name=part.name_of(row),
        row_key=row.key,
    )
    request = _request(booking)
    digest = _digest([state.id + state.secret, request, state.answered.get(request, 0)])
    booking.starts, booking.ends = form.period(part, booking, replaces) if state.reads_back else ("", "")
    return replace(booking, key=digest.hex(), reference=b32encode(digest[:5]).decode())


def proposal_to_book(domain: Domain, booking: Booking) -> Proposal:
    """A yes is to the price that was read back too."""
    prices = tuple(cell for slot, cell in booking.entity.items() if is_price(domain.fields[slot]))
    return Proposal(("book", booking.key, prices), booking.domain, user.Book)


def proposal_to_cancel(booking: Booking) -> Proposal:
    return Proposal(("cancel", booking.key), booking.domain, user.Cancel)


def proposal_of(turn: Turn, question: agent.Write) -> Proposal:
    if agent.is_cancelling(question):
        return proposal_to_cancel(question.booking)
    return proposal_to_book(turn.task.require(question.domain, "booking"), question.booking)


def check_free(part: DomainTurn, booking: Booking) -> Generator[Event, None, bool | None]:
    """None if the backend cannot tell. A no is passed on to the user."""
    try:
        answer = part.turn.backend.is_free(booking)
    except Exception as error:
        yield events.HookFailed(part.name, error)
        return None
    if answer is None or answer is True:
        return answer
    yield owe(_refused(booking, answer))
    return False


def book(part: DomainTurn, booking: Booking, replaces: Booking | None) -> Events:
    turn = part.turn
    if len(turn.state.bookings) >= MOST_BOOKINGS and not replaces:
        yield owe(_refused(booking, Refusal(reasons.TOO_MANY_BOOKINGS.format(most=MOST_BOOKINGS))))
        return
    try:
        answer = turn.gate.run(
            proposal_to_book(part.domain, booking),
            lambda: turn.backend.book(booking, replaces, bool(turn.state.secret)),
        )
    except Exception as error:
        yield from _failed(booking, error, cancelling=False)
        return
    yield events.BackendAnswered(part.name, _request(booking), booking.key)
    if not answer or isinstance(answer, Refusal):
        yield owe(_refused(booking, answer))
        return
    booking = replace(booking, reference=answer) if isinstance(answer, str) else booking
    yield events.BookingMade(part.name, booking, replaces)
    yield owe(agent.Booked(part.name, booking, replaces))
    yield from tell_answers(part, booking)


def cancel(turn: Turn, booking: Booking) -> Events:
    try:
        is_done = turn.gate.run(proposal_to_cancel(booking), lambda: turn.backend.cancel(booking))
    except Exception as error:
        yield from _failed(booking, error, cancelling=True)
        return
    if not is_done:
        yield owe(_not_cancelled(turn, booking))
        return
    if not turn.state.booking_with(booking.key):  # it was in doubt, and its key is now spent
        yield events.BackendAnswered(booking.domain, _request(booking), booking.key)
    yield events.BookingEnded(booking.domain, booking.key)
    yield owe(agent.Cancelled(booking.domain, booking))


def read_back_cancellation(turn: Turn, booking: Booking, differs: bool = False) -> Events:
    if turn.backend.can_cancel(booking):
        yield owe(agent.ReadBackCancel(booking.domain, booking, differs))
    else:
        yield owe(_not_cancelled(turn, booking))


def tell_answers(part: DomainTurn, booking: Booking) -> Events:
    """What a domain without a table answers to a booking, such as the taxi's car."""
    for slot in part.domain.schema.answers:
        yield owe(agent.Tell(part.name, "", slot, booking.entity[slot]))


def _not_cancelled(turn: Turn, booking: Booking) -> agent.InDoubt | agent.NotCancelled:
    """Of a booking in doubt, it cannot be said that it stands."""
    return turn.state.doubt_about(booking) or agent.NotCancelled(booking.domain, booking)


def _refused(booking: Booking, answer: Any) -> agent.Refused:
    refusal = answer if isinstance(answer, Refusal) else Refusal()
    alternatives = [
        {slot: str(value) for slot, value in details.items() if slot in booking.details}
        for details in refusal.alternatives[:_MOST_ALTERNATIVES]
    ]
    return agent.Refused(booking.domain, booking, refusal.reason, tuple(filter(None, alternatives)))


def _failed(booking: Booking, error: Exception, cancelling: bool) -> Events:
    yield events.HookFailed(booking.domain, error)
    yield events.Doubted(booking.domain, agent.InDoubt(booking.domain, booking, cancelling))
    yield owe(agent.DeskFailed(booking.domain, booking, cancelling))


def _request(booking: Booking) -> str:
    return _digest([booking.domain, booking.row_key, booking.details, booking.replaces])[:8].hex()


def _digest(parts: Any) -> bytes:
    return hashlib.blake2b(msgspec.json.encode(parts), digest_size=16).digest()
