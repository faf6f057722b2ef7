"""A run's own agent before the referee, who is told in acts what the chat says in words."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Any

from rejoinder.agent import replies as said
from rejoinder.agent.adapter.strings import write_reply
from rejoinder.agent.agent import Agent
from rejoinder.agent.booking import Hooks
from rejoinder.runs.folder import Run
from rejoinder.talk.chat import TextAgent
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.corpus import Act
from rejoinder.tasks.task import Task
from rejoinder.training.evaluation.live_controls import with_control
from rejoinder.training.outside.agents import Said


class LiveAgent:
    """It loads its understanding only if it meets words."""

    def __init__(self, run: Run, control: str | None = None) -> None:
        self._agent = with_control(Agent.load(run), control) if control else Agent.load(run)

    @cached_property
    def _speaker(self) -> TextAgent:
        return TextAgent(self._agent)

    def reset(self) -> None:
        self._conversation = self._agent.conversation(hooks=Hooks())
        self._chat = cache(lambda: self._speaker.chat(hooks=Hooks()))

    def respond(self, acts: Any) -> Any:
        return self._conversation.respond(acts)

    def say(self, text: str) -> Said:
        answer = self._chat().say(text)
        return Said(as_heard(self._agent.task, answer.reply.acts) if answer.reply else [], answer.text)


def as_heard(task: Task, acts: Sequence[said.SystemAct]) -> list[Act]:
    """A booking that is recalled beside a read-back is only a warning, and not made anew."""
    read_back = {act.domain for act in acts if isinstance(act, said.ReadBack)}
    news = [act for act in acts if not (isinstance(act, said.Standing) and act.domain in read_back)]
    return [strings for act in news for strings in _strings(task, act)]


def _strings(task: Task, act: said.SystemAct) -> Iterator[Act]:
    """The words have more than the usual four strings: a wish's operator, and the row that a fact is of."""
    match act:
        case said.Noted(wishes=wishes):
            for wish in wishes:
                is_detail = task.require(act.domain, "reply").fields[wish.slot].detail
                yield from _wish("Inform" if is_detail else "Noted", act.domain, wish)
        case said.Check(wish=wish):
            yield from _wish("Check", act.domain, wish)
        case said.Tell(entity=entity) | said.Verdict(entity=entity):
            name = [said.Offer(act.domain, entity, suggested=False)] if entity else []
            yield from _plain(task, *name, said.Tell(act.domain, entity, act.slot, act.value))
        case _:
            yield from _plain(task, act)


def _wish(intent: str, domain: str, wish: Constraint) -> list[Act]:
    values = [(intent, domain, wish.slot, value) for value in wish.values]
    return [*values, ("Operator", domain, wish.slot, wish.operator)]


def _plain(task: Task, *acts: said.SystemAct) -> list[Act]:
    return [(intent, domain, slot, value) for intent, domain, slot, value in write_reply(task, acts, True)]
