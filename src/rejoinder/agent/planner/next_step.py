"""A domain's next step: what the policy chose, as far as that is legal with a customer."""

from collections.abc import Sequence

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.events import Events, owe
from rejoinder.agent.flows.booking import note_given
from rejoinder.agent.flows.listing import show
from rejoinder.agent.flows.rows import is_moot, offer
from rejoinder.agent.planner.features import told_slots
from rejoinder.agent.planner.no_match import no_match
from rejoinder.agent.policy.features import Choices
from rejoinder.agent.sources.base import Row
from rejoinder.agent.turn import DomainTurn
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.turns import LISTED, SURE
from rejoinder.tasks.constraints import Constraint


def next_step(part: DomainTurn, chosen: Choices) -> Events:
    if not part.domain.has_table:
        return
    yield from _check(part, chosen.checks)
    if row := part.state.focus:
        yield from _ask_required(part)
        yield from _with_matches(part, row, chosen)
        yield from _offer_booking(part)
    elif not part.is_answered or (part.owes(agent.Values) and not part.has(user.Request)):
        yield from no_match(part, chosen.relaxes)
    if not part.owes(agent.ReadBack, agent.Booked, agent.Free, agent.Refused, agent.Sum):
        yield from note_given(part)


def _ask_required(part: DomainTurn) -> Events:
    """No row is offered before these are known, unless the user leaves the choice to the agent."""
    if part.open_required and not (part.is_answered or part.state.named or part.has(user.Suggest)):
        yield owe(agent.Count(part.name, part.state.count, part.state.query))
        yield from (owe(agent.Ask(part.name, slot)) for slot in part.open_required)


def _with_matches(part: DomainTurn, row: Row, chosen: Choices) -> Events:
    if not part.is_answered:
        yield from _describe(part, row, chosen)
        yield from _lead_on(part, row)
    if not part.owes(agent.Listing) and (part.state.named or not part.owes(agent.Ask)):
        told = told_slots(part)
        yield from _tell(part, row, [slot for slot in part.requested if slot not in told], recommends=False)


def _check(part: DomainTurn, slots: Sequence[str]) -> Events:
    """The most doubtful of the constraints that have just been heard. A read-back is check enough."""
    new = [
        each for slot in slots if slot in part.informed for each in part.state.constraints.get(slot, ())[-1:]
    ]
    doubtful = [each for each in new if not part.turn.in_words or _is_worth_a_check(part, each)]
    if doubtful and not part.owes(agent.Check, agent.UnknownName, *agent.WRITES):
        yield owe(agent.Check(part.name, min(doubtful, key=lambda each: each.confidence)))


def _is_worth_a_check(part: DomainTurn, wish: Constraint) -> bool:
    """A yes to what no row has would only earn a "sorry", which shows what was heard as well."""
    if wish.confidence >= SURE or is_moot(part, wish):
        return False
    return bool(part.state.count or part.source.search([wish], limit=1).count)


def _describe(part: DomainTurn, row: Row, chosen: Choices) -> Events:
    state = part.state
    if chosen.lists and not (_is_settled(part) or part.requested):
        yield from show(part, limit=LISTED)
        return
    if chosen.counts and not (state.named or state.count == 1):
        yield owe(agent.Count(part.name, state.count, state.query))
    facts = [slot for slot in chosen.tells if not part.domain.fields[slot].detail]
    yield from _tell(part, row, facts, chosen.recommends)
    yield from _ask(part, chosen.asks)


def _ask(part: DomainTurn, slots: Sequence[str]) -> Events:
    """The booking flow asks for its own slots. Nobody is asked to name a row, or after "you choose"."""
    if not (_is_settled(part) or part.has(user.Suggest)):
        wishes = [slot for slot in slots if slot != part.label and not part.domain.fields[slot].detail]
        yield from (owe(agent.Ask(part.name, slot)) for slot in wishes)


def _is_settled(part: DomainTurn) -> bool:
    """The user has chosen the row in focus, or has begun to book it."""
    state = part.state
    return state.named and bool(state.pinned or part.has_name or state.draft or part.booked_here)


def _tell(part: DomainTurn, row: Row, slots: Sequence[str], recommends: bool) -> Events:
    """A row is named once, with its first fact. Repeating a constraint is no fact of a row."""
    requested = part.requested
    names_it = part.label in slots and (recommends or part.label not in requested)
    if not (names_it or any(_is_news(part, slot) for slot in slots)):
        return
    yield from _introduce(part, row, again=names_it and part.has(user.Suggest))
    for slot in slots:
        if slot != part.label or not names_it:
            yield owe(agent.Tell(part.name, part.name_of(row), slot, row.cells[slot], slot in requested))


def _is_news(part: DomainTurn, slot: str) -> bool:
    return slot in part.requested or not part.state.constraints.get(slot)


def _introduce(part: DomainTurn, row: Row, again: bool) -> Events:
    if again or not part.state.named:
        yield from offer(part, row, suggested=not (_is_picked_by_name(part) or part.requested))


def _is_picked_by_name(part: DomainTurn) -> bool:
    """Part of a name, such as a make of car, leaves a choice."""
    in_part = any(each.operator == "contains" for each in part.state.constraints.get(part.label, ()))
    return part.has_name and not (in_part and part.state.count > 1)


def _lead_on(part: DomainTurn, row: Row) -> Events:
    """Whatever the policy, the customer is left something to do."""
    if part.owes(agent.Ask, agent.Listing, agent.Offer) or not _is_searching(part):
        return
    if _has_nothing_to_go_on(part):
        yield owe(agent.Remark(part.name, "help"))
    else:
        yield from _introduce(part, row, again=bool(part.informed) or part.has(user.Suggest))


def _has_nothing_to_go_on(part: DomainTurn) -> bool:
    """The user has only named the domain: for the first time, or after a booking."""
    if part.has(user.Suggest) or part.informed or part.given or part.requested:
        return False
    return bool(part.booked_here) or not (part.state.constraints or part.state.named)


def _is_searching(part: DomainTurn) -> bool:
    is_bare_yes = all(isinstance(act, user.Affirm) for act in part.acts)
    has_news = part.moved or bool(part.given) or part.has(user.Suggest)
    return has_news or is_bare_yes or not part.logged(events.Owed)


def _offer_booking(part: DomainTurn) -> Events:
    state, question = part.state, agent.OfferBooking(part.name, part.name_of(part.state.focus))
    is_settled = part.booked_here or state.declined or state.draft
    if is_settled or state.compared or not (state.named and part.domain.details):
        return
    if _is_searching(part) or part.owes(agent.Free, agent.Offer) or question in part.turn.before.questions:
        yield owe(question)
