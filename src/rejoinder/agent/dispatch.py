"""Handing a turn's acts to their handlers, in an order in which each finds what it needs."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from rejoinder.agent import events, handlers
from rejoinder.agent import replies as agent
from rejoinder.agent.events import Event, Events, owe
from rejoinder.agent.flows import opening, writes
from rejoinder.agent.flows.listing import show, show_best_description
from rejoinder.agent.flows.look_ups import follow_link, show_own_rows
from rejoinder.agent.flows.rows import is_moot, is_unknown_name, report_unknown_name
from rejoinder.agent.flows.search import refresh
from rejoinder.agent.handlers import times
from rejoinder.agent.handlers.asides import without_domain
from rejoinder.agent.handlers.questions import repeat_question
from rejoinder.agent.ranges import with_days_and_times, with_whole_ranges
from rejoinder.agent.resolution import COURTESIES, as_meant, placed, spelled_out, with_shared_details
from rejoinder.agent.sources.base import SourceDownError
from rejoinder.agent.turn import GENERAL_ACTS, DomainHandler, DomainTurn, Handler, Turn
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.dialogue.turns import DOUBTFUL
from rejoinder.tasks.task import Domain
from rejoinder.tasks.values import InvalidValueError


class Handlers(NamedTuple):
    """By phase. An adapter may put some of its own in their place."""

    first: Mapping[type, Handler] = handlers.FIRST
    before_the_search: Mapping[type, DomainHandler] = handlers.BEFORE_THE_SEARCH
    after_the_search: Mapping[type, DomainHandler] = handlers.AFTER_THE_SEARCH
    open_draft: Callable[[DomainTurn], Iterable[Event]] = opening.open_draft
    in_a_draft: Mapping[type, DomainHandler] = handlers.IN_A_DRAFT
    last: Mapping[type, Handler] = handlers.LAST


def dispatch(turn: Turn, heard: Sequence[UserAct], table: Handlers, attempted: Collection[str]) -> None:
    """`attempted` are keys that a hook was called with and did not answer."""
    acts = list(placed(turn, (*turn.before.deferred, *heard)))
    turn.gate = writes.gate_for(turn, acts)
    turn.acts = spelled_out(
        turn, with_shared_details(turn, with_whole_ranges(turn, with_days_and_times(turn, acts)))
    )
    turn.apply(writes.write_at_once(turn, attempted))
    for act in [act for act in turn.acts if not (act.domain or isinstance(act, GENERAL_ACTS))]:
        turn.apply(without_domain(turn, act))
    _handle(turn, table.first)
    for domain in _domains_of(turn):
        _take_domain(turn, domain, table)
    _handle(turn, table.last)
    turn.apply(writes.ask_once_more(turn))


def unless_source_is_down(turn: Turn, name: str, happenings: Iterable[Event]) -> None:
    try:
        turn.apply(happenings)
    except SourceDownError:
        turn.apply([owe(agent.SourceDown(name)), events.Blocked(name)])


def _handle(turn: Turn, table: Mapping[type, Handler]) -> None:
    for act in _in_order(turn.acts, table):
        if act in turn.acts:
            unless_source_is_down(turn, act.domain or turn.state.topic, table[type(act)](turn, act))


def _in_order(acts: Sequence[UserAct], table: Collection[type]) -> list[UserAct]:
    """The acts that a table has handlers for, in the table's order."""
    own = [act for act in acts if type(act) in table]
    return sorted(own, key=lambda act: list(table).index(type(act))) if len(own) > 1 else own


def _domains_of(turn: Turn) -> list[Domain]:
    """Those of the question that a yes or a no answers, and of the acts. A taxi comes after its places."""
    names = _answered_domains(turn) + [act.domain for act in turn.acts if not isinstance(act, GENERAL_ACTS)]
    domains = [turn.task.require(name, "act") for name in dict.fromkeys(names) if name]
    return sorted(domains, key=lambda domain: (bool(domain.schema.takes), not domain.schema.links))


def _answered_domains(turn: Turn) -> list[str]:
    """A bare yes where nothing was asked gets the topic's next step."""
    state, kinds = turn.state, list[type]()
    if turn.has(user.Affirm):
        if all(isinstance(act, COURTESIES) for act in turn.acts) and not _is_busy(turn):
            return [state.topic]
        kinds += [agent.ReadBack, agent.DeskFailed, agent.Offer, agent.Check, agent.FreeTimes]
    if turn.has(user.Negate):
        kinds += [agent.Check, agent.AskToRelax, agent.FreeTimes]
    return [question.domain for question in state.questions if type(question) in kinds]


def _is_busy(turn: Turn) -> bool:
    return bool(turn.state.questions or turn.owed or turn.state.bookings)


def _take_domain(turn: Turn, domain: Domain, table: Handlers) -> None:
    unless_source_is_down(turn, domain.name, follow_link(turn, domain))
    turn.apply([events.Raised(domain.name)])
    if turn.sources.needs_sign_in(domain):
        turn.apply([owe(agent.Remark(domain.name, "sign_in"))])
        return
    part, logged = turn.about(domain.name), len(turn.log)
    before, turn.acts = replace(part.state), as_meant(turn, domain)
    try:
        turn.apply(_domain_events(part, table))
        turn.raised[domain.name] = part
    except SourceDownError:
        del turn.log[logged:]
        values = tuple(act for act in part.acts if isinstance(act, user.Inform | user.DontCare))
        turn.apply([events.Deferred(domain.name, values, before), owe(agent.SourceDown(domain.name))])


def _domain_events(part: DomainTurn, table: Handlers) -> Events:
    yield from times.take(part)
    yield from _each(part, table.before_the_search)
    yield from refresh(part)
    if is_unknown_name(part):
        yield from report_unknown_name(part)
        yield from _each(part, {user.Decline: table.after_the_search[user.Decline]})
    elif not part.domain.has_table:
        yield from _each(part, {**table.after_the_search, **handlers.WITHOUT_A_TABLE})
    else:
        yield from _each(part, table.after_the_search)
        yield from repeat_question(part)
        yield from show_own_rows(part)
        yield from _follow_up_constraints(part)
    yield from table.open_draft(part)
    yield from _each(part, table.in_a_draft)


def _follow_up_constraints(part: DomainTurn) -> Events:
    """Two names are both listed, words get their best description, and a doubtful constraint is checked."""
    new = [each for slot in part.informed for each in part.state.constraints.get(slot, ())]
    if any(each.slot == part.label and each.operator == "any of" for each in new) and not part.is_answered:
        yield from show(part)
    yield from show_best_description(part, new)
    doubtful = [each for each in new if each.confidence < DOUBTFUL and not is_moot(part, each)]
    yield from (owe(agent.Check(part.name, each)) for each in doubtful)


def _each(part: DomainTurn, table: Mapping[type, DomainHandler]) -> Events:
    """A value that cannot be taken costs its own act and no other."""
    for act in _in_order(part.acts, table):
        try:
            yield from table[type(act)](part, act)
        except InvalidValueError as error:
            yield from _invalid(part, act, str(error))


def _invalid(part: DomainTurn, act: UserAct, reason: str) -> Events:
    slot, values = getattr(act, "slot", ""), getattr(act, "values", ())
    yield owe(agent.Invalid(part.name, slot, getattr(act, "value", ", ".join(values)), reason))
    if not part.domain.fields[slot].detail:
        yield events.Blocked(part.name)
    elif isinstance(act, user.Inform | user.Refer | user.Adjust):
        yield events.DetailRefused(part.name, slot)
