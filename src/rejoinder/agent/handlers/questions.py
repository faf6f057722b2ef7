"""Questions about rows and about the table. None of them changes a constraint or a booking."""

from collections.abc import Generator, Sequence
from typing import TypeGuard

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.events import Event, Events, owe
from rejoinder.agent.flows.constraints import read_constraint
from rejoinder.agent.flows.listing import show_values
from rejoinder.agent.flows.rows import LONG_PAGE, PAGE, find, in_view, main_facts, offer, rows_meant, winners
from rejoinder.agent.flows.totals import has_other_rates, multiple
from rejoinder.agent.handlers.browsing import go_to_first, set_order
from rejoinder.agent.handlers.figures import tell_values
from rejoinder.agent.sources.base import Row
from rejoinder.agent.turn import DomainTurn
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import Entity
from rejoinder.dialogue.formats.wire import REFERENCE
from rejoinder.english.figures import in_form_of
from rejoinder.english.grammar import means_both
from rejoinder.english.slots import day_and_time, is_limit, is_price
from rejoinder.english.values import amount_of
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.task import Field
from rejoinder.tasks.values import spaced


def request(part: DomainTurn, act: user.Request) -> Events:
    if act.slot == REFERENCE:  # which the booking flow answers
        return
    each = part.domain.fields[act.slot]
    if _is_of_the_booking(part, each):
        yield from tell_detail(part, each)
    elif scope := _differing(part, each, act.of):
        yield from _tell_of_several(part, each, scope)
    elif act.of or in_view(part):
        for row in (yield from _subjects(part, act.of)):
            yield from (_fact(part, row, slot) for slot in _with_its_day(part, each))
    elif _is_of_the_table(part, each):
        yield from show_values(part, each)
    else:
        yield events.Requested(part.name, each.slot)


def verify(part: DomainTurn, act: user.Verify) -> Events:
    each = part.domain.fields[act.slot]
    if _is_of_the_booking(part, each):
        yield from tell_detail(part, each)
        return
    for row in (yield from _subjects(part, act.of)):
        cell = row.cells[each.slot]
        if cell and (holds := _holds(part, row, each, act)) is not None:
            yield owe(agent.Verdict(part.name, part.name_of(row), each.slot, cell, holds))
        else:
            yield _fact(part, row, each.slot)


def total(part: DomainTurn, act: user.Total) -> Events:
    each = part.domain.fields[act.slot]
    if _is_of_the_booking(part, each):
        yield from tell_detail(part, each)
        return
    numbers = [int(text) for text in part.mentioned.values() if text.isdigit()]
    is_counted = act.quantity == 1 and len(numbers) == 1 and not has_other_rates(each)
    quantity = numbers[0] if is_counted else act.quantity
    rows = yield from _subjects(part, act.of)
    for row in rows:
        cell = row.cells[each.slot]
        if product := multiple(each, cell, quantity):
            yield owe(agent.Sum(part.name, part.name_of(row), each.slot, cell, quantity, product))
        else:
            yield _fact(part, row, each.slot)
    if quantity == 1 and part.state.compared:
        yield from _added_up(part, each, rows)


def describe(part: DomainTurn, act: user.Describe) -> Events:
    if not part.domain.has_table:
        yield owe(agent.Remark(part.name, "help"))
        return
    if not act.of and len(pair := _set_side_by_side(part)) > 1:
        yield events.Compared(part.name, tuple(row.key for row in pair))
    for row in (yield from _subjects(part, act.of)):
        yield from (_fact(part, row, slot) for slot in main_facts(part, row))


def repeat_question(part: DomainTurn) -> Events:
    """After a question about one row, "and the Strathdoon?" asks the same of another."""
    state = part.state
    if state.focus and state.named and not state.draft and _only_names_a_row(part):
        yield from (_fact(part, state.focus, slot) for slot in _just_told_of_others(part, state.focus))


def compare(part: DomainTurn, act: user.Compare) -> Events:
    """Without names it is of the rows in view, or else of all matches."""
    each = part.domain.fields[act.slot]
    if _is_of_the_booking(part, each):
        yield from tell_detail(part, each)
        return
    if winner := _just_compared(part, act):  # "we'll have the cheaper one"
        yield events.Chosen(part.name, winner)
        yield from offer(part, winner, suggested=False)
        yield events.Moved(part.name)
        return
    rows = yield from _rivals(part, act.of)
    if len(rows) < 2 and not act.of:
        yield from set_order(part, user.Sort(part.name, act.slot, act.descending))
        yield from go_to_first(part)
    elif len(rows) == 1:
        yield from request(part, user.Request(part.name, act.slot, (part.name_of(rows[0]),)))
    elif rows:
        yield from _comparison(part, each, act.descending, rows)


def tell_detail(part: DomainTurn, each: Field) -> Events:
    """Answer a question about a booking slot, or about what the backend has answered."""
    standing = part.standing
    if value := part.details.get(each.slot):
        yield owe(agent.Noted(part.name, (Constraint(each.slot, "is", (value,)),)))
    elif standing and each.slot in standing[-1].entity:
        yield owe(agent.Tell(part.name, "", each.slot, standing[-1].entity[each.slot], asked=True))
    elif standing:
        yield owe(agent.Standing(part.name, tuple(standing)))
    elif each.listed:
        yield from show_values(part, each)
    elif each.detail:
        yield owe(agent.CannotTell(part.name, spaced(each.slot), question=True))
    else:
        yield owe(agent.Remark(part.name, "once_booked"))


def _differing(part: DomainTurn, each: Field, names: Sequence[Entity]) -> tuple[Constraint, ...]:
    """The constraints of the rows that a question is about, if they are several and their answers differ."""
    if not part.turn.in_words or part.state.draft or each.slot == part.label or each.column.is_prose:
        return ()
    scope = _scope_of(part, each, names)
    return scope if scope and len(part.source.tally(each.slot, scope)) > 1 else ()


def _scope_of(part: DomainTurn, each: Field, names: Sequence[Entity]) -> tuple[Constraint, ...]:
    if len(names) == 1 and isinstance(names[0], str):
        return rows_meant(part, names[0], each.slot)
    return part.state.query if not names and _is_of_all_matches(part, each) else ()


def _is_of_all_matches(part: DomainTurn, each: Field) -> bool:
    """Whoever asks for a phone number wants one row, as does whoever asks for the cheapest."""
    if _has_told_values(part, each):
        return False
    wants_one = part.state.order or part.has(user.Suggest, user.Book, user.Show) or part.open_required
    return (each.searched or is_price(each)) and not (wants_one or in_view(part) or part.domain.schema.owner)


def _has_told_values(part: DomainTurn, each: Field) -> bool:
    """Whoever asks again after hearing all that a column has meant one row."""
    told = [(act.domain, act.slot) for act in part.turn.before.last if isinstance(act, agent.Values)]
    return (part.name, each.slot) in told and not part.informed


def _tell_of_several(part: DomainTurn, each: Field, scope: tuple[Constraint, ...]) -> Events:
    """Row by row if they are few. Of many, the values that they have, or those that say yes."""
    count, rows = part.source.search(scope, limit=PAGE)
    if count <= PAGE:
        yield events.Compared(part.name, tuple(row.key for row in rows))
        yield from (_fact(part, row, each.slot) for row in rows)
    elif each.kind == "yes or no" and part.label:
        having = (*scope, Constraint(each.slot, "is", ("yes",)))
        yield owe(agent.Count(part.name, count, scope))
        yield from tell_values(part, part.domain.fields[part.label], having)
    else:
        yield from tell_values(part, each, scope)


def _set_side_by_side(part: DomainTurn) -> list[Row]:
    """A row for each value that the turn names, or else "the two" that were last discussed."""
    query = part.state.query
    for choice in (each for each in query if each.operator == "any of" and each.slot in part.informed):
        firsts = (
            part.source.search([*query, Constraint(choice.slot, "is", (v,))]) for v in choice.values[:PAGE]
        )
        return [row for found in firsts for row in found.rows]
    is_of_two = any(means_both(act.words) for act in part.all(user.Unmatched))
    return part.rows(part.state.discussed[-2:]) if is_of_two else []


def _just_told_of_others(part: DomainTurn, row: Row) -> list[str]:
    answers = [act for act in part.turn.before.last if act.domain == part.name and _is_an_answer(act)]
    if any(act.entity == part.name_of(row) for act in answers):
        return []
    return list(dict.fromkeys(act.slot for act in answers if act.slot in row.cells))


def _is_an_answer(act: agent.SystemAct) -> TypeGuard[agent.Tell | agent.Verdict | agent.Sum]:
    return isinstance(act, agent.Verdict | agent.Sum) or (isinstance(act, agent.Tell) and act.asked)


def _only_names_a_row(part: DomainTurn) -> bool:
    names = [act for act in part.all(user.Inform) if act.slot == part.label]
    return part.turn.in_words and 0 < len(names) + len(part.all(user.Select)) == len(part.acts)


def _holds(part: DomainTurn, row: Row, each: Field, act: user.Verify) -> bool | None:
    """None where the cell must speak for itself: "is it a one-bed?" may mean exactly one, or at least."""
    wish = read_constraint(each, act, part.source, part.turn.now)
    if part.misses(row, [wish]):  # without `compare`, nothing says which way a limit goes
        return None if is_limit(each) and not (act.operator or each.ordered) else False
    is_plain = act.operator or not each.ordered or is_limit(each)
    return True if is_plain or not part.misses(row, [Constraint(each.slot, "is", wish.values)]) else None


def _with_its_day(part: DomainTurn, each: Field) -> list[str]:
    """ "When is it?" is about both the day and the time, unless the user has chosen the other."""
    when = day_and_time(part.domain) if part.turn.in_words else []
    if each.slot not in when:
        return [each.slot]
    settled = [held.slot for held in part.state.query if held.operator == "is" and held.slot != each.slot]
    return [slot for slot in when if slot not in settled]


def _is_of_the_booking(part: DomainTurn, each: Field) -> bool:
    return each.detail or not part.domain.has_table


def _is_of_the_table(part: DomainTurn, each: Field) -> bool:
    """Before any search, "which area?" asks which there are."""
    is_category = each.searched and each.kind in ("text", "list") and not part.domain.schema.owner
    return is_category and part.state.count > 1 and not part.state.constraints


def _fact(part: DomainTurn, row: Row, slot: str) -> events.Owed:
    return owe(agent.Tell(part.name, part.name_of(row), slot, row.cells[slot], asked=True))


def _found(part: DomainTurn, entities: Sequence[Entity]) -> Generator[Event, None, list[Row]]:
    rows = []
    for entity in entities:
        if row := (yield from find(part, entity)):
            rows.append(row)
    return rows


def _subjects(part: DomainTurn, entities: Sequence[Entity]) -> Generator[Event, None, list[Row]]:
    """The rows that a question is about. They stay the subject, unless a booking is in the making."""
    state = part.state
    if not entities:
        if (rows := in_view(part)) or not state.focus or (part.domain.schema.owner and state.count > 1):
            return rows
        yield from offer(part, state.focus, suggested=False)
        return [state.focus]
    rows = yield from _found(part, entities)
    if len(rows) > 1:
        yield events.Compared(part.name, tuple(row.key for row in rows))
    elif rows and not (state.draft or _moves_on(part)):
        yield events.Chosen(part.name, rows[0])
    return rows


def _moves_on(part: DomainTurn) -> bool:
    return part.has(user.Step, user.Another) or any(act.operator == "is not" for act in part.all(user.Inform))


def _rivals(part: DomainTurn, entities: Sequence[Entity]) -> Generator[Event, None, list[Row]]:
    """One that is named is set against the one in view."""
    state = part.state
    if not entities:
        discussed = state.discussed if len(state.discussed) > 1 else ()
        return part.rows(state.compared or discussed or state.listed[-LONG_PAGE:])
    rows = yield from _found(part, entities)
    rows = [*in_view(part)[:1], *rows] if len(entities) == 1 else rows
    return list({row.key: row for row in rows}.values())


def _added_up(part: DomainTurn, each: Field, rows: Sequence[Row]) -> Events:
    """ "How much for both?" """
    amounts = [amount_of(each, row.cells[each.slot]) for row in rows]
    if len(rows) > 1 and is_price(each) and each.kind == "number" and None not in amounts:
        figure = in_form_of(each, rows[0].cells[each.slot], sum(filter(None, amounts)))
        named = Constraint(part.label, "any of", tuple(map(part.name_of, rows)))
        yield owe(agent.Figure(part.name, each.slot, "total", (figure,), len(rows), len(rows), (named,)))


def _just_compared(part: DomainTurn, act: user.Compare) -> Row | None:
    """The winner of this very comparison in the last reply."""
    told = [each for each in part.turn.before.last if isinstance(each, agent.Comparison)]
    same = [each for each in told if (each.slot, each.descending) == (act.slot, act.descending)]
    is_won = any(each.winners == (part.name_of(part.state.focus),) for each in same)
    return part.state.focus if is_won and not act.of else None


def _comparison(part: DomainTurn, each: Field, descending: bool, rows: list[Row]) -> Events:
    best = winners(each, descending, rows)
    if len(best) == 1 and not part.state.draft:
        yield events.Chosen(part.name, best[0])
    yield events.Compared(part.name, tuple(row.key for row in rows))
    shown = tuple(agent.Shown(part.name_of(row), {each.slot: row.cells[each.slot]}) for row in rows)
    yield owe(agent.Comparison(part.name, each.slot, descending, shown, tuple(map(part.name_of, best))))
