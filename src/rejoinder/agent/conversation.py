"""One live conversation."""

import secrets
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from rejoinder.agent import replies as agent
from rejoinder.agent.booking import Booking, Hooks
from rejoinder.agent.concluding import conclude
from rejoinder.agent.consulting import consult
from rejoinder.agent.policy.features import Decision
from rejoinder.agent.policy.live import LivePolicy
from rejoinder.agent.replies import SystemAct
from rejoinder.agent.sources.base import Row, Source
from rejoinder.agent.state import FORMAT, ConversationState, DomainState
from rejoinder.agent.turn import LiveTurn
from rejoinder.agent.writing import write_reply
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.dialogue.formats.wire import read_acts
from rejoinder.errors import RejoinderError
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.task import Domain, Task

LARGEST_CALLER = 8192
"""Bytes of JSON."""
_UNRAISED = DomainState()


class Setting(NamedTuple):
    """What all conversations of an agent share."""

    task: Task
    sources: Mapping[str, Source]
    policy: LivePolicy
    now: Callable[[], datetime]


class Reply(list[list[str]]):
    """The system's acts, each a list of intent, domain, slot and value."""

    acts: tuple[SystemAct, ...]
    """The same, typed."""
    heard: tuple[UserAct, ...]
    diagnostics: list[str]
    """What could not be used of the user's turn."""
    decision: Decision | None
    """If the policy had a part in the turn."""

    @property
    def bookings(self) -> list[Booking]:
        """Those that this turn made or stated again."""
        made = [act.booking for act in self.acts if isinstance(act, agent.Booked)]
        return made + [b for act in self.acts if isinstance(act, agent.Standing) for b in act.bookings]

    @property
    def cancelled(self) -> list[Booking]:
        return [act.booking for act in self.acts if isinstance(act, agent.Cancelled)]


class Conversation:
    def __init__(self, setting: Setting, hooks: Hooks, state: ConversationState) -> None:
        if any(hooks) and not setting.policy.guided:
            raise RejoinderError(
                "a run with bare rules can say untrue things, so it takes no booking hook. "
                "Train one with --rules guided."
            )
        self.task, self.hooks, self.state, self._setting = setting.task, hooks, state, setting
        self.sources = setting.sources
        self._memory, state.tracker = setting.policy.restore_memory(state.tracker), {}
        self.attempted: set[str] = set()
        """Keys that a hook was called with and did not answer. A yes goes straight to the hook again."""

    def respond(self, acts: Iterable[Any], read_back: bool = False) -> Reply:
        """Answer one user turn. If this raises, the conversation is as it was before.

        `read_back` is for acts that were read from text: no booking is then made without a read-back.
        """
        task, sources, policy, now = self._setting
        heard, diagnostics = read_acts(task, acts)
        state = self.state.next()
        state.reads_back |= read_back or any(self.hooks)
        turn = LiveTurn(task, sources, state, self.hooks, now())
        turn.take(heard, not read_back, self.attempted)
        if turn.ledger.failure and not turn.ledger.written:
            self.attempted.update(act.booking.key for act in turn.said if isinstance(act, agent.DeskFailed))
            raise turn.ledger.failure
        memory = policy.blank if user.Restart in turn.kinds else self._memory
        decision = consult(policy, turn, memory, read_back) if turn.parts else None
        said = conclude(turn, one_question=read_back)
        state.heard = tuple(heard)
        self.state, self._memory = state, decision.memory if decision else memory

        reply = Reply(write_reply(task, said, state.reads_back))
        reply.acts, reply.heard, reply.decision = said, state.heard, decision
        invalid = [act for act in said if isinstance(act, agent.Invalid) and act.value]
        reply.diagnostics = diagnostics + turn.diagnostics
        reply.diagnostics += [
            f"{act.value!r} is no value for {act.domain}.{act.slot}: {act.reason}" for act in invalid
        ]
        return reply

    def save(self) -> str:
        """The conversation as JSON, for `Agent.restore`."""
        tracker = self._setting.policy.save_memory(self._memory)
        return msgspec.json.encode(msgspec.structs.replace(self.state, tracker=tracker)).decode()

    def now(self) -> datetime:
        return self._setting.now()

    @property
    def id(self) -> str:
        return self.state.id

    @property
    def turns(self) -> int:
        return self.state.turns

    @property
    def topic(self) -> Domain | None:
        return self.task.find(self.state.topic)

    @property
    def topics(self) -> list[Domain]:
        """The domains that were raised, the latest last."""
        return [self.task.require(name, "topic") for name in self.state.domains]

    @property
    def said(self) -> list[list[str]]:
        """The last reply as four strings."""
        return write_reply(self.task, self.state.last, self.state.reads_back)

    @property
    def bookings(self) -> list[Booking]:
        """Those that stand, the latest last."""
        return list(self.state.bookings)

    @property
    def last(self) -> tuple[SystemAct, ...]:
        return self.state.last

    @property
    def heard(self) -> tuple[UserAct, ...]:
        return self.state.heard

    @property
    def questions(self) -> tuple[SystemAct, ...]:
        """What a yes, a no or a bare value would answer. They outlast a pause."""
        return self.state.questions

    @property
    def belief(self) -> dict[str, dict[str, str]]:
        """By domain, what the user has asked for, as text."""
        found = {}
        for name, part in self.state.domains.items():
            booked = [booking.details for booking in self.state.bookings if booking.domain == name]
            details = (
                booked[-1] if booked and not (part.draft and not part.draft.replaces) else {}
            ) | part.details
            wishes = {slot: ", ".join(map(self._wish_text(name), own)) for slot, own in part.wishes.items()}
            if wishes or details:
                found[name] = {slot: text or "dontcare" for slot, text in (wishes | details).items()}
        return found

    def wishes(self, domain: Domain | str) -> tuple[Constraint, ...]:
        return self._part(domain).constraints

    def details(self, domain: Domain | str) -> dict[str, str]:
        """Of the booking in the making."""
        return dict(self._part(domain).details)

    def focus(self, domain: Domain | str) -> Row | None:
        return self._part(domain).focus

    def listed(self, domain: Domain | str) -> list[Row]:
        source = self._setting.sources[getattr(domain, "name", str(domain))]
        return [*filter(None, map(source.get, self._part(domain).listed))]

    def _part(self, domain: Domain | str) -> DomainState:
        return self.state.domains.get(domain if isinstance(domain, str) else domain.name, _UNRAISED)

    def _wish_text(self, domain: str) -> Callable[[Constraint], str]:
        compare = self.task.require(domain, "belief").schema.compare

        def text(wish: Constraint) -> str:
            values = (" and " if wish.operator == "between" else " or ").join(wish.values)
            return values if wish.operator in ("is", compare.get(wish.slot)) else f"{wish.operator} {values}"

        return text


def opening_state(id: str | None, caller: Mapping[str, Any] | None) -> ConversationState:
    try:
        data = msgspec.json.encode(caller) if caller else b"{}"
        if len(data) > LARGEST_CALLER:
            raise ValueError(f"it is over {LARGEST_CALLER} bytes")
        checked = msgspec.json.decode(data, type=dict[str, Any])
    except (TypeError, ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise RejoinderError(f"the caller's data must be a small JSON object ({error}).") from None
    return ConversationState(FORMAT, id or secrets.token_hex(16), checked)
