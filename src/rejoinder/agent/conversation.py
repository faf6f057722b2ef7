"""One live conversation."""

import secrets
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from rejoinder.agent import events, live
from rejoinder.agent import replies as agent
from rejoinder.agent.adapter import turn as by_convention
from rejoinder.agent.adapter.strings import write_reply
from rejoinder.agent.backend import Backend
from rejoinder.agent.booking import Booking, Hooks
from rejoinder.agent.policy.features import Decision
from rejoinder.agent.policy.live import LivePolicy
from rejoinder.agent.replies import SystemAct
from rejoinder.agent.sources import Sources
from rejoinder.agent.sources.base import Row
from rejoinder.agent.state import FORMAT, ConversationState, DomainState
from rejoinder.agent.turn import Turn
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.dialogue.formats.wire import read_acts
from rejoinder.errors import RejoinderError
from rejoinder.tasks.constraints import Constraint, Order
from rejoinder.tasks.task import Domain, Task

if TYPE_CHECKING:
    from rejoinder.agent.calendar.records import Records

LARGEST_CALLER = 8192
"""Bytes of JSON."""
_UNRAISED = DomainState()


class Setting(NamedTuple):
    """What all conversations of an agent share."""

    task: Task
    sources: Sources
    policy: LivePolicy
    now: Callable[[], datetime]
    records: "Records | None" = None
    """With a store or a calendar."""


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
        made = agent.bookings_made(self.acts)
        return made + [b for act in self.acts if isinstance(act, agent.Standing) for b in act.bookings]

    @property
    def cancelled(self) -> list[Booking]:
        return [act.booking for act in self.acts if isinstance(act, agent.Cancelled)]


class Conversation:
    def __init__(self, setting: Setting, hooks: Hooks, state: ConversationState) -> None:
        records = setting.records
        if (any(hooks) or (records and records.are_kept)) and not setting.policy.guided:
            raise RejoinderError(
                "a run with bare rules can say untrue things, so it takes no booking hook and no store. "
                "Train one with --rules guided."
            )
        self.task, self.hooks, self.state, self._setting = setting.task, hooks, state, setting
        self.sources, self.backend = setting.sources.seen_by(state.caller), Backend(hooks, records)
        self._memory, state.tracker = setting.policy.restore_memory(state.tracker), {}
        self.attempted: set[str] = set()
        """Keys that a hook was called with and did not answer. A yes goes straight to the hook again."""

    def respond(self, acts: Iterable[Any], read_back: bool = False) -> Reply:
        """Answer one user turn. If this raises, the conversation is as it was before.

        `read_back` is for acts that were read from text: no booking is then made without a read-back.
        """
        return self._respond(acts, read_back, self._setting.policy)

    def respond_afresh(self, acts: Iterable[Any]) -> Reply:
        """For one who leads the talk: only the bookings carry over, and the policy adds nothing."""
        self.state = msgspec.structs.replace(
            self.state, domains={}, suspended=(), last=(), questions=(), paused=False, waiting=(), deferred=()
        )
        return self._respond(acts, True, None)

    def _respond(self, acts: Iterable[Any], read_back: bool, policy: LivePolicy | None) -> Reply:
        heard, diagnostics = read_acts(self.task, acts)
        turn = Turn(self.task, self.sources, self.backend, self.now(), self.state, in_words=read_back)
        turn.state.reads_back |= read_back or any(self.hooks) or self.backend.records is not None
        turn.state.heard, turn.diagnostics = tuple(heard), diagnostics
        memory = self._setting.policy.blank if user.Restart in map(type, heard) else self._memory
        if turn.state.reads_back:
            decision = live.take_turn(turn, heard, policy, memory, self.attempted)
        else:
            decision = by_convention.take_turn(turn, heard, self._setting.policy, memory, self.attempted)
        self._raise_any_failure(turn)
        self.state, self._memory = turn.state, decision.memory if decision else memory
        self.attempted = set()
        turn.raised.clear()  # they refer to the turn, which would otherwise wait for the garbage collector
        return _reply(turn, decision)

    def _raise_any_failure(self, turn: Turn) -> None:
        """Unless the turn has written something, which the user must then be told of."""
        if (failures := turn.logged(events.HookFailed)) and not turn.has_written:
            self.attempted.update(act.booking.key for act in turn.owed if isinstance(act, agent.DeskFailed))
            raise failures[0].error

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
        return {name: values for name in self.state.domains if (values := self._belief_in(name))}

    def wishes(self, domain: Domain | str) -> tuple[Constraint, ...]:
        return self._part(domain).query

    def order(self, domain: Domain | str) -> Order | None:
        return self._part(domain).order

    def details(self, domain: Domain | str) -> dict[str, str]:
        """Of the booking in the making."""
        return dict(self._part(domain).details)

    def focus(self, domain: Domain | str) -> Row | None:
        return self._part(domain).focus

    def listed(self, domain: Domain | str) -> list[Row]:
        source = self.sources[getattr(domain, "name", str(domain))]
        return [*filter(None, map(source.get, self._part(domain).listed))]

    def _belief_in(self, name: str) -> dict[str, str]:
        part, standing = self.state.domains[name], self.state.standing(name)
        is_new = part.draft is not None and not part.draft.replaces
        details = (standing[-1].details if standing and not is_new else {}) | part.details
        wishes = {slot: ", ".join(map(self._wish_text(name), own)) for slot, own in part.constraints.items()}
        return {slot: text or "dontcare" for slot, text in (wishes | details).items()}

    def _part(self, domain: Domain | str) -> DomainState:
        return self.state.domains.get(domain if isinstance(domain, str) else domain.name, _UNRAISED)

    def _wish_text(self, domain: str) -> Callable[[Constraint], str]:
        compare = self.task.require(domain, "belief").schema.compare

        def text(wish: Constraint) -> str:
            values = (" and " if wish.operator == "between" else " or ").join(wish.values)
            return values if wish.operator in ("is", compare.get(wish.slot)) else f"{wish.operator} {values}"

        return text


def _reply(turn: Turn, decision: Decision | None) -> Reply:
    state = turn.state
    reply = Reply(write_reply(turn.task, state.last, state.reads_back))
    reply.acts, reply.heard, reply.decision = state.last, state.heard, decision
    invalid = [act for act in state.last if isinstance(act, agent.Invalid) and act.value]
    reply.diagnostics = turn.diagnostics + [
        f"{act.value!r} is no value for {act.domain}.{act.slot}: {act.reason}" for act in invalid
    ]
    return reply


def parse_caller(text: str | None) -> dict[str, Any] | None:
    try:
        return msgspec.json.decode(text, type=dict[str, Any]) if text else None
    except (msgspec.DecodeError, RecursionError):
        raise RejoinderError("""the caller must be a JSON object, such as '{"customer": 7}'.""") from None


def opening_state(id: str | None, caller: Mapping[str, Any] | None) -> ConversationState:
    try:
        data = msgspec.json.encode(caller) if caller else b"{}"
        if len(data) > LARGEST_CALLER:
            raise ValueError(f"it is over {LARGEST_CALLER} bytes")
        checked = msgspec.json.decode(data, type=dict[str, Any])
    except (TypeError, ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise RejoinderError(f"the caller's data must be a small JSON object ({error}).") from None
    return ConversationState(FORMAT, id or secrets.token_hex(16), checked)
