"""The agent's typed acts as four strings. See docs/agent.md."""

from collections.abc import Iterable, Iterator, Mapping

from rejoinder.agent import replies as agent
from rejoinder.agent.booking import Booking
from rejoinder.agent.replies import SystemAct
from rejoinder.dialogue.formats.wire import REFERENCE
from rejoinder.dialogue.formats.writing import UNKNOWN
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.schema.definition import GENERAL
from rejoinder.tasks.task import Task

Triple = tuple[str, str, str]
"""Intent, slot and value."""
_LABEL = "\0label"


def write_reply(task: Task, acts: Iterable[SystemAct], with_names: bool) -> list[list[str]]:
    """A corpus names a booking's entity in an act of its own, so `with_names` is off by its convention."""
    return [
        strings for act in acts for part in _by_booking(act) for strings in _strings(task, part, with_names)
    ]


def _by_booking(act: SystemAct) -> list[SystemAct]:
    """Bookings that stand may be of several domains."""
    if isinstance(act, agent.Standing) and act.bookings:
        return [agent.Standing(booking.domain, (booking,), act.which) for booking in act.bookings]
    return [act]


def _strings(task: Task, act: SystemAct, with_names: bool) -> Iterator[list[str]]:
    domain = task.find(act.domain)
    for intent, slot, value in _triples(act, domain.schema.booked_intent if domain else "Book", with_names):
        each = domain and (domain.label if slot == _LABEL else domain.fields.get(slot))
        if each or slot != _LABEL:
            yield [intent, domain.name if domain else GENERAL, each.wire if each else slot, value]


def _triples(act: SystemAct, booked: str, with_names: bool) -> Iterator[Triple]:
    """This is long because it is a table: one case for each act, and no case depends on another."""
    intent = type(act).__name__
    match act:
        case agent.Tell(slot=slot, value=value):
            yield "Inform", slot, value or UNKNOWN
        case agent.Offer(entity=entity):
            yield "Recommend" if act.suggested else "Inform", _LABEL, entity
        case agent.Remark(kind=kind):
            yield kind, "none", "none"
        case agent.Ask(slot=slot):
            yield "Request", slot, "?"
        case agent.OfferBooking():
            yield "OfferBook", "none", "none"
        case agent.Count(count=count):
            yield "Inform", "Choice", str(count)
        case agent.Booked(booking=booking):
            yield from _booking(booked, booking, with_names, booking.reference)
        case agent.Standing(bookings=[standing]):
            yield from _booking("Which" if act.which else booked, standing, with_names, standing.reference)
        case agent.Noted(wishes=wishes):
            yield from _wishes("Inform", wishes)
        case agent.NoMatch(wishes=wishes):
            yield from _wishes("NoOffer", wishes) if wishes else [("NoOffer", "none", "none")]
        case agent.Withdrawn(wishes=wishes):
            yield from _wishes(intent, wishes)
        case agent.Check(wish=wish) | agent.AskToRelax(wish=wish):
            yield from _wishes(intent, [wish])
        case agent.UnknownName(name=name):
            yield "NoOffer", _LABEL, name
        case agent.Invalid(slot=slot, value=value) | agent.Caution(slot=slot, value=value):
            yield intent, slot, value
        case agent.ReadBack(booking=booking, gives_up=old):
            yield from _booking("Confirm", booking, True)
            yield from [("Replaces", REFERENCE, old.reference)] if old else []
        case agent.ReadBackCancel(booking=booking):
            yield from _booking("ConfirmCancel", booking, True, booking.reference)
        case agent.Cancelled(booking=booking) | agent.NotCancelled(booking=booking):
            yield intent, REFERENCE, booking.reference
        case (
            agent.DeskFailed(booking=booking)
            | agent.InDoubt(booking=booking)
            | agent.Dependent(booking=booking)
            | agent.Clash(booking=booking)
            | agent.Lapsed(booking=booking)
        ):
            yield from _booking(intent, booking, True)
        case agent.Refused(booking=booking):
            yield from _booking("NoBook", booking, False)
            yield from [("Reason", "none", act.reason)] if act.reason else []
            yield from (triple for details in act.alternatives for triple in _cells("Alternative", details))
        case agent.Free(free=free):
            yield intent, "none", "yes" if free else UNKNOWN
        case agent.Listing(rows=rows) | agent.Comparison(rows=rows):
            yield from [("Winner", _LABEL, name) for name in getattr(act, "winners", ())]
            for row in rows:
                yield from _cells("List", {_LABEL: row.entity} | row.cells)
                yield from _wishes("Misses", row.misses)
        case agent.Verdict(slot=slot, value=value):
            yield "Affirm" if act.holds else "Negate", slot, value
        case agent.Sum(slot=slot, value=value):
            yield from [("Inform", slot, value), ("Total", slot, act.total)]
        case agent.Values(slot=slot, values=values):
            yield from ((intent, slot, value) for value in values)
        case agent.Figure(slot=slot, values=values):
            yield from ((act.statistic.title(), slot, value) for value in values)
        case agent.UnknownReference(reference=reference):
            yield (intent, REFERENCE, reference) if reference else ("Request", REFERENCE, "?")
            yield from (("Request", slot, "?") for slot in act.contacts if reference)
        case agent.FreeTimes(times=times):
            yield from (
                triple for each in times for triple in _cells("List", {_LABEL: each.entity} | each.details)
            )
        case agent.Unavailable(when=when):
            yield from [*_wishes("NoBook", when), ("Reason", "none", act.why)]
        case agent.Hours(hours=hours):
            yield intent, "none", hours
        case agent.CannotTell(words=words):
            yield intent, "none", words
        case _:
            yield intent, getattr(act, "slot", "") or "none", "none"


def _booking(intent: str, booking: Booking, named: bool, reference: str = "") -> Iterator[Triple]:
    yield from _cells(intent, ({_LABEL: booking.name} if named else {}) | booking.details)
    yield from [(intent, REFERENCE, reference)] if reference else []


def _cells(intent: str, cells: Mapping[str, str]) -> Iterator[Triple]:
    return ((intent, slot, value or UNKNOWN) for slot, value in cells.items())


def _wishes(intent: str, wishes: Iterable[Constraint]) -> Iterator[Triple]:
    return ((intent, wish.slot, value) for wish in wishes for value in wish.values)
