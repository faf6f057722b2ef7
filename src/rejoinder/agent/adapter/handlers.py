"""The handlers that differ by the corpus's convention, where nothing is at stake and nobody says yes."""

from msgspec.structs import replace

from rejoinder.agent import events, handlers
from rejoinder.agent import replies as agent
from rejoinder.agent.dispatch import Handlers
from rejoinder.agent.events import Events, owe
from rejoinder.agent.flows.booking import drop
from rejoinder.agent.flows.form import missing_slots
from rejoinder.agent.flows.opening import changes_details, is_inquiry, wants_booking
from rejoinder.agent.handlers import questions, values
from rejoinder.agent.state import Draft
from rejoinder.agent.turn import DomainTurn, Turn
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.formats.wire import REFERENCE
from rejoinder.dialogue.tracking.references import referent


def inform(part: DomainTurn, act: user.Inform) -> Events:
    """With no read-back to correct a guess, 9:00 is in the morning."""
    if part.domain.fields[act.slot].kind == "time":
        act = replace(act, values=tuple(text.zfill(5) if text[1:2] == ":" else text for text in act.values))
    yield from values.inform(part, act)


def refer(part: DomainTurn, act: user.Refer) -> Events:
    """A row that was never named counts too, and a taxi may go to "the hotel" as such."""
    value = values.value_referred_to(part, act) or _cell_in_focus(part, act)
    if not value and act.to and act.slot in part.domain.schema.takes:
        value = f"the {act.to.lower()}"
    yield from inform(part, user.Inform(part.name, act.slot, (value,))) if value else values.refer(part, act)


def request(part: DomainTurn, act: user.Request) -> Events:
    """The policy answers. A question about another row must not move a booking there."""
    if act.slot == REFERENCE:
        return
    if not (act.of or part.domain.fields[act.slot].detail):
        yield events.Requested(part.name, act.slot)
        return
    for event in questions.request(part, act):
        if not (part.standing and isinstance(event, events.Chosen)):
            yield event


def amend(turn: Turn, act: user.Amend) -> Events:
    """A changed detail books anew by itself."""
    if not turn.about(act.domain).domain.details:
        yield owe(agent.Remark(act.domain, "cannot_book"))


def suggest(part: DomainTurn, act: user.Suggest) -> Events:
    """The policy offers the row in focus."""
    yield from ()


def decline(part: DomainTurn, act: user.Decline) -> Events:
    yield events.Declined(part.name)
    if part.state.draft:
        yield from drop(part)


def want_booking(part: DomainTurn) -> Events:
    """The policy books. Only details that are all left to the agent are read back."""
    if not part.domain.details or part.has(user.Decline):
        return
    yield events.Declined(part.name, _still_declines(part))
    yield from (owe(agent.Ask(part.name, slot)) for slot in part.refused)
    if changes_details(part) and _minds_nothing(part):
        yield events.Drafted(part.name, Draft("confirming"))


def _still_declines(part: DomainTurn) -> bool:
    """The details within a question book nothing."""
    if is_inquiry(part) and part.mentioned:
        return True
    return part.state.declined and not (wants_booking(part) or changes_details(part))


def _minds_nothing(part: DomainTurn) -> bool:
    details = part.state.details
    return part.domain.has_table and not (any(details.values()) or missing_slots(part.domain, details))


def _cell_in_focus(part: DomainTurn, act: user.Refer) -> str:
    state = part.turn.state
    cells = {name: other.focus.cells for name, other in state.domains.items() if other.focus}
    topics = [part.turn.task.require(name, "topic") for name in cells]
    source = referent(
        part.domain.fields[act.slot], act.to, topics, lambda f: bool(cells[f.domain.name].get(f.slot))
    )
    return cells[source.domain.name][source.slot] if source else ""


HANDLERS = Handlers(
    first=handlers.FIRST | {user.Amend: amend},
    before_the_search=handlers.BEFORE_THE_SEARCH | {user.Inform: inform, user.Refer: refer},
    after_the_search=handlers.AFTER_THE_SEARCH
    | {user.Request: request, user.Decline: decline, user.Suggest: suggest},
    open_draft=want_booking,
)
