"""Answers to a list of free times: a choice from it, a no, or "more", "later" and "earlier"."""

from collections.abc import Iterable, Sequence
from itertools import dropwhile, islice, takewhile

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.calendar.diary import Diary
from rejoinder.agent.calendar.search import ALL_DAY, HORIZON, Opening, Search
from rejoinder.agent.calendar.window import minutes_within
from rejoinder.agent.events import Events, owe
from rejoinder.agent.flows import free_times
from rejoinder.agent.flows.booking import enter
from rejoinder.agent.flows.rows import PAGE, offer
from rejoinder.agent.turn import DomainTurn
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.english.periods import part_of_the_day
from rejoinder.english.values import read_value
from rejoinder.tasks.calendar.schema import Timing
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.values import DAY, InvalidValueError, parse_time

_COURTESIES = (user.Affirm, user.Negate, user.Thank, user.Greet, user.Book, user.Open)
_DAYS_EARLIER = 14


def answer(part: DomainTurn, diary: Diary, shown: agent.FreeTimes) -> Events:
    timing, selects = diary.timing, part.all(user.Select)
    content: list[UserAct] = [act for act in part.acts if not isinstance(act, _COURTESIES)]
    match content:
        case _ if selects:
            yield events.Used("", tuple(selects))
            yield from _choose(part, _at_place(shown, selects[-1].place))
        case [user.Sort() as sort] if sort.slot in timing.slots:
            yield events.Used("", (sort,))
            yield from _choose(part, _first_in_order(diary, shown, sort.descending))
        case [] if part.has(user.Negate):
            yield from _start_again(part, timing)
        case _ if not part.has(user.Availability):
            yield from _answer_by_values(part, timing, shown, content)


def turn_page(part: DomainTurn, diary: Diary, shown: agent.FreeTimes | None) -> Events:
    """With no list, "later" goes on from the time under discussion."""
    steps = [act for act in part.all(user.Step) if act.slot in diary.timing.slots]
    more = _requests_for_more(part) if shown else []
    if not (steps or more):
        return
    yield events.Used("", (*steps, *more, *part.all(user.Availability)))
    starts = _starts_in_view(part, diary, shown)
    if part.has(user.Inform, user.DontCare) or not (starts and part.state.focus):
        yield events.DetailGiven(part.name, diary.timing.start_slots[-1], "")  # so they are listed anew
        return
    yield enter(part, "filling")
    yield from free_times.guarded(part, _next_page(part, diary, starts, shown, steps))


# Choosing


def _answer_by_values(
    part: DomainTurn, timing: Timing, shown: agent.FreeTimes, content: Sequence[UserAct]
) -> Events:
    """A listed time needs no day, and a listed name no time. With one on the list, a yes is enough."""
    values = [act for act in part.all(user.Inform) if act.slot in (*timing.slots, part.label)]
    fitting = [each for each in shown.times if _fits_all(part, each, values)]
    if any(act.slot == timing.time for act in values):
        yield from _answer_by_time(part, timing, shown, values, fitting)
    elif len(fitting) == 1 and (values or _is_yes(part, content)):
        yield events.Used("", tuple(values))
        yield from _choose(part, fitting[0])


def _answer_by_time(
    part: DomainTurn,
    timing: Timing,
    shown: agent.FreeTimes,
    values: list[user.Inform],
    fitting: list[agent.FreeTime],
) -> Events:
    """A time that is not on a list of one day is meant for that day."""
    days = {each.details[timing.day] for each in shown.times}
    if fitting:
        yield events.Used("", tuple(values))
        yield from _choose(part, fitting[0])
    elif len(days) == 1:
        yield events.DetailGiven(part.name, timing.day, days.pop())


def _is_yes(part: DomainTurn, content: Sequence[UserAct]) -> bool:
    """With nothing beside it but other details of the booking."""
    are_details = (isinstance(act, user.Inform) and part.domain.fields[act.slot].detail for act in content)
    return part.has(user.Affirm, user.Book) and all(are_details)


def _fits_all(part: DomainTurn, option: agent.FreeTime, values: Sequence[user.Inform]) -> bool:
    return all(
        act.operator in (None, "is") and len(act.values) == 1 and _fits(part, option, act) for act in values
    )


def _fits(part: DomainTurn, option: agent.FreeTime, act: user.Inform) -> bool:
    if act.slot == part.label:
        return part.source.get(option.row_key, [Constraint(act.slot, "contains", act.values)]) is not None
    each, held = part.domain.fields[act.slot], option.details.get(act.slot, "")
    if each.kind == "date" and part_of_the_day(act.values[0], beside_a_date=True):
        return False
    try:
        return read_value(each, act.values[0], part.turn.now, parse_time(held)) == held
    except InvalidValueError:
        return False


def _at_place(shown: agent.FreeTimes, place: int) -> agent.FreeTime | None:
    return shown.times[place - (place > 0)] if 0 < abs(place) <= len(shown.times) else None


def _first_in_order(diary: Diary, shown: agent.FreeTimes, descending: bool) -> agent.FreeTime:
    return sorted(shown.times, key=lambda each: diary.start(each.details) or 0, reverse=descending)[0]


def _choose(part: DomainTurn, option: agent.FreeTime | None) -> Events:
    """With no such option, the list comes again."""
    if not option:
        return
    if part.domain.has_table:
        if not (row := part.source.get(option.row_key)):
            yield owe(agent.UnknownName(part.name, option.entity, gone=True))
            yield events.Moved(part.name)
            return
        if part.misses(row, part.state.constraints.get(part.label, ())):
            yield events.Unconstrained(part.name, (part.label,))
        yield events.Chosen(part.name, row)
        if row.key != part.known_row:
            yield from offer(part, row, suggested=False)
    yield from (events.DetailGiven(part.name, slot, value) for slot, value in option.details.items())


def _start_again(part: DomainTurn, timing: Timing) -> Events:
    """None of them will do, so the day is asked for."""
    yield events.Used("", tuple(part.all(user.Negate)))
    yield from (events.DetailRefused(part.name, slot) for slot in timing.start_slots)


# Other pages


def _requests_for_more(part: DomainTurn) -> list[UserAct]:
    return [*(act for act in part.all(user.Show) if act.more), *part.all(user.Another)]


def _starts_in_view(part: DomainTurn, diary: Diary, shown: agent.FreeTimes | None) -> list[int]:
    each_details = [each.details for each in shown.times] if shown else [free_times.known_details(part)]
    return sorted(filter(None, map(diary.start, each_details)))


def _next_page(
    part: DomainTurn,
    diary: Diary,
    starts: list[int],
    shown: agent.FreeTimes | None,
    steps: Sequence[user.Step],
) -> free_times.Settling:
    search = free_times.search_of(part, diary)
    if steps:
        found = _stepped(search, starts, steps[-1])
    elif shown and len(starts) > len(set(starts)) == 1:  # rows that are free at one time
        rows = dropwhile(lambda each: each.row.key != shown.times[-1].row_key, search.at(starts[0]))
        found = islice(rows, 1, None)
    else:
        found = _after(search, starts[-1], minutes_within(part.state.bounds.get(diary.timing.time, ())))
    if not (yield from free_times.show(part, search, found)):
        yield owe(agent.Unavailable(part.name, "", (), "no other"))
        if shown:
            yield owe(shown)
    return False


def _stepped(search: Search, starts: list[int], step: user.Step) -> Iterable[Opening]:
    """A step in the day leaves the days that were listed."""
    first, last = starts[0], starts[-1]
    if step.slot == search.diary.timing.day:
        first, last = first - first % DAY, last - last % DAY + DAY - 1
    if not step.descending:
        return _after(search, last, ALL_DAY)
    days = range(first // DAY - _DAYS_EARLIER, first // DAY + 1)
    return list(takewhile(lambda each: each.start < first, search.openings(days)))[-PAGE:]


def _after(search: Search, moment: int, minutes: int) -> Iterable[Opening]:
    days = range(moment // DAY, moment // DAY + HORIZON)
    return dropwhile(lambda each: each.start <= moment, search.openings(days, minutes))
