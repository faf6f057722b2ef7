"""Talk beside the task."""

from typing import Any

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.events import Events, owe
from rejoinder.agent.handlers.bookings import recall
from rejoinder.agent.turn import Turn
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct

_REMARKS: dict[type, Any] = {
    user.Greet: "greet",
    user.Pause: "waiting",
    user.Help: "help",
    user.Handoff: "handoff",
    user.OffTopic: "off_topic",
}


def remark(turn: Turn, act: UserAct) -> Events:
    domain = act.domain or (turn.state.topic if isinstance(act, user.Help) else "")
    yield owe(agent.Remark(domain, _REMARKS[type(act)]))


def restart(turn: Turn, act: user.Restart) -> Events:
    yield events.Restarted("")
    yield owe(agent.Remark("", "restarted"))


def without_domain(turn: Turn, act: UserAct) -> Events:
    """An act that needs a domain, where nothing tells which."""
    yield events.Used("", (act,))
    if isinstance(act, user.Unmatched):
        yield owe(agent.CannotTell("", act.words, act.question))
    elif isinstance(act, user.Amend):  # so nothing stands
        yield from recall(turn, user.Recall("", act.reference))
    else:
        turn.diagnostics.append("an act has no domain, and none is under discussion")
        yield owe(agent.Remark("", "ask_domain"))
