"""Asking for a booking or declining one, asking what is free, and hearing what stands."""

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.booking import Booking
from rejoinder.agent.events import Events, owe
from rejoinder.agent.flows import form, ledger, listing
from rejoinder.agent.flows.booking import drop
from rejoinder.agent.flows.identification import bookings_described
from rejoinder.agent.flows.resuming import interrupt
from rejoinder.agent.flows.rows import in_view
from rejoinder.agent.flows.search import constrain, withdraw
from rejoinder.agent.handlers import times
from rejoinder.agent.handlers.questions import request
from rejoinder.agent.sources.base import Row
from rejoinder.agent.state import Draft
from rejoinder.agent.turn import DomainTurn, Turn
from rejoinder.dialogue import acts as user
from rejoinder.english.slots import stock_of
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.task import Field


def book(turn: Turn, act: user.Book) -> Events:
    """A plain request is left to the booking flow, which first needs the rest of the turn."""
    part = turn.about(act.domain)
    if not part.domain.details:
        yield owe(agent.Remark(part.name, "cannot_book"))
    elif (act.additional or act.back) and not part.has(user.Amend):
        yield events.Raised(part.name)
        if part.state.draft and _names_another(part):
            yield from interrupt(turn, part.name)
        yield events.DetailsReplaced(part.name, part.details)
        yield events.Drafted(part.name, Draft(asked=True))
        if act.back and part.standing:
            yield from _turn_back(part, part.standing[-1])


def decline(part: DomainTurn, act: user.Decline) -> Events:
    """If it is too late, the reply says what stands, and offers to cancel what was just booked."""
    turn = part.turn
    yield events.Declined(part.name)
    if any(isinstance(question, agent.ReadBackCancel) for question in turn.before.questions):
        yield from _keep(turn)
    elif doubts := [
        doubt for doubt in turn.state.doubts if doubt.domain == part.name and not doubt.cancelling
    ]:
        yield events.Drafted(part.name, None)
        yield owe(doubts[-1])
        yield from ledger.read_back_cancellation(turn, doubts[-1].booking)
    elif part.state.draft or not part.booked_here:
        yield from drop(part)
    else:
        yield owe(agent.Standing(part.name, tuple(part.booked_here)))
        for booking in agent.bookings_made(turn.before.last):
            yield from ledger.read_back_cancellation(turn, booking)


def availability(part: DomainTurn, act: user.Availability) -> Events:
    state = part.state
    if not (part.diary or part.turn.backend.hooks.available) and (stock := stock_of(part.domain)):
        yield from _tell_stock(part, stock)
    elif not part.domain.details:
        yield owe(agent.Remark(part.name, "cannot_book"))
    elif part.diary:
        yield from times.availability(part, part.diary)
    elif part.domain.has_table and not state.named and state.count > 1:
        yield from listing.show(part)
    elif state.focus and not _is_only_a_search(part):
        yield from _tell_whether_free(part, state.focus)


def recall(turn: Turn, act: user.Recall) -> Events:
    state = turn.state
    if not act.reference:
        yield owe(agent.Standing("", tuple(state.standing(act.domain) or state.bookings)))
        yield from map(owe, state.doubts)
    elif meant := bookings_described(turn, state.bookings, act.reference, []):
        yield owe(agent.Standing("", tuple(meant)))
    else:
        yield owe(agent.UnknownReference("", act.reference))


def identify(turn: Turn, act: user.Identify) -> Events:
    """`cancel` and `amend` use these up. One that is left asks to hear the booking."""
    meant = bookings_described(turn, turn.state.bookings, "", turn.all(user.Identify))
    if not turn.has(user.Recall):
        yield owe(agent.Standing("", tuple(meant or turn.state.bookings)))


def _keep(turn: Turn) -> Events:
    """In answer to "Shall I cancel it?", "leave it" keeps the booking."""
    for question in turn.before.questions:
        if isinstance(question, agent.ReadBackCancel):
            yield owe(turn.state.doubt_about(question.booking) or agent.Remark(question.domain, "kept"))


def _is_only_a_search(part: DomainTurn) -> bool:
    """With no hook to ask, "anything on tomorrow?" is answered by the row that matches."""
    is_search = part.turn.in_words and bool(part.informed) and not (part.has_name or part.state.named)
    return is_search and not part.turn.backend.hooks.available


def _tell_stock(part: DomainTurn, stock: Field) -> Events:
    if in_view(part):
        yield from request(part, user.Request(part.name, stock.slot))
    elif part.state.count:
        yield from listing.show(part, columns=[stock.slot])


def _tell_whether_free(part: DomainTurn, row: Row) -> Events:
    details = {slot: value for slot, value in (part.details | part.mentioned).items() if value}
    booking, is_free = ledger.draw_up(part, row, details, None), None
    yield events.Named(part.name)
    if not form.missing_slots(part.domain, details):
        is_free = yield from ledger.check_free(part, booking)
    if is_free is not False:
        yield owe(agent.Free(part.name, booking.name, details, is_free))


def _names_another(part: DomainTurn) -> bool:
    focus = part.state.focus if part.state.named else None
    names = [name for act in part.all(user.Inform) if act.slot == part.label for name in act.values]
    return focus is not None and bool(
        part.misses(focus, [Constraint(part.label, "contains", (n,)) for n in names])
    )


def _turn_back(part: DomainTurn, last: Booking) -> Events:
    """Start from the last booking, with its ends swapped and its times left open."""
    schema, fields = part.domain.schema, part.domain.fields
    ends = schema.differ[0] if schema.differ else tuple(schema.takes)
    swapped = dict(zip(ends, reversed(ends), strict=True)) if len(ends) == 2 else {}
    kept = {slot: value for slot, value in last.details.items() if fields[slot].kind not in ("time", "date")}
    yield events.DetailsReplaced(part.name, {swapped.get(slot, slot): value for slot, value in kept.items()})
    yield from _search_back(
        part, {swapped[slot]: last.entity[slot] for slot in swapped if slot in last.entity}
    )


def _search_back(part: DomainTurn, ends: dict[str, str]) -> Events:
    if ends:
        yield from withdraw(part, list(part.state.constraints))
    for slot, place in ends.items():
        yield from constrain(part, part.domain.fields[slot], Constraint(slot, "is", (place,)))
