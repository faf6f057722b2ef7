"""The stack of flows: one booking interrupts another, and what follows when it ends."""

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.booking import Booking
from rejoinder.agent.events import Events, owe
from rejoinder.agent.flows.booking import advance, return_to
from rejoinder.agent.flows.search import refresh
from rejoinder.agent.state import Draft
from rejoinder.agent.turn import Turn
from rejoinder.tasks.values import loose


def interrupt(turn: Turn, name: str) -> Events:
    """Make room for another booking in a domain. One that is half done is kept for later."""
    yield events.Raised(name)
    part = turn.state.domains[name]
    if name in turn.state.open_drafts() and (part.details or part.named):
        yield events.Suspended(name)
    yield events.Drafted(name, None)
    yield events.DetailsReplaced(name, {})


def start_amendment(turn: Turn, booking: Booking) -> Events:
    yield from interrupt(turn, booking.domain)
    yield events.Drafted(booking.domain, Draft(replaces=booking.key, asked=True))
    yield events.Declined(booking.domain, False)
    yield from return_to(turn.about(booking.domain), booking)


def resume(turn: Turn) -> Events:
    """Carry on the latest draft that is still open."""
    state = turn.state
    if state.suspended and (name := state.suspended[-1][0]) not in state.open_drafts():
        yield events.Resumed(name)
        yield events.Raised(name)
    for name in state.open_drafts()[-1:]:
        part = turn.about(name)
        yield events.Raised(name)
        yield owe(agent.Resumption(name, part.name_of(part.state.focus) if part.state.named else ""))
        yield from refresh(part)
        yield from advance(part)


def follow_dependents(turn: Turn) -> Events:
    """A taxi to a restaurant that was given up still stands. If the dinner moved, offer to move it too."""
    for act in turn.owed:
        if isinstance(act, agent.Cancelled):
            yield from _follow(turn, act.booking, None)
        elif isinstance(act, agent.Booked) and act.gave_up and act.gave_up.name != act.booking.name:
            yield from _follow(turn, act.gave_up, act.booking)


def _follow(turn: Turn, old: Booking, new: Booking | None) -> Events:
    for booking in turn.state.bookings:
        if not (slots := _slots_naming(turn, booking, old)):
            continue
        yield owe(agent.Dependent(booking.domain, booking, old.name))
        if new and booking.domain not in turn.state.open_drafts():
            yield from start_amendment(turn, booking)
            yield events.DetailsReplaced(booking.domain, dict.fromkeys(slots, new.name))
            yield from advance(turn.about(booking.domain))


def _slots_naming(turn: Turn, booking: Booking, other: Booking) -> list[str]:
    takes = turn.task.require(booking.domain, "booking").schema.takes
    slots = [slot for slot, domains in takes.items() if other.domain in domains]
    return [slot for slot in slots if loose(booking.details.get(slot, "")) == loose(other.name)]
