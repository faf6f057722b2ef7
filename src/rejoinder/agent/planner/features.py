"""What the policy is told of a domain, once the handlers and the flows have run."""

from contextlib import suppress

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.flows.search import blocking_slots
from rejoinder.agent.policy.features import DomainFeatures
from rejoinder.agent.sources.base import SourceDownError
from rejoinder.agent.turn import DomainTurn
from rejoinder.dialogue import acts as user


def features_of(part: DomainTurn) -> DomainFeatures:
    state = part.state
    return DomainFeatures(
        domain=part.domain,
        constraints=state.constraints,
        details=state.details,
        informed={*part.informed, *part.mentioned},
        requested=part.requested,
        matches=state.count,
        focus=state.focus,
        named=state.named,
        blocking=_blocking(part),
        told=told_slots(part, names_the_row=True),
        booked=bool(part.booked_here),
        wants_offer=part.has(user.Suggest),
        wants_booking=False,
        declined=state.declined,
        answered=part.is_answered,
    )


def told_slots(part: DomainTurn, names_the_row: bool) -> list[str]:
    """Those of the row in focus that this turn has told so far."""
    name, owed = part.name_of(part.state.focus), [event.act for event in part.logged(events.Owed)]
    slots = [act.slot for act in owed if isinstance(act, agent.Tell) and act.entity == name]
    return [part.label, *slots] if names_the_row and part.state.named and part.label else slots


def _blocking(part: DomainTurn) -> list[str]:
    with suppress(SourceDownError):
        return [] if part.state.focus else blocking_slots(part)
    return []
