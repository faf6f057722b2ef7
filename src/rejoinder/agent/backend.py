"""Where bookings become real: the only place that calls the owner's hooks."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from rejoinder.agent.booking import Booking, Hooks, Refusal
from rejoinder.english import reasons
from rejoinder.errors import RejoinderError


class Backend:
    """`book` and `cancel` write, and are called only through the gate of approval.py."""

    def __init__(self, hooks: Hooks) -> None:
        self.hooks = hooks

    @property
    def is_simulated(self) -> bool:
        return not self.hooks.book

    def is_free(self, booking: Booking) -> bool | Refusal | None:
        """None if there is no way to tell."""
        if not self.hooks.available:
            return None
        return _call(self.hooks.available, booking, bool | Refusal, "True, False or a Refusal")

    def book(self, booking: Booking, replaces: Booking | None) -> str | bool | Refusal:
        """As the hook answers. If this raises, the booking is in doubt."""
        if self.hooks.book:
            return _call(self.hooks.book, booking, str | bool | Refusal, "a reference, True or False")
        if replaces and not replaces.simulated:
            return Refusal(reasons.NOT_CONNECTED)
        return True

    def can_cancel(self, booking: Booking) -> bool:
        return booking.simulated or self.hooks.cancel is not None

    def cancel(self, booking: Booking) -> bool:
        if booking.simulated or not self.hooks.cancel:
            return booking.simulated
        return _call(self.hooks.cancel, booking, bool, "True or False")


def _call(hook: Callable[[Booking], Any], booking: Booking, kinds: Any, expected: str) -> Any:
    if not isinstance(answer := hook(deepcopy(booking)), kinds):
        raise RejoinderError(f"the booking hook returned {answer!r}. Return {expected}.")
    return answer
