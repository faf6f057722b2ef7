"""Opening a saved conversation. Format 2 is its state; format 1 was its turns."""

import msgspec

from rejoinder.agent.booking import Booking, Hooks
from rejoinder.agent.conversation import Conversation, Setting, opening_state
from rejoinder.agent.ledger import Ledger
from rejoinder.agent.sources.base import Row
from rejoinder.agent.state import FORMAT, ConversationState
from rejoinder.dialogue.formats.wire import REFERENCE
from rejoinder.errors import RejoinderError
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.corpus import Act
from rejoinder.tasks.task import Domain, Task


class _Head(msgspec.Struct):
    format: int


class _Exchange(msgspec.Struct):
    user: list[Act]
    system: list[Act]
    desk: list[str | bool] = []
    """The hook's answers."""


class _Turns(msgspec.Struct):
    turns: list[_Exchange]


def restore(setting: Setting, hooks: Hooks, saved: str | bytes) -> Conversation:
    try:
        if (format := msgspec.json.decode(saved, type=_Head).format) > FORMAT:
            raise RejoinderError(
                f"the conversation was saved in format {format}; this release reads up to {FORMAT}. "
                "Upgrade Rejoinder."
            )
        if format == FORMAT:
            state = msgspec.json.decode(saved, type=ConversationState)
            _require_task(setting.task, state)
        else:
            state = _from_turns(setting, msgspec.json.decode(saved, type=_Turns).turns)
        return Conversation(setting, hooks, state)
    except (msgspec.DecodeError, OverflowError, UnicodeError) as error:
        raise RejoinderError(f"not a saved conversation: {error}.") from None
    except RecursionError:
        raise RejoinderError("not a saved conversation: its JSON is nested too deeply.") from None


def _require_task(task: Task, state: ConversationState) -> None:
    used = [
        (name, [*p.wishes, *p.details, *(p.focus.cells if p.focus else ())])
        for name, p in state.domains.items()
    ]
    for name, slots in (*used, *((booking.domain, booking.details) for booking in state.bookings)):
        if name not in task.schema.domains or not task.require(name, "").fields.keys() >= set(slots):
            raise RejoinderError(
                f"the saved conversation is of another task: {task.name} has no such {name!r}."
            )


def _from_turns(setting: Setting, turns: list[_Exchange]) -> ConversationState:
    """Hear the user's acts again with nothing booked, and take rows and bookings from what the agent said."""
    conversation = Conversation(setting, Hooks(), opening_state(None, None))
    bookings: dict[str, Booking] = {}
    for turn in turns:
        conversation.state.questions = ()
        conversation.respond(turn.user, read_back=True)
        answers = [answer for answer in turn.desk if answer]
        for domain in setting.task.domains:
            if not (part := conversation.state.domains.get(domain.name)):
                continue
            told = {
                slot: value
                for intent, name, slot, value in turn.system
                if name == domain.name and intent != "NoOffer"
            }
            row = _row_told(setting, domain, part.constraints, told)
            part.focus, part.named = row or part.focus, bool(row) or part.named
            books = REFERENCE in told or any(
                domain.fields[slot].wire in told for slot in domain.schema.answers
            )
            earlier = bookings.get(domain.name)
            if books and part.focus:
                booking = Ledger(conversation.state, Hooks(), []).draw_up(
                    domain, part.focus, part.details, earlier
                )
                if not earlier or (earlier.row_key, earlier.details) != (booking.row_key, booking.details):
                    answer = answers.pop(0) if answers else None
                    booking.reference = answer if isinstance(answer, str) else told.get(REFERENCE, "00000000")
                    booking.simulated, bookings[domain.name] = answer is None, booking
    state = conversation.state
    state.bookings, state.questions, state.last, state.reads_back = tuple(bookings.values()), (), (), False
    for name, booking in bookings.items():
        part = state.domains[name]
        part.draft, part.browsing = None, False
        part.details = part.details if booking.simulated else {}
    for name, part in state.domains.items():
        part.draft = None if name in bookings or not any(turn.desk for turn in turns) else part.draft
    return msgspec.json.decode(conversation.save(), type=ConversationState)


def _row_told(
    setting: Setting, domain: Domain, wishes: tuple[Constraint, ...], told: dict[str, str]
) -> Row | None:
    if not (domain.label and (name := told.get(domain.label.wire))):
        return None
    source, named = setting.sources[domain.name], Constraint(domain.label.slot, "is", (name,))
    rows = source.search([*wishes, named]).rows or source.search([named]).rows
    return (
        rows[0] if rows else Row(name, dict.fromkeys(domain.schema.columns, "") | {domain.label.slot: name})
    )
