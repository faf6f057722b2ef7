"""Which booking, or which draft, "cancel" is about. This reads back, and flows/writes.py cancels."""

from collections.abc import Sequence

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.booking import Booking
from rejoinder.agent.events import Events, owe
from rejoinder.agent.flows.booking import drop
from rejoinder.agent.flows.identification import Description, being_amended, bookings_described, fits
from rejoinder.agent.flows.ledger import read_back_cancellation
from rejoinder.agent.turn import Turn
from rejoinder.dialogue import acts as user


def cancel(turn: Turn, act: user.Cancel) -> Events:
    state = turn.state
    candidates = [*state.bookings, *(doubt.booking for doubt in state.doubts if not doubt.cancelling)]
    described = _descriptions(turn, candidates)
    yield events.Used("", tuple(described))
    if act.reference:
        yield from _by_reference(turn, act.reference, candidates)
    elif _is_about_a_draft(turn, act, described, candidates):
        yield from _drop_draft(turn, act.domain or state.topic)
    else:
        yield from _by_description(turn, act, described, candidates)


def _descriptions(turn: Turn, candidates: Sequence[Booking]) -> list[Description]:
    """The acts that pick out the booking. The rest of "cancel it and find me a Thai place" is a search."""
    rebooked = {act.domain for act in turn.all(user.Book)}
    values: list[user.Inform | user.Open] = [*turn.all(user.Inform), *turn.all(user.Open)]
    own = [act for act in values if act.domain not in rebooked and _describes(turn, act, candidates)]
    return [*turn.all(user.Identify), *own]


def _describes(turn: Turn, act: user.Inform | user.Open, candidates: Sequence[Booking]) -> bool:
    if any(fits(turn, booking, act) for booking in candidates):
        return True
    if isinstance(act, user.Open):
        return False
    each = turn.task.require(act.domain, "act").fields[act.slot]
    return each.detail or each is each.domain.label


def _is_about_a_draft(
    turn: Turn, act: user.Cancel, described: Sequence[Description], candidates: Sequence[Booking]
) -> bool:
    """It is about a new booking that has just been read back, or about any draft while nothing stands."""
    part = turn.state.domains.get(act.domain or turn.state.topic)
    if not (part and part.draft) or part.draft.replaces:
        return False
    if not _in_domain(candidates, act.domain):
        return True
    is_bare = not (described or act.all or turn.state.doubts)
    return is_bare and part.draft.stage in ("confirming", "on hold")


def _drop_draft(turn: Turn, name: str) -> Events:
    """It may have been one that stands after all, so those are stated."""
    yield events.Declined(name)
    yield from drop(turn.about(name))
    if turn.state.bookings:
        yield owe(agent.Standing("", turn.state.bookings))


def _by_reference(turn: Turn, reference: str, candidates: Sequence[Booking]) -> Events:
    if meant := bookings_described(turn, candidates, reference, []):
        yield from read_back_cancellation(turn, meant[-1])
    else:
        yield owe(agent.UnknownReference("", reference))


def _by_description(
    turn: Turn, act: user.Cancel, described: Sequence[Description], candidates: Sequence[Booking]
) -> Events:
    in_domain = _in_domain(candidates, act.domain)
    meant = bookings_described(turn, in_domain, "", described)
    if not (described or act.all):
        meant = being_amended(turn, meant) or meant
    if meant and act.all:
        for booking in meant:
            yield from read_back_cancellation(turn, booking)
    else:
        yield from _one_of(turn, meant or in_domain or candidates, differs=not meant)


def _one_of(turn: Turn, choices: Sequence[Booking], differs: bool) -> Events:
    if len(choices) == 1:
        yield from read_back_cancellation(turn, choices[0], differs)
    else:
        yield owe(agent.Standing("", tuple(choices), "cancel" if choices else ""))


def _in_domain(bookings: Sequence[Booking], name: str) -> list[Booking]:
    return [booking for booking in bookings if name in ("", booking.domain)]
