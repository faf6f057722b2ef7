"""A turn by the corpus's convention, for outside judges: all that the policy chooses is said, or booked."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.adapter.handlers import HANDLERS
from rejoinder.agent.dispatch import dispatch, unless_source_is_down
from rejoinder.agent.events import Events, owe
from rejoinder.agent.flows import booking, form, ledger
from rejoinder.agent.flows.listing import show, show_nearest
from rejoinder.agent.flows.rows import offer
from rejoinder.agent.planner import closing, reply
from rejoinder.agent.planner.features import features_of, told_slots
from rejoinder.agent.planner.no_match import ask_to_relax
from rejoinder.agent.policy.features import Choices, Decision, DomainFeatures, Memory, TurnFeatures
from rejoinder.agent.policy.live import LivePolicy
from rejoinder.agent.replies import SystemAct, Urgency, urgency
from rejoinder.agent.sources.base import Row
from rejoinder.agent.turn import DomainTurn, Turn
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.dialogue.formats.writing import reference
from rejoinder.dialogue.turns import LISTED
from rejoinder.tasks.constraints import Constraint


def take_turn(
    turn: Turn, heard: Sequence[UserAct], policy: LivePolicy, memory: Memory, attempted: Collection[str]
) -> Decision | None:
    """As `live.take_turn`. The backend has no hooks, so every booking is simulated."""
    dispatch(turn, heard, HANDLERS, attempted)
    for name, part in turn.raised.items():
        if part.state.draft and part.state.draft.stage == "confirming":
            unless_source_is_down(turn, name, _confirm(part))
    decision = _speak(turn, policy, memory) if turn.raised else None
    if not decision:
        turn.apply(
            closing.say_goodbye(turn, leaves=True) if closing.is_closing(turn) else closing.carry_on(turn)
        )
    if not turn.owed:
        turn.apply([owe(closing.ANYTHING_ELSE)])
    turn.apply([reply.replied(turn, reply.statements_of(turn), _questions(turn))])
    return decision


def _speak(turn: Turn, policy: LivePolicy, memory: Memory) -> Decision:
    domains = list(map(_features, turn.raised.values()))
    closes, affirms, negates = turn.has(user.Thank, user.Bye), turn.has(user.Affirm), turn.has(user.Negate)
    decision = policy.decide(memory, TurnFeatures(domains, closes, affirms, negates, in_words=False))
    for name in list(turn.state.domains):
        if name in turn.raised or name in decision.choices:
            chosen = decision.choices.get(name, Choices())
            unless_source_is_down(turn, name, _say(turn.about(name), chosen, policy.guided))
    turn.apply(owe(agent.Remark("", kind)) for kind in decision.courtesies)  # type: ignore[arg-type]
    return decision


def _features(part: DomainTurn) -> DomainFeatures:
    """Here the policy books and tells, so it must know better than the simulator what has been settled."""
    state, features = part.state, features_of(part)
    features = features._replace(details=state.details, named=state.named, declined=state.declined)
    return features._replace(told=_known_slots(part), answered=True) if _is_answered(part) else features


def _known_slots(part: DomainTurn) -> list[str]:
    """Those of the row in focus that the user knows of, once a handler has answered."""
    return [part.label, *told_slots(part)] if part.state.named else told_slots(part)


def _is_answered(part: DomainTurn) -> bool:
    """The offer of another row is a step of the policy's own, which goes on from there."""
    if part.has(user.Another) and not part.logged(events.Blocked):
        owed = [event.act for event in part.logged(events.Owed)]
        return part.is_answered and not all(isinstance(act, agent.Offer | agent.NoMore) for act in owed)
    return part.is_answered


def _questions(turn: Turn) -> list[SystemAct]:
    """Where no yes or no can be misread, the policy's questions all stay."""
    questions = [act for act in turn.owed if urgency(act)]
    if any(urgency(question) > Urgency.SLOT for question in questions):
        return reply.most_urgent(turn)
    return reply.once(questions)


def _say(part: DomainTurn, chosen: Choices, guided: bool) -> Events:
    state, is_raised = part.state, part.name in part.turn.raised
    if is_raised and _is_answered(part):
        yield from _tell_the_rest(part, chosen)
        return
    yield from _check(part, chosen)
    if chosen.no_offer or (guided and is_raised and not state.focus):
        yield from _no_match(part, chosen)
    if state.focus or not guided:
        yield from _describe(part, chosen)
        yield from _book_or_note(part, chosen)
        yield from _ask(part, chosen)


def _tell_the_rest(part: DomainTurn, chosen: Choices) -> Events:
    known = _known_slots(part)
    news = [slot for slot in chosen.tells if slot in part.requested or slot not in known]
    yield from _tell(part, Choices(tells=news))


def _check(part: DomainTurn, chosen: Choices) -> Events:
    for slot in chosen.checks:
        yield from (owe(agent.Check(part.name, each)) for each in part.state.constraints.get(slot, ())[-1:])


def _no_match(part: DomainTurn, chosen: Choices) -> Events:
    yield owe(agent.NoMatch(part.name, part.state.query))
    if not part.state.count and part.has(user.Nearest):
        yield from show_nearest(part)
    yield from ask_to_relax(part, chosen.relaxes)


def _describe(part: DomainTurn, chosen: Choices) -> Events:
    if chosen.lists:
        yield from show(part, limit=LISTED)
    if chosen.counts:
        yield owe(agent.Count(part.name, part.state.count, part.state.query))
    yield from _tell(part, chosen)


def _tell(part: DomainTurn, chosen: Choices) -> Events:
    """The row's name comes first."""
    if (row := part.state.focus) and part.domain.has_table:
        facts = [slot for slot in chosen.tells if not part.domain.fields[slot].detail]
        for slot in sorted(facts, key=lambda slot: slot != part.label):
            yield from _tell_fact(part, row, slot, chosen.recommends)


def _tell_fact(part: DomainTurn, row: Row, slot: str, recommends: bool) -> Events:
    is_asked = slot in part.requested
    if slot == part.label and (recommends or not is_asked):
        yield from offer(part, row, suggested=recommends)
        return
    yield owe(agent.Tell(part.name, part.name_of(row), slot, row.cells[slot], is_asked))
    if slot == part.label or not part.domain.fields[slot].searched:
        yield events.Named(part.name)


def _book_or_note(part: DomainTurn, chosen: Choices) -> Events:
    state = part.state
    books = chosen.books or any(slot in part.domain.schema.answers for slot in chosen.tells)
    if books and part.domain.details:
        yield from _book(part)
    elif noted := [
        Constraint(slot, "is", (text,)) for slot in chosen.tells if (text := state.details.get(slot))
    ]:
        yield owe(agent.Noted(part.name, tuple(noted)))
    if chosen.no_booking and state.focus:
        yield owe(agent.Refused(part.name, ledger.draw_up(part, state.focus, state.details, None)))


def _ask(part: DomainTurn, chosen: Choices) -> Events:
    yield from (owe(agent.Ask(part.name, slot)) for slot in chosen.asks)
    if chosen.offers_booking:
        yield owe(agent.OfferBooking(part.name, part.name_of(part.state.focus)))


def _book(part: DomainTurn) -> Events:
    """The policy's word books, and a change books anew."""
    if not (row := part.state.focus) or part.state.declined or part.refused:
        return
    details = {slot: value or "dontcare" for slot, value in form.filled(part).items()}
    earlier = None if part.state.draft else next(reversed(part.standing), None)
    drawn = replace(ledger.draw_up(part, row, details, earlier), reference=reference(row.number or 0))
    if earlier and booking.is_same(earlier, drawn):
        yield owe(agent.Standing(part.name, (earlier,)))
        yield from ledger.tell_answers(part, earlier)
        return
    part.turn.gate.approve(ledger.proposal_to_book(part.domain, drawn))
    yield from ledger.book(part, drawn, earlier)
    yield events.DetailsReplaced(part.name, drawn.details)


def _confirm(part: DomainTurn) -> Events:
    """Details that the agent chose are read back, and booked on a yes."""
    yield events.Named(part.name)
    for event in booking.advance(part):
        yield event
        if isinstance(event, events.BookingMade):
            yield events.DetailsReplaced(part.name, event.booking.details)
