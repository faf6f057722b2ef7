"""The ledger of a conversation's bookings, and the only place that calls the owner's hooks.

A booking goes from a draft to a read-back, and stands once the user has agreed to exactly that.
"""

import hashlib
from base64 import b32encode
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

import msgspec
from msgspec.structs import replace

from rejoinder.agent import replies as agent
from rejoinder.agent.booking import Booking, Hooks, Refusal
from rejoinder.agent.replies import SystemAct
from rejoinder.agent.sources.base import Row
from rejoinder.agent.state import ConversationState
from rejoinder.dialogue.formats.writing import UNKNOWN, reference
from rejoinder.errors import RejoinderError
from rejoinder.tasks.task import Domain
from rejoinder.tasks.values import loose

MOST_BOOKINGS = 50


class Ledger:
    def __init__(self, state: ConversationState, hooks: Hooks, said: list[SystemAct]) -> None:
        self.state, self.hooks, self.said = state, hooks, said
        self.failure: Exception | None = None
        """What a hook raised in this turn. It is raised again unless something was written."""
        self.written = False

    def standing(self, domain: str = "") -> list[Booking]:
        return [booking for booking in self.state.bookings if domain in ("", booking.domain)]

    def with_key(self, key: str) -> Booking | None:
        return next((booking for booking in self.state.bookings if booking.key == key), None)

    def draw_up(
        self, domain: Domain, row: Row, details: Mapping[str, str], replaces: Booking | None
    ) -> Booking:
        """A booking that is not made yet. Its key stays the same until the desk has answered it."""
        state = self.state
        booking = Booking(
            domain.name,
            row.number if domain.has_table else None,
            {slot: cell or UNKNOWN for slot, cell in row.cells.items()},
            {each.slot: details[each.slot] for each in domain.details if each.slot in details},
            replaces.reference if replaces else None,
            simulated=not self.hooks.book,
            conversation=state.id,
            caller=state.caller,
            name=row.cells[domain.label.slot] if domain.label else "",
            row_key=row.key,
        )
        request = _request(booking)
        digest = _digest([state.id, request, state.answered.get(request, 0)])
        booking.key = digest.hex()
        booking.reference = b32encode(digest[:5]).decode() if state.reads_back else reference(row.number or 0)
        return booking

    def is_free(self, booking: Booking) -> bool | None:
        """None without a hook to ask. A no is passed on to the user."""
        if not self.hooks.available:
            return None
        try:
            answer = self._call(self.hooks.available, booking, bool | Refusal, "True, False or a Refusal")
        except Exception as error:
            self.failure = error
            return None
        if answer is not True:
            self._refuse(booking, answer)
        return answer is True

    def book(self, booking: Booking, replaces: Booking | None) -> bool:
        """Make a booking that the user has agreed to. False if the desk refuses it or fails."""
        state = self.state
        answer: Any = True
        if len(state.bookings) >= MOST_BOOKINGS and not replaces:
            answer = Refusal(f"One conversation may hold {MOST_BOOKINGS} bookings.")
        elif replaces and not (replaces.simulated or self.hooks.book):
            answer = Refusal("The booking desk is not connected.")
        elif self.hooks.book:
            try:
                answer = self._call(
                    self.hooks.book, booking, str | bool | Refusal, "a reference, True or False"
                )
            except Exception as error:
                return self._fail(booking, error, cancelling=False)
        request = _request(booking)
        state.answered = state.answered | {request: state.answered.get(request, 0) + 1}
        if not answer or isinstance(answer, Refusal):
            self._refuse(booking, answer)
            return False
        booking = replace(booking, reference=answer) if isinstance(answer, str) else booking
        state.bookings = (*(other for other in state.bookings if other is not replaces), booking)
        self.said.append(agent.Booked(booking.domain, booking, replaces))
        self.written = True
        return True

    def can_cancel(self, booking: Booking) -> bool:
        return booking.simulated or self.hooks.cancel is not None

    def cancel(self, booking: Booking) -> bool:
        """Cancel a booking, as the user has agreed."""
        try:
            hook = self.hooks.cancel
            done = booking.simulated or bool(hook and self._call(hook, booking, bool, "True or False"))
        except Exception as error:
            return self._fail(booking, error, cancelling=True)
        if done:
            self.state.bookings = tuple(other for other in self.state.bookings if other is not booking)
            self.written = True
        self.said.append((agent.Cancelled if done else agent.NotCancelled)(booking.domain, booking))
        return done

    def _call(self, hook: Callable[[Booking], Any], booking: Booking, kinds: Any, expected: str) -> Any:
        if not isinstance(answer := hook(deepcopy(booking)), kinds):
            raise RejoinderError(f"the booking hook returned {answer!r}. Return {expected}.")
        return answer

    def _refuse(self, booking: Booking, answer: Any) -> None:
        refusal = answer if isinstance(answer, Refusal) else Refusal()
        alternatives = [
            {slot: str(value) for slot, value in details.items() if slot in booking.details}
            for details in refusal.alternatives[:10]
        ]
        self.said.append(
            agent.Refused(booking.domain, booking, refusal.reason, tuple(filter(None, alternatives)))
        )

    def _fail(self, booking: Booking, error: Exception, cancelling: bool) -> bool:
        self.failure = error
        self.said.append(agent.DeskFailed(booking.domain, booking, cancelling))
        return False


def has_reference(booking: Booking, text: str) -> bool:
    return text == booking.key or loose(text) == loose(booking.reference)


def _request(booking: Booking) -> str:
    return _digest([booking.domain, booking.row_key, booking.details, booking.replaces])[:8].hex()


def _digest(parts: Any) -> bytes:
    return hashlib.blake2b(msgspec.json.encode(parts), digest_size=16).digest()
