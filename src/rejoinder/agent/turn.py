"""What handlers, flows and the planner read during a turn: its acts, the state, and the events so far."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeVar

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.approval import Gate
from rejoinder.agent.backend import Backend
from rejoinder.agent.booking import Booking
from rejoinder.agent.events import Event
from rejoinder.agent.replies import SystemAct
from rejoinder.agent.sources import Sources
from rejoinder.agent.sources.base import Found, Row
from rejoinder.agent.state import ConversationState, DomainState
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.tasks.constraints import EXCLUDING, Constraint, Order
from rejoinder.tasks.task import Domain, Task

Kind = TypeVar("Kind")

GENERAL_ACTS = (
    user.Affirm, user.Negate, user.Greet, user.Thank, user.Bye, user.Pause, user.Help, user.Handoff,
    user.OffTopic, user.Repeat, user.Restart, user.Recall, user.Cancel, user.Identify,
)  # fmt: skip
"""These need no domain."""
ABOUT_BOOKINGS = (user.Recall, user.Amend, user.Cancel)
_ASIDES = (agent.Withdrawn, agent.CannotTell, agent.Invalid, agent.InDoubt, agent.Dependent, agent.Resumption)
"""With these alone, a turn still awaits its answer."""


@dataclass
class Turn:
    task: Task
    sources: Sources
    backend: Backend
    now: datetime
    before: ConversationState
    """As the last turn left it. `state` takes its place if this turn comes to an end."""
    in_words: bool = False
    """The acts were read from text, and the reply will be put into text."""
    acts: list[UserAct] = field(default_factory=list)
    """The list is replaced, and never changed."""
    gate: Gate = field(default_factory=Gate)
    log: list[Event] = field(default_factory=list)
    diagnostics: list[str] = field(default_factory=list)
    raised: dict[str, "DomainTurn"] = field(default_factory=dict)
    """The domains that the turn is about."""

    def __post_init__(self) -> None:
        self.state = self.before.next()

    def apply(self, happenings: Iterable[Event]) -> None:
        for event in happenings:
            event.apply(self.state)
            self.log.append(event)
            if isinstance(event, events.Used):
                self.acts = [act for act in self.acts if act not in event.acts]

    def has(self, *kinds: type) -> bool:
        return not set(kinds).isdisjoint(map(type, self.acts))

    def all(self, kind: type[Kind]) -> list[Kind]:
        return [act for act in self.acts if isinstance(act, kind)]

    def logged(self, kind: type[Kind]) -> list[Kind]:
        return [event for event in self.log if isinstance(event, kind)]

    @property
    def owed(self) -> list[SystemAct]:
        return [event.act for event in self.log if isinstance(event, events.Owed)]

    @property
    def has_written(self) -> bool:
        return any(isinstance(event, events.BookingMade | events.BookingEnded) for event in self.log)

    def about(self, name: str) -> "DomainTurn":
        """The turn as one domain sees it, whether or not the user spoke of that domain."""
        return self.raised.get(name) or DomainTurn(self, self.task.require(name, "act"))


class DomainTurn:
    def __init__(self, turn: Turn, domain: Domain) -> None:
        self.turn, self.domain, self.name, self.source = turn, domain, domain.name, turn.sources[domain.name]
        self.label = domain.label.slot if domain.label else ""
        self.diary = turn.backend.records.diaries.get(domain.name) if turn.backend.records else None
        self._found: tuple[object, Found] | None = None
        self._taken_from: list[UserAct] | None = None

    @property
    def state(self) -> DomainState:
        return self.turn.state.domains.get(self.name) or DomainState()

    @property
    def acts(self) -> list[UserAct]:
        """Its own, and those that need no domain."""
        if self._taken_from is not self.turn.acts:
            self._take_acts()
        return self._acts

    def has(self, *kinds: type) -> bool:
        if self._taken_from is not self.turn.acts:
            self._take_acts()
        return not self._kinds.isdisjoint(kinds)

    def _take_acts(self) -> None:
        self._taken_from = acts = self.turn.acts
        self._acts = [act for act in acts if act.domain == self.name or type(act) in GENERAL_ACTS]
        self._kinds = set(map(type, self._acts))

    def all(self, kind: type[Kind]) -> list[Kind]:
        return [act for act in self.acts if isinstance(act, kind)]

    def logged(self, kind: type[Kind]) -> list[Kind]:
        return [event for event in self.turn.log if isinstance(event, kind) and event.domain == self.name]

    def owes(self, *kinds: type) -> bool:
        return any(isinstance(event.act, kinds) for event in self.logged(events.Owed))

    @property
    def is_answered(self) -> bool:
        """A handler or a flow has answered, so the policy has nothing to add."""
        answers = [event for event in self.logged(events.Owed) if not _is_aside(event.act)]
        return bool(answers or self.logged(events.Blocked)) or self._asks_in_vain

    @property
    def _asks_in_vain(self) -> bool:
        """Nothing that the turn asks can be done, and a row that is picked at random would not help."""
        vain = (user.Unmatched,) if self.domain.details else (user.Unmatched, user.Book)
        return self.has(*vain) and all(isinstance(act, (*vain, user.Greet, user.Negate)) for act in self.acts)

    # What this turn has changed

    @property
    def informed(self) -> list[str]:
        """The slots that it has a constraint for."""
        return [event.slot for event in self.logged(events.Constrained)]

    @property
    def moved(self) -> bool:
        return bool(self.logged(events.Moved))

    @property
    def given(self) -> dict[str, str]:
        return {event.slot: event.value for event in self.logged(events.DetailGiven)}

    @property
    def mentioned(self) -> dict[str, str]:
        """The details that it gave, and those within its questions."""
        return {event.slot: event.value for event in self.logged(events.DetailMentioned)}

    @property
    def refused(self) -> list[str]:
        return [event.slot for event in self.logged(events.DetailRefused)]

    @property
    def requested(self) -> list[str]:
        return [event.slot for event in self.logged(events.Requested)]

    # Rows

    def name_of(self, row: Row | None) -> str:
        return row.cells.get(self.label, "") if row else ""

    @property
    def known_row(self) -> str | None:
        """The key of the row that the user knew of before this turn."""
        before = self.turn.before.domains.get(self.name)
        return before.focus.key if before and before.focus and before.named else None

    @property
    def has_name(self) -> bool:
        """The search is by a name, or by part of one."""
        return any(each.operator not in EXCLUDING for each in self.state.constraints.get(self.label, ()))

    @property
    def open_required(self) -> list[str]:
        """The required slots that the user has yet to give. A name needs none of them."""
        required = [] if self.has_name else self.domain.schema.required
        return [slot for slot in required if slot not in self.state.constraints]

    def first_match(self, order: Order | None) -> Found:
        """With the count. A database is asked once a turn."""
        query = self.state.query, order
        if not self._found or self._found[0] != query:
            self._found = query, self.source.search(*query)
        return self._found[1]

    def count(self, constraints: Sequence[Constraint]) -> int:
        return self.source.search(constraints, limit=0).count

    def rows(self, keys: Iterable[str]) -> list[Row]:
        """Those that still exist."""
        return [row for key in keys if (row := self.source.get(key))]

    def misses(self, row: Row, constraints: Iterable[Constraint]) -> tuple[Constraint, ...]:
        return tuple(each for each in constraints if not self.source.get(row.key, [each]))

    # Bookings

    @property
    def standing(self) -> list[Booking]:
        return self.turn.state.standing(self.name)

    @property
    def booked_here(self) -> list[Booking]:
        """Those that stand for the row in focus."""
        focus = self.state.focus
        return [booking for booking in self.standing if focus and booking.row_key == focus.key]

    @property
    def calendar_slots(self) -> list[str]:
        """Those for which a calendar offers what is free."""
        return self.diary.timing.slots if self.diary else []

    @property
    def amended(self) -> Booking | None:
        draft = self.state.draft
        return self.turn.state.booking_with(draft.replaces) if draft else None

    @property
    def details(self) -> dict[str, str]:
        """The draft's, with those that it keeps of a booking that it amends."""
        amended = self.amended
        return (amended.details if amended else {}) | self.state.details


DomainHandler = Callable[[DomainTurn, Any], Iterable[Event]]
Handler = Callable[[Turn, Any], Iterable[Event]]


def _is_aside(act: SystemAct) -> bool:
    return isinstance(act, _ASIDES) or (
        isinstance(act, agent.Remark) and act.kind in ("cannot_book", "no_rows", "greet")
    )
