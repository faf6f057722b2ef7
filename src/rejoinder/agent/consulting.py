"""Putting a live turn to the policy."""

from contextlib import suppress

from rejoinder.agent import replies as agent
from rejoinder.agent.domain_turn import DomainTurn
from rejoinder.agent.policy.features import Choices, Decision, DomainFeatures, Memory, TurnFeatures
from rejoinder.agent.policy.live import LivePolicy
from rejoinder.agent.sources.base import SourceDownError
from rejoinder.agent.speaking import speak
from rejoinder.agent.turn import LiveTurn
from rejoinder.dialogue import acts as user


def consult(policy: LivePolicy, turn: LiveTurn, memory: Memory, in_words: bool) -> Decision:
    """Add the policy's acts to the turn."""
    kinds, reads_back = turn.kinds, turn.state.reads_back
    closes = (user.Thank in kinds or user.Bye in kinds) and not reads_back
    parts = [_features(part, in_words) for part in turn.parts.values()]
    features = TurnFeatures(parts, closes, user.Affirm in kinds, user.Negate in kinds, in_words)
    decision = policy.decide(memory, features)
    for name in list(turn.parts if reads_back else turn.state.domains):
        before = len(turn.said)
        try:
            if name in turn.parts or name in decision.choices:
                speak(turn.part(name), decision.choices.get(name, Choices()), policy.guided, in_words)
        except SourceDownError:
            turn.said[before:] = [agent.SourceDown(name)]
    if not reads_back:
        turn.said += [agent.Remark("", kind) for kind in decision.courtesies]  # type: ignore[arg-type]
    return decision


def _features(part: DomainTurn, in_words: bool) -> DomainFeatures:
    state, domain = part.state, part.domain
    blocking: list[str] = []
    if not state.focus:
        with suppress(SourceDownError):
            blocking = part.search.blocking()
    told = [part.search.label] if state.named and (in_words or part.answered) and domain.label else []
    if part.answered:
        entity = domain.name, part.search.name(state.focus)
        told += [a.slot for a in part.said if isinstance(a, agent.Tell) and (a.domain, a.entity) == entity]
    return DomainFeatures(
        domain,
        constraints=state.wishes,
        details=state.details,
        informed={*part.search.informed, *part.drafting.given},
        requested=part.requests,
        matches=state.count,
        focus=state.focus,
        named=state.named,
        blocking=blocking,
        told=told,
        booked=bool(part.stands()) if part.ledger.state.reads_back else None,
        wants_offer=user.Suggest in part.kinds,
        wants_booking=part.wants_booking,
        declined=state.declined,
        answered=part.answered,
    )
