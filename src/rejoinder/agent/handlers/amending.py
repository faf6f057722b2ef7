"""Which booking, or which draft, "change it" is about. The turn's other acts then make the change."""

from collections.abc import Sequence

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.booking import Booking
from rejoinder.agent.events import Events, owe
from rejoinder.agent.flows.booking import enter
from rejoinder.agent.flows.identification import Description, being_amended, bookings_described, fits
from rejoinder.agent.flows.resuming import start_amendment
from rejoinder.agent.flows.search import withdraw
from rejoinder.agent.turn import GENERAL_ACTS, DomainTurn, Turn
from rejoinder.dialogue import acts as user


def amend(turn: Turn, act: user.Amend) -> Events:
    part = turn.about(act.domain)
    described = _descriptions(part)
    candidates = turn.state.bookings if act.reference else part.standing
    meant = bookings_described(turn, candidates, act.reference, described)
    if not (act.reference or (meant and described)) and _is_correction(part):
        yield from _correct_draft(part)
        return
    yield events.Used("", tuple(described))
    if len(meant := _narrowed(part, meant)) == 1:
        yield from _amend_one(turn.about(meant[0].domain), meant[0])
    else:
        yield from _wait_for_booking(part, act, meant or candidates)


def _descriptions(part: DomainTurn) -> list[Description]:
    """In "from Friday to Thursday" the first of a slot's two values picks out the booking."""
    informs = part.all(user.Inform)
    overridden = [
        act
        for place, act in enumerate(informs)
        if any(later.slot == act.slot for later in informs[place + 1 :])
        and any(fits(part.turn, booking, act) for booking in part.standing)
    ]
    return [*part.all(user.Identify), *overridden]


def _narrowed(part: DomainTurn, bookings: list[Booking]) -> list[Booking]:
    """Those of the row that the turn names; and of those, the one that is being changed or was just made."""
    of_rows = [act for act in part.all(user.Inform) if not part.domain.fields[act.slot].detail]
    bookings = bookings_described(part.turn, bookings, "", of_rows) or bookings
    just_made = agent.bookings_made(part.turn.before.last)
    return being_amended(part.turn, bookings) or [each for each in bookings if each in just_made] or bookings


def _is_correction(part: DomainTurn) -> bool:
    """Whether it is about what is being arranged, and not about a booking that stands."""
    state = part.state
    if part.standing:
        return bool(
            state.draft and not state.draft.replaces and state.draft.stage in ("confirming", "on hold")
        )
    return bool(state.draft or state.details or (state.constraints and _changes_search(part)))


def _changes_search(part: DomainTurn) -> bool:
    return any(not part.domain.fields[act.slot].detail for act in part.all(user.Inform))


def _correct_draft(part: DomainTurn) -> Events:
    yield events.Used("", tuple(part.all(user.Identify)))
    if all(isinstance(act, (user.Amend, *GENERAL_ACTS)) for act in part.acts):
        if part.state.draft:
            yield enter(part, "on hold")
        yield owe(agent.Remark(part.name, "ask_change"))


def _amend_one(part: DomainTurn, booking: Booking) -> Events:
    yield events.Raised(part.name)
    if part.amended != booking:
        yield from start_amendment(part.turn, booking)
    yield enter(part, "choosing")
    names_one = any(act.slot == part.label for act in part.all(user.Inform))
    if not names_one and (_changes_search(part) or part.has(user.Another)):
        yield from withdraw(part, [part.label])


def _wait_for_booking(part: DomainTurn, act: user.Amend, candidates: Sequence[Booking]) -> Events:
    """The change waits until it is known which booking it is for. It never becomes a new one."""
    yield events.Used("", (act,))
    yield events.Postponed("", tuple(other for other in part.acts if not isinstance(other, GENERAL_ACTS)))
    if act.reference:
        yield owe(agent.UnknownReference("", act.reference))
    elif candidates:
        yield owe(agent.Standing(part.name, tuple(candidates), "amend"))
    else:
        yield owe(agent.Standing("", part.turn.state.bookings))
