"""A conversation goes on over a task that has been changed and trained again."""

from collections.abc import Iterator

from msgspec.structs import replace

from rejoinder.agent.booking import Booking
from rejoinder.agent.state import ConversationState, DomainState
from rejoinder.errors import RejoinderError
from rejoinder.tasks.task import Domain, Task


def fitted_to(task: Task, state: ConversationState) -> ConversationState:
    """What the task no longer has is forgotten, and so is the open question. Bookings stand."""
    if all(_has(task, name, slots) for name, slots in _slots_used(state)):
        return state
    _require_task(task, state)
    domains = {domain.name: domain for domain in task.domains}
    doubts = [replace(d, booking=described_by(domains[d.domain], d.booking)) for d in state.doubts]
    return ConversationState(
        state.format,
        state.id,
        state.caller,
        state.secret,
        state.turns,
        state.reads_back,
        {name: _fitted_part(domains[name], part) for name, part in state.domains.items() if name in domains},
        bookings=tuple(described_by(domains[booking.domain], booking) for booking in state.bookings),
        doubts=tuple(doubts),
        answered=state.answered,
    )


def described_by(domain: Domain, booking: Booking) -> Booking:
    """With only the slots that the domain has now. A store keeps it whole, and gives it so to the hook."""
    entity = {slot: cell for slot, cell in booking.entity.items() if slot in domain.fields}
    details = {slot: value for slot, value in booking.details.items() if slot in domain.schema.book}
    return replace(booking, entity=entity, details=details)


def _bookings(state: ConversationState) -> list[Booking]:
    return [*state.bookings, *(doubt.booking for doubt in state.doubts)]


def _slots_used(state: ConversationState) -> Iterator[tuple[str, list[str]]]:
    for name, part in (*state.domains.items(), *state.suspended):
        yield (
            name,
            [*part.constraints, *part.details, *part.bounds, *(part.focus.cells if part.focus else ())],
        )
    for booking in _bookings(state):
        yield booking.domain, [*booking.details, *booking.entity]
    for question in state.questions:
        if slot := getattr(question, "slot", ""):
            yield question.domain, [slot]


def _has(task: Task, name: str, slots: list[str]) -> bool:
    return name in task.schema.domains and task.require(name, "").fields.keys() >= set(slots)


def _require_task(task: Task, state: ConversationState) -> None:
    gone = [name for name in state.domains if name not in task.schema.domains]
    needed = [booking.domain for booking in _bookings(state) if booking.domain not in task.schema.domains]
    if len(gone) == len(state.domains):
        needed += gone
    if needed:
        raise RejoinderError(
            f"the saved conversation is about {needed[0]!r}, which {task.name} does not have. "
            "It is of another task, or that domain was removed."
        )


def _fitted_part(domain: Domain, part: DomainState) -> DomainState:
    """A booking in the making keeps its details, and has to be asked for again."""
    constraints = {slot: held for slot, held in part.constraints.items() if slot in domain.fields}
    details = {slot: value for slot, value in part.details.items() if slot in domain.schema.book}
    return DomainState(constraints=constraints, details=details)
