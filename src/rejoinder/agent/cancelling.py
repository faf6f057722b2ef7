"""Which standing booking a user wants to cancel."""

from collections.abc import Sequence
from datetime import datetime

from rejoinder.agent import replies as agent
from rejoinder.agent.booking import Booking
from rejoinder.agent.ledger import Ledger, has_reference
from rejoinder.agent.replies import SystemAct
from rejoinder.dialogue.acts import Cancel, Inform
from rejoinder.english.values import InvalidValueError, read_value
from rejoinder.tasks.task import Task
from rejoinder.tasks.values import loose


def question_for(
    task: Task, ledger: Ledger, act: Cancel, described: Sequence[Inform], now: datetime
) -> SystemAct:
    """The read-back of the booking that fits the description, or the question which one is meant."""

    def fits(booking: Booking) -> bool:
        if act.reference:
            return has_reference(booking, act.reference)
        return all(_has(task, booking, part, now) for part in described if part.domain == booking.domain)

    standing = ledger.standing(act.domain) or ledger.standing()
    meant = [booking for booking in standing if act.domain in ("", booking.domain) and fits(booking)]
    match meant or standing:
        case [booking] if ledger.can_cancel(booking):
            return agent.ReadBackCancel(booking.domain, booking, differs=not meant)
        case [booking]:
            return agent.NotCancelled(booking.domain, booking)
        case several:
            return agent.Standing(act.domain, tuple(several), "cancel" if several else "")


def _has(task: Task, booking: Booking, part: Inform, now: datetime) -> bool:
    each = task.require(booking.domain, "booking").fields[part.slot]
    held = loose((booking.entity | booking.details).get(part.slot, ""))
    try:
        values = [loose(read_value(each, text, now)) for text in part.values]
    except InvalidValueError:
        return False
    found = any(value in held if each.kind == "text" else value == held for value in values)
    return found != (part.operator == "is not")
