"""One turn with a customer, from acts to acts. docs/architecture.md walks through it."""

from collections.abc import Collection, Sequence

from rejoinder.agent import replies as agent
from rejoinder.agent.dispatch import Handlers, dispatch, unless_source_is_down
from rejoinder.agent.flows import earlier
from rejoinder.agent.flows.booking import advance
from rejoinder.agent.flows.cautions import warn
from rejoinder.agent.flows.look_ups import as_look_ups
from rejoinder.agent.flows.resuming import follow_dependents
from rejoinder.agent.planner import closing, reply
from rejoinder.agent.planner.features import turn_features
from rejoinder.agent.planner.next_step import next_step
from rejoinder.agent.policy.features import Choices, Decision, Memory
from rejoinder.agent.policy.live import LivePolicy
from rejoinder.agent.replies import SystemAct
from rejoinder.agent.turn import Turn
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct


def take_turn(
    turn: Turn,
    heard: Sequence[UserAct],
    policy: LivePolicy | None,
    memory: Memory,
    attempted: Collection[str],
) -> Decision | None:
    """Leave the reply in the turn's state. Returns the policy's decision, if it had a part."""
    dispatch(turn, earlier.take_up(turn, as_look_ups(turn, heard), attempted), Handlers(), attempted)
    for name, part in turn.raised.items():
        unless_source_is_down(turn, name, advance(part))
    decision = _take_next_steps(turn, policy, memory)
    unless_source_is_down(turn, turn.state.topic, follow_dependents(turn))
    questions = _close(turn)
    statements = list(reply.with_constraints_shown(turn, reply.statements_of(turn)))
    turn.apply([reply.without_nagging(turn, reply.replied(turn, statements, questions))])
    return decision


def _take_next_steps(turn: Turn, policy: LivePolicy | None, memory: Memory) -> Decision | None:
    decision = policy.decide(memory, features) if policy and (features := turn_features(turn)) else None
    choices = decision.choices if decision else {}
    for name, part in turn.raised.items():
        unless_source_is_down(turn, name, next_step(part, choices.get(name, Choices())))
        turn.apply(warn(part))
    return decision


def _close(turn: Turn) -> list[SystemAct]:
    """The reply's questions. Someone who is leaving is only told of a write that failed."""
    if closing.is_closing(turn):
        turn.apply(closing.say_goodbye(turn, leaves=turn.has(user.Bye, user.Negate)))
        return [act for act in reply.most_urgent(turn) if isinstance(act, agent.DeskFailed)]
    unless_source_is_down(turn, turn.state.topic, closing.take_up_drafts(turn))
    turn.apply(closing.carry_on(turn))
    return reply.most_urgent(turn)
