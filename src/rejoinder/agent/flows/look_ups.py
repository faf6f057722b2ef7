"""Rows that are looked up rather than chosen: the caller's own, and those that another row links to."""

from collections.abc import Sequence
from contextlib import suppress

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.events import Events, owe
from rejoinder.agent.flows.listing import show
from rejoinder.agent.flows.rows import PAGE, in_view, main_facts, offer
from rejoinder.agent.resolution import QUESTIONS
from rejoinder.agent.sources.base import Row, SourceDownError
from rejoinder.agent.turn import DomainTurn, Turn
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.english.words import content_words, stem_forms
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.task import Domain, Field


def as_look_ups(turn: Turn, heard: Sequence[UserAct]) -> list[UserAct]:
    """Someone who asks after their order, or would cancel it, means a row of theirs and no booking."""
    acts: list[UserAct] = []
    for act in (_about_a_linked_row(turn, act) for act in heard):
        if not (
            isinstance(act, user.Recall | user.Cancel | user.Amend) and (domain := _looked_up_by(turn, act))
        ):
            acts.append(act)
        elif not isinstance(act, user.Recall):
            turn.apply([owe(agent.Remark(domain.name, "cannot_change"))])
        elif act.reference:
            acts.append(user.Inform(domain.name, turn.about(domain.name).label, (act.reference,)))
        else:
            acts.append(user.Open(domain.name))
    return acts


def show_own_rows(part: DomainTurn) -> Events:
    """Nobody needs a suggestion among their own orders. They get the one, or a list with what they asked."""
    row = part.state.focus
    if not (part.domain.schema.owner and row) or part.is_answered or _is_booking(part):
        return
    asked = _asked_slots(part, row)
    if part.state.count > 1:
        yield from show(part, columns=asked)
        return
    yield from offer(part, row, suggested=False)
    for slot in asked or main_facts(part, row):
        yield owe(agent.Tell(part.name, part.name_of(row), slot, row.cells[slot], asked=True))


def follow_link(turn: Turn, domain: Domain) -> Events:
    """After talk of an order, "when does the branch close?" is about that order's branch."""
    slot, part = _linking_slot(turn, domain), turn.about(domain.name)
    if not (slot and _names_no_row(part)):
        return
    linking = _under_discussion(turn.about(turn.state.topic))
    rows = part.rows(dict.fromkeys(row.links[slot] for row in linking if slot in row.links))
    if rows:
        yield events.Raised(domain.name)
        yield events.Chosen(domain.name, rows[0])
    if len(rows) > 1:
        yield events.Compared(domain.name, tuple(row.key for row in rows))


def _about_a_linked_row(turn: Turn, act: UserAct) -> UserAct:
    """A question that fits no column of the topic may name one of a row that it links to."""
    topic = turn.task.find(turn.state.topic)
    if not (topic and isinstance(act, user.Unmatched) and act.question):
        return act
    for name in topic.schema.links.values():
        for each in turn.task.require(name, "links").fields.values():
            if _is_called(each, act.words):
                return user.Request(name, each.slot)
    return act


def _is_called(each: Field, text: str) -> bool:
    words, own = content_words(text), each.words.split()
    return bool(words) and not each.detail and all(stem_forms(word).intersection(own) for word in words)


def _looked_up_by(turn: Turn, act: user.Recall | user.Cancel | user.Amend) -> Domain | None:
    """The owned domain that the act names, that has its reference, or that is all it could be about."""
    owned = [each for each in turn.task.domains if each.schema.owner and not each.details]
    for domain in owned:
        if domain.name == act.domain or _has_row_named(turn.about(domain.name), act.reference):
            return domain
    if act.domain or act.reference or _may_mean_a_booking(turn):
        return None
    return min(owned, key=lambda domain: domain.name != turn.state.topic, default=None)


def _has_row_named(part: DomainTurn, name: str) -> bool:
    with suppress(SourceDownError):
        return bool(name and part.count([Constraint(part.label, "is", (name,))]))
    return False


def _may_mean_a_booking(turn: Turn) -> bool:
    takes_bookings = any(each.details and not each.schema.is_form for each in turn.task.domains)
    return bool(takes_bookings or turn.state.bookings or turn.state.open_drafts())


def _is_booking(part: DomainTurn) -> bool:
    return bool(part.state.draft or part.given or part.has(user.Book))


def _asked_slots(part: DomainTurn, row: Row) -> list[str]:
    slots = [getattr(act, "slot", "") for act in part.acts if isinstance(act, QUESTIONS)]
    return [slot for slot in slots if slot in row.cells]


def _linking_slot(turn: Turn, domain: Domain) -> str | None:
    """The topic's column that links to the domain. Of several, the one that was told last."""
    topic = turn.task.find(turn.state.topic)
    slots = [slot for slot, name in topic.schema.links.items() if name == domain.name] if topic else []
    if len(slots) > 1:
        told = [act.slot for act in (*turn.before.last, *turn.owed) if isinstance(act, agent.Tell)]
        slots = [*reversed([slot for slot in told if slot in slots]), *slots]
    return next(iter(slots), None)


def _names_no_row(part: DomainTurn) -> bool:
    asks = any(isinstance(act, QUESTIONS) and not act.of for act in part.acts)
    return asks and not (part.has(user.Inform) or part.state.draft)


def _under_discussion(part: DomainTurn) -> list[Row]:
    if (rows := in_view(part)) or not part.domain.schema.owner:
        return rows
    return part.source.search(part.state.query, limit=PAGE).rows
