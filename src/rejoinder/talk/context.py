"""What understanding and phrasing see of a conversation, live or logged."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property

from rejoinder.agent.adapter.strings import write_reply
from rejoinder.agent.booking import Booking
from rejoinder.agent.conversation import Conversation
from rejoinder.agent.sources.base import Row, Source
from rejoinder.dialogue.formats.wire import write_acts
from rejoinder.tasks.corpus import Dialogue, Turn
from rejoinder.tasks.task import Domain, Field, Task
from rejoinder.tasks.values import loose


@dataclass(frozen=True)
class Context:
    task: Task = field(repr=False)
    topic: Domain | None = None
    user: Sequence[Sequence[str]] = ()
    """The user's last acts, as four strings."""
    system: Sequence[Sequence[str]] = ()
    """The system's last acts, with any question that a pause has left open."""
    focus: Mapping[Domain, Row] = field(default_factory=dict)
    """The rows under discussion."""
    today: date | None = None
    reply: str = ""
    """The system's last words, where it spoke in words."""
    sources: Mapping[str, Source] = field(default_factory=dict, repr=False)
    """By domain, the rows that this caller may see. A logged turn has none."""
    bookings: Sequence[Booking] = ()
    """Those that stand."""

    @classmethod
    def of(cls, conversation: Conversation, reply: str = "") -> "Context":
        task, last = conversation.task, conversation.last
        waiting = [question for question in conversation.questions if question not in last]
        return cls(
            task,
            conversation.topic,
            write_acts(task, conversation.heard),
            write_reply(task, [*last, *waiting], with_names=True),
            {domain: row for domain in task.domains if (row := conversation.focus(domain))},
            conversation.now().date(),
            reply,
            conversation.sources,
            conversation.bookings,
        )

    @cached_property
    def asked(self) -> list[Field]:
        """What the system has just asked for."""
        questions = (act for act in self.system if loose(act[0]) in ("request", "select", "invalid"))
        return list(dict.fromkeys(filter(None, map(self.field_of, questions))))

    def field_of(self, act: Sequence[str]) -> Field | None:
        """A corpus may leave the domain of a booking to the topic."""
        domain = self.task.find(act[1]) or self.topic
        return domain.find(act[2]) if domain else None


def logged_turns(task: Task, dialogue: Dialogue) -> Iterator[tuple[Turn, Context]]:
    """Each user turn that has text, with what the log has before it."""
    context = Context(task)
    for turn in dialogue.turns:
        if turn.speaker == "user" and turn.text:
            yield turn, context
        topics = [context.topic, *filter(None, (task.find(act[1]) for act in turn.acts))]
        if turn.speaker == "user":
            context = replace(context, topic=topics[-1], user=turn.acts, system=(), reply="")
        else:
            context = replace(context, topic=topics[-1], system=turn.acts, reply=turn.text)
