"""Questions about all the matches: how many, a column's average, total or commonest value, and its values."""

from rejoinder.agent import replies as agent
from rejoinder.agent.events import Events, Owed, owe
from rejoinder.agent.flows.listing import MOST_VALUES, show, show_values
from rejoinder.agent.turn import DomainTurn
from rejoinder.dialogue import acts as user
from rejoinder.english.figures import in_form_of
from rejoinder.tasks.constraints import Constraint, Order
from rejoinder.tasks.task import Field
from rejoinder.tasks.values import plain, spaced

Query = tuple[Constraint, ...]
_MOST_AMOUNTS = _MOST_TIED = 10


def aggregate(part: DomainTurn, act: user.Aggregate) -> Events:
    """Where nothing matches, the planner says so."""
    each = part.domain.fields.get(act.slot)
    if not part.domain.has_table or (act.statistic != "count" and (each is None or each.detail)):
        yield _cannot_tell(part, act)
    elif not part.state.count:
        return
    elif each is None or act.statistic == "count":
        query = _scope(part)
        yield owe(agent.Count(part.name, part.count(query), query))
    else:
        yield from _statistic(part, each, act)


def options(part: DomainTurn, act: user.Options) -> Events:
    each = part.domain.fields[act.slot]
    if each.detail or not (part.domain.has_table and part.state.count):
        yield from show_values(part, each)
    elif each is part.domain.label or each.column.is_prose:
        yield from show(part)
    elif part.turn.in_words and not each.searched and (row := part.state.focus) and part.state.named:
        yield owe(agent.Tell(part.name, part.name_of(row), each.slot, row.cells[each.slot], asked=True))
    else:
        yield from tell_values(part, each, _scope(part, each))


def _statistic(part: DomainTurn, each: Field, act: user.Aggregate) -> Events:
    """Words have no average, so they get their commonest."""
    if each.kind == "number" and act.statistic != "commonest":
        yield from _sum_up(part, each, act)
    elif act.statistic == "total":
        yield _cannot_tell(part, act)
    else:
        yield from _commonest(part, each, act)


def _scope(part: DomainTurn, each: Field | None = None) -> Query:
    return tuple(held for held in part.state.query if not _would_settle(part, held, each))


def _would_settle(part: DomainTurn, held: Constraint, asked: Field | None) -> bool:
    """An earlier turn's name of one row, or its value of the very column, is no part of the question."""
    if held.slot in part.informed:
        return False
    if held.slot == part.label and part.has_name and part.state.count == 1:
        return True
    return asked is not None and held.slot == asked.slot and held.operator == "is"


def _sum_up(part: DomainTurn, each: Field, act: user.Aggregate) -> Events:
    query = _scope(part)
    known, total = part.source.amounts(each.slot, query)
    count, highest = part.source.search(query, Order(each.slot, descending=True))
    if not (known and highest):
        yield _cannot_tell(part, act)
        return
    figure = in_form_of(
        each, highest[0].cells[each.slot], total / known if act.statistic == "average" else total
    )
    yield owe(agent.Figure(part.name, each.slot, act.statistic, (figure,), known, count, query))


def _commonest(part: DomainTurn, each: Field, act: user.Aggregate) -> Events:
    query = _scope(part, each)
    if not (tally := part.source.tally(each.slot, query)):
        yield _cannot_tell(part, act)
        return
    most = max(tally.values())
    tied = sorted((value for value, rows in tally.items() if rows == most), key=plain)
    shown, more = tuple(tied[:_MOST_TIED]), len(tied) > _MOST_TIED
    yield owe(agent.Figure(part.name, each.slot, "commonest", shown, most, part.count(query), query, more))


def tell_values(part: DomainTurn, each: Field, query: Query) -> Events:
    """The commonest first. Amounts go from the lowest, and of many, only the two ends are told."""
    tally = part.source.tally(each.slot, query)
    amounts = {value: amount for value in tally if (amount := each.column.amount(value)) is not None}
    if not tally:
        yield owe(agent.CannotTell(part.name, spaced(each.slot), question=True))
    elif each.column.has_order and len(amounts) > _MOST_AMOUNTS:
        ends = min(amounts, key=amounts.__getitem__), max(amounts, key=amounts.__getitem__)
        yield owe(
            agent.Figure(part.name, each.slot, "range", ends, sum(tally.values()), part.count(query), query)
        )
    else:
        is_a_scale = each.column.has_order and len(amounts) == len(tally)
        values = sorted(
            tally, key=lambda value: (amounts[value] if is_a_scale else -tally[value], plain(value))
        )
        yield owe(
            agent.Values(part.name, each.slot, tuple(values[:MOST_VALUES]), len(values) > MOST_VALUES, query)
        )


def _cannot_tell(part: DomainTurn, act: user.Aggregate) -> Owed:
    return owe(agent.CannotTell(part.name, f"{act.statistic} {spaced(act.slot)}".strip(), question=True))
