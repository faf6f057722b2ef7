"""The end of a turn: a farewell, or else what a detour has left open."""

from collections.abc import Sequence

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.events import Events, owe
from rejoinder.agent.flows.booking import drop
from rejoinder.agent.flows.resuming import resume
from rejoinder.agent.replies import SystemAct, urgency
from rejoinder.agent.turn import Turn
from rejoinder.dialogue import acts as user

ANYTHING_ELSE = agent.Remark("", "reqmore")


def is_closing(turn: Turn) -> bool:
    """Thanks in the middle of a booking are neither a yes nor a farewell."""
    if turn.has(user.Bye) or not turn.has(user.Thank):
        return turn.has(user.Bye)
    drafts = turn.state.open_drafts()
    in_the_middle = any(
        isinstance(each, agent.WRITES) or each.domain in drafts for each in turn.state.questions
    )
    return not (turn.raised or turn.owed or in_the_middle)


def say_goodbye(turn: Turn, leaves: bool) -> Events:
    """Whoever leaves is told what was left undone. A person who only says thanks may go on."""
    if leaves:
        yield from _leave_undone(turn)
    if turn.has(user.Thank):
        yield owe(agent.Remark("", "welcome"))
    if leaves:
        yield owe(agent.Remark("", "bye"))


def take_up_drafts(turn: Turn) -> Events:
    """Once a flow has ended, the one below it on the stack goes on."""
    if _has_ended_a_flow(turn) and not any(map(urgency, turn.owed)) and not turn.has(user.Pause):
        yield from resume(turn)


def carry_on(turn: Turn) -> Events:
    """Where nothing in the turn asks a question, the one that is open comes back."""
    if any(map(urgency, turn.owed)) or turn.has(user.Pause):
        return
    if turn.has(user.Repeat) and not (turn.owed or turn.before.paused):
        yield from map(owe, turn.before.last)
    elif _is_detour(turn):
        yield from map(owe, _after_a_detour(turn))
    if not turn.owed:
        yield owe(
            agent.Remark(turn.state.topic, "help") if turn.has(user.Affirm, user.Repeat) else ANYTHING_ELSE
        )


def _leave_undone(turn: Turn) -> Events:
    for name in turn.state.open_drafts():
        yield from drop(turn.about(name))
    open_questions = turn.owed if turn.has_written else [*turn.state.questions, *turn.owed]
    if any(isinstance(each, agent.ReadBackCancel) or getattr(each, "which", "") for each in open_questions):
        yield owe(agent.Remark("", "kept"))


def _has_ended_a_flow(turn: Turn) -> bool:
    remarks = [act.kind for act in turn.owed if isinstance(act, agent.Remark)]
    return turn.has_written or any(kind in agent.ENDINGS for kind in remarks)


def _is_detour(turn: Turn) -> bool:
    """The turn was about something else, and has left the open question as it was."""
    changes = (events.Drafted, events.BackendAnswered, events.Deferred, events.Postponed)
    if turn.raised or _has_ended_a_flow(turn) or any(isinstance(event, changes) for event in turn.log):
        return False
    return not (turn.owed and turn.has(user.Negate, user.Cancel))


def _after_a_detour(turn: Turn) -> Sequence[SystemAct]:
    """A second yes is for a reply that was lost, so it gets the booking."""
    if any(isinstance(act, agent.SourceDown | agent.NotCancelled) for act in turn.owed):
        return ()
    again = [question for question in turn.state.questions if question != ANYTHING_ELSE]
    if turn.has(user.Affirm) and (booked := agent.bookings_made(turn.before.last)):
        return [agent.Standing(booked[0].domain, tuple(booked)), *again]
    return again if turn.acts or turn.owed else [agent.Remark("", "not_understood"), *again]
