"""Conversations that 0.1 saved, as their turns."""

import msgspec
from msgspec.structs import replace

from rejoinder.agent.backend import Backend
from rejoinder.agent.booking import Booking, Hooks
from rejoinder.agent.conversation import Conversation, Setting, opening_state
from rejoinder.agent.flows.booking import is_same
from rejoinder.agent.flows.ledger import draw_up
from rejoinder.agent.sources.base import Row
from rejoinder.agent.state import ConversationState
from rejoinder.agent.turn import DomainTurn, Turn
from rejoinder.dialogue.formats.wire import REFERENCE
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.corpus import Act


class _Exchange(msgspec.Struct):
    user: list[Act]
    system: list[Act]
    desk: list[str | bool] = []
    """The hook's answers."""


class _Exchanges(msgspec.Struct):
    turns: list[_Exchange]


def state_of(setting: Setting, saved: str | bytes) -> ConversationState:
    """Hear the user's acts again with nothing booked, and take rows and bookings from what the agent said."""
    exchanges = msgspec.json.decode(saved, type=_Exchanges).turns
    conversation = Conversation(setting._replace(records=None), Hooks(), opening_state(None, None))
    bookings: dict[str, Booking] = {}
    for exchange in exchanges:
        conversation.state.questions = ()
        conversation.respond(exchange.user, read_back=True)
        turn = Turn(setting.task, setting.sources, Backend(Hooks()), setting.now(), conversation.state)
        _follow_reply(turn, exchange, bookings)
        conversation.state.domains = turn.state.domains
    _settle(conversation.state, bookings, had_a_hook=any(exchange.desk for exchange in exchanges))
    return msgspec.json.decode(conversation.save(), type=ConversationState)


def _follow_reply(turn: Turn, exchange: _Exchange, bookings: dict[str, Booking]) -> None:
    answers = list(filter(None, exchange.desk))
    for domain in (domain for domain in turn.task.domains if domain.name in turn.state.domains):
        part = turn.about(domain.name)
        told = {act[2]: act[3] for act in exchange.system if act[1] == domain.name and act[0] != "NoOffer"}
        if row := _row_told(part, told):
            part.state.focus, part.state.named = row, True
        if booking := _new_booking(part, told, bookings.get(domain.name)):
            bookings[domain.name] = _as_answered(booking, told, answers.pop(0) if answers else None)


def _row_told(part: DomainTurn, told: dict[str, str]) -> Row | None:
    if not (part.domain.label and (name := told.get(part.domain.label.wire))):
        return None
    named = Constraint(part.label, "is", (name,))
    rows = part.source.search([*part.state.query, named]).rows or part.source.search([named]).rows
    return rows[0] if rows else Row(name, dict.fromkeys(part.domain.schema.columns, "") | {part.label: name})


def _new_booking(part: DomainTurn, told: dict[str, str], earlier: Booking | None) -> Booking | None:
    answers = [part.domain.fields[slot].wire for slot in part.domain.schema.answers]
    if not part.state.focus or told.keys().isdisjoint([REFERENCE, *answers]):
        return None
    booking = draw_up(part, part.state.focus, part.state.details, earlier)
    return None if earlier and is_same(earlier, booking) else booking


def _as_answered(booking: Booking, told: dict[str, str], answer: str | bool | None) -> Booking:
    reference = answer if isinstance(answer, str) else told.get(REFERENCE, "00000000")
    return replace(booking, reference=reference, simulated=answer is None)


def _settle(state: ConversationState, bookings: dict[str, Booking], had_a_hook: bool) -> None:
    state.bookings, state.questions, state.last, state.reads_back = tuple(bookings.values()), (), (), False
    for name, part in state.domains.items():
        if booking := bookings.get(name):
            part.browsing, part.details = False, part.details if booking.simulated else {}
        if booking or not had_a_hook:
            part.draft = None
