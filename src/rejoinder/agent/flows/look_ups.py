"""Rows that are looked up rather than chosen: the caller's own, and those that another row links to."""

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.events import Events, owe
from rejoinder.agent.flows.listing import show
from rejoinder.agent.flows.rows import PAGE, in_view, main_facts, offer
from rejoinder.agent.resolution import QUESTIONS
from rejoinder.agent.sources.base import Row
from rejoinder.agent.turn import DomainTurn, Turn
from rejoinder.dialogue import acts as user
from rejoinder.tasks.task import Domain


def show_own_rows(part: DomainTurn) -> Events:
    """Nobody needs a suggestion among their own orders. They get the one, or a list with what they asked."""
    state = part.state
    is_booking = state.draft or part.given or part.has(user.Book)
    if not (part.domain.schema.owner and state.focus) or part.is_answered or is_booking:
        return
    questions = [act for act in part.acts if isinstance(act, QUESTIONS)]
    asked = [slot for act in questions if (slot := getattr(act, "slot", "")) in state.focus.cells]
    if state.count > 1:
        yield from show(part, columns=asked)
    else:
        yield from offer(part, state.focus, suggested=False)
        for slot in asked or main_facts(part, state.focus):
            yield owe(
                agent.Tell(part.name, part.name_of(state.focus), slot, state.focus.cells[slot], asked=True)
            )


def follow_link(turn: Turn, domain: Domain) -> Events:
    """After talk of an order, "when does the branch close?" is about that order's branch."""
    part, linking = turn.about(domain.name), turn.task.find(turn.state.topic)
    slots = [slot for slot, name in linking.schema.links.items() if name == domain.name] if linking else []
    if not (linking and slots and _names_no_row(part)):
        return
    source = turn.about(linking.name)
    told = [act.slot for act in (*turn.before.last, *turn.owed) if isinstance(act, agent.Tell)]
    slot = next((slot for slot in reversed(told) if slot in slots), slots[0])
    rows = part.rows(dict.fromkeys(row.links[slot] for row in _under_discussion(source) if slot in row.links))
    if rows:
        yield events.Raised(domain.name)
        yield events.Chosen(domain.name, rows[0])
    if len(rows) > 1:
        yield events.Compared(domain.name, tuple(row.key for row in rows))


def _names_no_row(part: DomainTurn) -> bool:
    asks = any(isinstance(act, QUESTIONS) and not act.of for act in part.acts)
    return asks and not (part.has(user.Inform) or part.state.draft)


def _under_discussion(part: DomainTurn) -> list[Row]:
    rows = in_view(part)
    return (
        part.source.search(part.state.query, limit=PAGE).rows
        if part.domain.schema.owner and not rows
        else rows
    )
