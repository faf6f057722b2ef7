"""Moves among the matches: order, lists, and the choice of a row."""

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.events import Events, owe
from rejoinder.agent.flows import listing
from rejoinder.agent.flows.cautions import LOOKED_AHEAD, first_to_serve
from rejoinder.agent.flows.constraints import read_order
from rejoinder.agent.flows.rows import LONG_PAGE, PAGE, find, move_to, offer, ordered_slots, winners
from rejoinder.agent.flows.search import constrain, give_up, leave_name, sort_order
from rejoinder.agent.sources.base import Row
from rejoinder.agent.turn import DomainTurn
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.english import reasons
from rejoinder.english.slots import is_journey_end
from rejoinder.tasks.constraints import Constraint, Order
from rejoinder.tasks.values import InvalidValueError

LONGEST_LIST = 20


def set_order(part: DomainTurn, act: user.Sort) -> Events:
    """Several in one turn weigh together."""
    if not part.domain.has_table:
        raise InvalidValueError(reasons.NO_ORDER)
    earlier = [order for event in part.logged(events.Ordered)[-1:] for order in event.order.parts]
    new = read_order(part.domain.fields[act.slot], act.descending)
    first, *also = {order.slot: order for order in (*earlier, new)}.values()
    yield events.Ordered(part.name, Order(first.slot, first.descending, tuple(also)))


def sort(part: DomainTurn, act: user.Sort) -> Events:
    """`set_order` has run before the search. With `Show`, the list takes the place of its first row."""
    if part.open_required and not part.has(user.Show):  # the planner asks, and the order holds for later
        return
    if not part.logged(events.Ordered) or part.has(user.Show) or part.logged(events.Offered):
        return
    if _is_next_in_order(part):
        yield from _go_to_unseen(part)
    else:
        yield from go_to_first(part)


def go_to_first(part: DomainTurn) -> Events:
    yield from leave_name(part)
    if rows := part.first_match(sort_order(part)).rows:
        yield from move_to(part, rows[0], part.state.order)


def step(part: DomainTurn, act: user.Step) -> Events:
    """Of rows that were just compared, "the cheaper one" is the cheapest of them."""
    if best := _best_compared(part, act):
        yield events.Chosen(part.name, best)
        yield from move_to(part, best, Order(act.slot, not act.descending))
        return
    focus = part.state.focus if part.state.named else None
    if focus and focus.cells.get(act.slot) and part.domain.has_table and not part.has(user.Show):
        order = read_order(part.domain.fields[act.slot], act.descending)
        yield from _step_beyond(part, order, focus.cells[act.slot])
        return
    # With no row to step from, "a cheaper one" is the cheapest.
    yield from set_order(part, user.Sort(part.name, act.slot, not act.descending))
    if not part.has(user.Show):
        yield from go_to_first(part)


def suggest(part: DomainTurn, act: user.Suggest) -> Events:
    """The planner offers a row. It should not be the one that the user has already booked."""
    if part.booked_here and not (part.moved or part.state.draft) and part.domain.has_table:
        yield from another(part, user.Another(part.name))


def without_rows(part: DomainTurn, act: UserAct) -> Events:
    """Any of these moves, in a domain that has no table."""
    yield owe(agent.Remark(part.name, "no_rows"))


def show(part: DomainTurn, act: user.Show) -> Events:
    if _has_matches(part):
        more = (act.more or _asks_again(part, act)) and not part.has(user.Sort, user.Step)
        left = part.state.count - (len(part.state.listed) if more else 0)
        page = LONG_PAGE if left <= LONG_PAGE else PAGE
        yield from listing.show(part, more, min(act.count, LONGEST_LIST) if act.count > 0 else page)


def nearest(part: DomainTurn, act: user.Nearest) -> Events:
    """Where nothing matches, the planner lists the nearest rows anyway."""
    if _has_matches(part) and not part.has(user.Sort, user.Step, user.Show):
        yield from listing.show(part)


def another(part: DomainTurn, act: user.Another) -> Events:
    state = part.state
    has_moved_on = part.moved and not state.named
    if not _has_matches(part) or has_moved_on or part.has(user.Sort, user.Step):
        return
    yield from _turn_down(part) if part.turn.in_words else _go_to_unseen(part)


def select(part: DomainTurn, act: user.Select) -> Events:
    """If there is nothing to choose from yet, the user gets a list."""
    times = [each.slot for each in part.domain.searched if each.kind == "time"]
    if act.place == -1 and times and _has_no_choice(part, act.place):  # the last of a timetable
        yield events.Ordered(part.name, Order(times[0], descending=True))
        yield from go_to_first(part)
    elif row := _further_down(part, act.place):
        yield events.Chosen(part.name, row)
        yield from offer(part, row, ordered_slots(part.state.order), suggested=False)
        yield events.Moved(part.name)
    elif _has_no_choice(part, act.place):
        yield from listing.show(part)
        yield events.Blocked(part.name)
    elif row := (yield from find(part, act.place)):
        yield events.Chosen(part.name, row)
        yield from offer(part, row, suggested=False)
        yield events.Moved(part.name)
    else:
        yield events.Blocked(part.name)


def _turn_down(part: DomainTurn) -> Events:
    """The row in view, or else those of the list."""
    state = part.state
    if state.listed and not state.named:
        yield from show(part, user.Show(part.name, more=True))
        return
    if state.focus and state.named:
        yield events.Rejected(part.name, state.focus.key)
    yield from _go_to_unseen(part)


def _go_to_unseen(part: DomainTurn) -> Events:
    yield from leave_name(part)
    state = part.state
    seen = {*state.offered, *([state.focus.key] if state.focus and state.named else [])}
    rows = part.source.search(state.query, sort_order(part), len(seen) + LOOKED_AHEAD).rows
    yield from move_to(part, first_to_serve(part, [row for row in rows if row.key not in seen]), state.order)


def _is_next_in_order(part: DomainTurn) -> bool:
    """As "the next cheapest" is, once the cheapest has been offered."""
    before = part.turn.before.domains.get(part.name)
    return bool(part.has(user.Another) and before and before.order == part.state.order and part.state.named)


def _asks_again(part: DomainTurn, act: user.Show) -> bool:
    """Straight after part of a list, nobody wants the same part."""
    was_cut = any(
        isinstance(each, agent.Listing) and each.first + len(each.rows) <= each.count
        for each in part.turn.before.last
    )
    return was_cut and not act.count and bool(part.state.listed)


def _further_down(part: DomainTurn, place: int) -> Row | None:
    """The sixth of a list that showed five, or "the second cheapest"."""
    state = part.state
    is_beyond_the_list = 0 < len(state.listed) < place
    if not (is_beyond_the_list or (place > 0 and part.logged(events.Ordered))):
        return None
    return next(iter(part.source.search(state.query, sort_order(part), 1, place - 1).rows), None)


def _has_matches(part: DomainTurn) -> bool:
    return part.domain.has_table and part.state.count > 0


def _has_no_choice(part: DomainTurn, place: int) -> bool:
    state = part.state
    if state.count <= 1 or state.listed or state.compared:
        return False
    return len(state.offered) < 2 if place < 0 else place > len(state.offered)


def _best_compared(part: DomainTurn, act: user.Step) -> Row | None:
    """None if the user has that one in view already, and so wants a row beyond it."""
    if part.has(user.Show) or part.informed or not part.state.compared:
        return None
    each, rows = part.domain.fields[act.slot], part.rows(part.state.compared)
    best = winners(each, not act.descending, rows) if not each.detail else []
    return best[0] if len(best) == 1 and best[0].key != part.known_row else None


def _keep_route(part: DomainTurn, order: Order) -> Events:
    """ "A later one" goes the same way on the same day, whether or not the user has searched by those."""
    row, columns = part.state.focus, part.domain.searched
    is_a_journey = part.domain.fields[order.slot].kind == "time" and any(map(is_journey_end, columns))
    if not (row and is_a_journey and part.turn.in_words):
        return
    for each in columns:
        is_of_the_route = is_journey_end(each) or each.kind in ("weekday", "date")
        if is_of_the_route and row.cells[each.slot] and each.slot not in part.state.constraints:
            yield from constrain(part, each, Constraint(each.slot, "is", (row.cells[each.slot],)))


def _step_beyond(part: DomainTurn, order: Order, cell: str) -> Events:
    """The next row beyond the one in focus. If the user's own bound is in the way, it goes."""
    beyond = Constraint(order.slot, "below" if order.descending else "above", (cell,))
    yield from _keep_route(part, order)
    yield from leave_name(part)
    for dropped in ((), (order.slot,)):
        constraints = [each for each in part.state.query if each.slot not in dropped]
        if rows := part.source.search([*constraints, beyond], order).rows:
            yield from give_up(part, dropped)
            yield events.Counted(part.name, part.count(constraints))
            yield from move_to(part, rows[0], order)
            return
    yield owe(agent.NoMore(part.name, order.slot, order.descending))
