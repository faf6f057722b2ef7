"""The booking flow. A draft goes from choosing its row, to filling its slots, to confirming, to the ledger.

Every turn works the stage out anew, so a yes books only what is still exactly as it was read back.
"""

from msgspec.structs import replace

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.approval import SURE, agrees
from rejoinder.agent.booking import Booking
from rejoinder.agent.events import Events, owe
from rejoinder.agent.flows import earlier, form, free_times, ledger
from rejoinder.agent.flows.listing import show
from rejoinder.agent.flows.rows import offer
from rejoinder.agent.flows.totals import total_of
from rejoinder.agent.sources.base import Row
from rejoinder.agent.state import Draft, Stage
from rejoinder.agent.turn import DomainTurn
from rejoinder.dialogue import acts as user
from rejoinder.english.slots import is_price
from rejoinder.tasks.constraints import Constraint


def advance(part: DomainTurn) -> Events:
    """Take the domain's draft as far as it can go."""
    draft, row = part.state.draft, part.state.focus
    if not (draft and row) or draft.stage == "on hold" or part.logged(events.Blocked):
        return
    if not (_has_row(part, draft) or _has_a_time(part)):
        yield from _choose(part)
        return
    yield from check_details(part)
    if part.diary and not (yield from free_times.settle(part, part.diary)):
        yield enter(part, "filling")
        return
    details = _given_or_proposed(part)
    if missing := form.missing_slots(part.domain, details):
        yield from _fill(part, row, missing)
    else:
        yield from _confirm(part, row, ledger.draw_up(part, row, details, part.amended))


def enter(part: DomainTurn, stage: Stage) -> events.Drafted:
    return events.Drafted(part.name, replace(part.state.draft or Draft(), stage=stage))


def drop(part: DomainTurn) -> Events:
    """The details of a new booking are kept, in case the user comes back to it."""
    if part.amended:
        yield owe(agent.Remark(part.name, "kept"))
        yield events.DetailsReplaced(part.name, {})
    else:
        is_only_a_search = part.turn.in_words and not part.state.draft
        yield owe(agent.Remark(part.name, "left_there" if is_only_a_search else "not_booked"))
    yield events.Drafted(part.name, None)


def commit(part: DomainTurn, booking: Booking) -> Events:
    yield from ledger.book(part, booking, part.amended)
    if not part.owes(agent.Refused):
        return
    was_just_taken = part.diary and not (yield from free_times.settle(part, part.diary))
    yield enter(part, "filling" if was_just_taken else "on hold")


def return_to(part: DomainTurn, booking: Booking) -> Events:
    """Bring a standing booking's row back into focus."""
    if row := part.source.get(booking.row_key):
        yield events.Chosen(part.name, row)
    else:
        yield events.Refocused(part.name, None)
        yield owe(agent.UnknownName(part.name, booking.name, gone=True))
        yield events.Blocked(part.name)


def note_given(part: DomainTurn) -> Events:
    """Repeat this turn's details, so that a misreading shows."""
    kept = {slot: value for slot, value in part.given.items() if value and slot in part.state.details}
    if kept:
        yield owe(agent.Noted(part.name, tuple(Constraint(slot, "is", (v,)) for slot, v in kept.items())))


def is_same(one: Booking, other: Booking) -> bool:
    return (one.row_key, one.details) == (other.row_key, other.details)


def _has_row(part: DomainTurn, draft: Draft) -> bool:
    """Whether the user has chosen a row, or has left the choice to the agent."""
    state = part.state
    if state.named or not part.domain.has_table:
        return True
    return not part.open_required and (
        state.count == 1 or part.has(user.Suggest) or _leaves_choice(part, draft) or _did_not_say_which(part)
    )


def _did_not_say_which(part: DomainTurn) -> bool:
    """Whoever answers "which one?" with the booking's details is offered a row. It is read back."""
    was_asked = agent.Remark(part.name, "ask_which") in part.turn.before.last
    return part.turn.in_words and was_asked and bool(part.given or part.has(user.Book, user.Affirm))


def _has_a_time(part: DomainTurn) -> bool:
    """A calendar then lists the rows that are free."""
    return any(slot in part.details for slot in part.calendar_slots) and not part.open_required


def _leaves_choice(part: DomainTurn, draft: Draft) -> bool:
    """As "book me a Thai place" does."""
    state = part.state
    by_part_of_a_name = any(each.operator == "contains" for each in state.constraints.get(part.label, ()))
    return draft.asked and bool(state.constraints) and not (state.listed or by_part_of_a_name)


def _choose(part: DomainTurn) -> Events:
    yield enter(part, "choosing")
    if required := part.open_required:
        yield from (owe(agent.Ask(part.name, slot)) for slot in required)
    elif part.is_answered:
        return
    elif part.state.listed and part.has(user.Book):
        yield owe(agent.Remark(part.name, "ask_which"))
    elif not (part.requested or form.missing_slots(part.domain, part.details)):
        yield from show(part)


def check_details(part: DomainTurn) -> Events:
    for slot, value in form.after_midnight(part).items():
        yield events.DetailGiven(part.name, slot, value, guessed=True, means_today=False)
    for fault in form.faults(part, _given_or_proposed(part)):
        yield owe(fault)
        yield events.DetailRefused(part.name, fault.slot)


def _given_or_proposed(part: DomainTurn) -> dict[str, str]:
    return {slot: value for slot, value in form.filled(part).items() if value}


def _fill(part: DomainTurn, row: Row, missing: list[str]) -> Events:
    yield enter(part, "filling")
    if part.domain.has_table and (not part.state.named or part.label in part.informed):
        yield from offer(part, row, part.informed, suggested=not part.has_name)
    yield from note_given(part)
    yield from (owe(agent.Ask(part.name, slot)) for slot in missing)


def _confirm(part: DomainTurn, row: Row, booking: Booking) -> Events:
    gate, amended, proposal = part.turn.gate, part.amended, ledger.proposal_to_book(part.domain, booking)
    if amended and is_same(amended, booking):
        yield from _restate(part, amended)
        return
    if _is_order(part) and agrees(proposal, part.acts):
        gate.approve(proposal)
    if gate.is_approved(proposal):
        yield from commit(part, booking)
    else:
        yield from _read_back(part, row, booking)


def _is_order(part: DomainTurn) -> bool:
    """Sent as an act, `Book` agrees to a new booking whose row and details are all the user's own."""
    draft, books = part.state.draft, part.all(user.Book)
    if part.turn.in_words or not (draft and books) or books[-1].back:
        return False
    return all(act.confidence >= SURE for act in (*books, *part.all(user.Inform))) and _is_users_own(
        part, draft
    )


def _is_users_own(part: DomainTurn, draft: Draft) -> bool:
    state = part.state
    is_picked = state.count == 1 or part.has(user.Select) or not part.domain.has_table
    is_known = state.focus is not None and state.focus.key == part.known_row
    return (is_picked or is_known) and not (draft.replaces or draft.guessed or form.proposed_slots(part))


def _read_back(part: DomainTurn, row: Row, booking: Booking) -> Events:
    """A booking that the user has yet to hear is first put to the backend, which knows what is free."""
    before = part.turn.before
    was_heard = any(isinstance(each, agent.ReadBack) and each.booking == booking for each in before.questions)
    if not was_heard and (yield from ledger.check_free(part, booking)) is False:
        yield enter(part, "on hold")
        return
    yield events.Named(part.name)
    yield enter(part, "confirming")
    yield from _warn_of_others(part, booking)
    yield owe(
        agent.ReadBack(
            part.name,
            booking,
            gives_up=part.amended,
            proposed=form.proposed_slots(part),
            facts=_facts(part, row),
            misses=_misses(part, row),
            again=was_heard and part.has(user.Affirm, user.Book) and not before.paused,
            total=total_of(part.domain, booking),
        )
    )


def _warn_of_others(part: DomainTurn, booking: Booking) -> Events:
    """Nobody should take a second booking for a change to the first."""
    yield from (owe(doubt) for doubt in part.turn.state.doubts if doubt.domain == part.name)
    own = [each for each in earlier.others_of_caller(part.turn) if each != part.amended]
    clashes = _clashes(own, booking) if part.diary else []
    yield from (owe(agent.Clash(part.name, each)) for each in clashes)
    if not part.amended and (others := _of_the_same_row(part, own, booking, clashes)):
        yield owe(agent.Standing(part.name, others))


def _of_the_same_row(
    part: DomainTurn, own: list[Booking], booking: Booking, told: list[Booking]
) -> tuple[Booking, ...]:
    here = [each for each in own if (each.domain, each.row_key) == (part.name, booking.row_key)]
    return tuple(each for each in here if part.domain.has_table and each not in told)


def _clashes(own: list[Booking], booking: Booking) -> list[Booking]:
    """A dinner during a stay is no clash."""
    alike = [each for each in own if len(each.ends) == len(booking.ends)]
    return [each for each in alike if each.starts < booking.ends and booking.starts < each.ends]


def _facts(part: DomainTurn, row: Row) -> dict[str, str]:
    """Its prices, and if the user has yet to hear of the row, the cells that it was chosen by."""
    if not part.domain.has_table:
        return {}
    slots = [each.slot for each in part.domain.fields.values() if is_price(each)]
    if row.key != part.known_row:
        slots += [each.slot for each in part.state.query if each.slot != part.label]
    return {slot: row.cells[slot] for slot in slots if row.cells[slot]}


def _misses(part: DomainTurn, row: Row) -> tuple[Constraint, ...]:
    state = part.state
    wanted = (*state.given_up, *state.query) if state.pinned else state.given_up
    return part.misses(row, [each for each in wanted if each.slot != part.label])


def _restate(part: DomainTurn, booking: Booking) -> Events:
    """Answer a change that changes nothing."""
    yield owe(agent.Standing(part.name, (booking,)))
    if part.has(user.Amend):
        yield enter(part, "on hold")
        yield owe(agent.Remark(part.name, "ask_change"))
    else:
        yield events.DetailsReplaced(part.name, {})
        yield events.Drafted(part.name, None)
