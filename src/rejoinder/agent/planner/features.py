"""What the policy is told of a domain, once the handlers and the flows have run."""

from contextlib import suppress

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.flows.opening import wants_booking
from rejoinder.agent.flows.search import blocking_slots
from rejoinder.agent.policy.features import DomainFeatures, TurnFeatures
from rejoinder.agent.sources.base import SourceDownError
from rejoinder.agent.turn import DomainTurn, Turn
from rejoinder.dialogue import acts as user
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.task import Field


def turn_features(turn: Turn) -> TurnFeatures | None:
    """None for a turn that no simulated user could take, such as a greeting. The policy never hears of it."""
    heard = set(map(type, turn.state.heard))
    names = dict.fromkeys([*_cancelled(turn), *turn.raised])
    if not (names or heard & {user.Affirm, user.Negate}):
        return None
    domains = [features_of(turn.about(name)) for name in names]
    affirms, negates, unclear = (kind in heard for kind in (user.Affirm, user.Negate, user.Unmatched))
    return TurnFeatures(
        domains, False, affirms, negates, in_words=True, unclear=unclear, in_chat=turn.in_words
    )


def features_of(part: DomainTurn) -> DomainFeatures:
    """What the simulator's tracker would have heard, whether or not a handler has already answered it."""
    state, relaxed = part.state, _relaxed_by_a_yes(part)
    own_acts = [act for act in part.acts if act.domain and getattr(act, "slot", "") not in relaxed]
    return DomainFeatures(
        domain=part.domain,
        constraints=state.constraints,
        order=state.order,
        details=_latest_details(part),
        informed={slot: sure for slot, sure in _informed(part).items() if slot not in relaxed},
        requested=_requested(part),
        matches=state.count,
        focus=state.focus,
        named=part.has_name,
        blocking=_blocking(part),
        mentioned=bool(own_acts),
        wants_offer=part.has(user.Suggest),
        wants_another=part.has(user.Another, user.Select),
        wants_list=part.has(user.Show),
        wants_booking=wants_booking(part),
        declined=part.has(user.Decline) or part.name in _cancelled(part.turn),
        full=part.owes(agent.Refused),
        alike=_alike(part),
    )


def told_slots(part: DomainTurn) -> list[str]:
    """Those of the row in focus that this turn has told so far."""
    name, owed = part.name_of(part.state.focus), [event.act for event in part.logged(events.Owed)]
    return [act.slot for act in owed if isinstance(act, agent.Tell) and act.entity == name]


def _latest_details(part: DomainTurn) -> dict[str, str]:
    """A booking takes its details out of the state, while the simulator's tracker keeps them."""
    standing = part.standing
    return standing[-1].details | part.state.details if standing else part.state.details


def _informed(part: DomainTurn) -> dict[str, float]:
    slots = [slot for slot in part.informed if slot in part.state.constraints]
    slots += [slot for slot in part.mentioned if slot in _latest_details(part)]
    slots += [event.order.slot for event in part.logged(events.Ordered)]
    confidence = _confidence_by_slot(part)
    return {slot: confidence.get(slot, 1.0) for slot in slots}


def _confidence_by_slot(part: DomainTurn) -> dict[str, float]:
    heard = [act for act in part.turn.state.heard if isinstance(act, user.Inform)]
    return {act.slot: act.confidence for act in heard if act.domain in ("", part.name)}


def _requested(part: DomainTurn) -> list[str]:
    """The questions left to the policy, and those that a handler has answered of the row in focus."""
    told = told_slots(part)
    return part.requested + [act.slot for act in part.all(user.Request) if not act.of or act.slot in told]


def _relaxed_by_a_yes(part: DomainTurn) -> list[str]:
    questions = part.turn.before.questions if part.has(user.Affirm) else ()
    return [
        each.wish.slot
        for each in questions
        if isinstance(each, agent.AskToRelax) and each.domain == part.name
    ]


def _cancelled(turn: Turn) -> list[str]:
    """The domains in which the user asks to cancel."""
    names = [act.domain or turn.state.topic for act in turn.all(user.Cancel)]
    return [name for name in names if name in turn.state.domains]


def _alike(part: DomainTurn) -> dict[str, int] | None:
    """The source is asked only when the search has changed."""
    state, before = part.state, part.turn.before.domains.get(part.name)
    if not state.focus or (before and (before.focus, before.constraints) == (state.focus, state.constraints)):
        return None
    open_fields = [each for each in part.domain.searched if each.slot not in state.constraints]
    with suppress(SourceDownError):
        return {each.slot: _count_alike(part, each, state.focus.cells[each.slot]) for each in open_fields}
    return None


def _count_alike(part: DomainTurn, each: Field, cell: str) -> int:
    """A blank cell is like no other. Names and descriptions are taken to differ."""
    if not cell:
        return 0
    if part.state.count < 2 or each.slot == part.label or each.column.is_prose:
        return 1
    return part.count([*part.state.query, Constraint(each.slot, "is", (cell,))])


def _blocking(part: DomainTurn) -> list[str]:
    with suppress(SourceDownError):
        return [] if part.state.focus else blocking_slots(part)
    return []
