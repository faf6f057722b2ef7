"""In a domain with a calendar: bounds on a day or a time, "the earliest", and answers to a list of times."""

from collections.abc import Sequence
from itertools import dropwhile, takewhile

from msgspec.structs import replace

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.calendar.diary import Diary
from rejoinder.agent.calendar.search import ALL_DAY, HORIZON
from rejoinder.agent.calendar.window import minutes_within
from rejoinder.agent.events import Events, owe
from rejoinder.agent.flows import free_times
from rejoinder.agent.flows.booking import check_details, enter
from rejoinder.agent.flows.rows import PAGE, offer
from rejoinder.agent.state import Draft
from rejoinder.agent.turn import DomainTurn
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.english.periods import part_of_the_day, run_of_days
from rejoinder.english.values import read_value
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.task import Field
from rejoinder.tasks.values import DAY, InvalidValueError, parse_time

_COURTESIES = (user.Affirm, user.Negate, user.Thank, user.Greet, user.Book, user.Open)
_DAYS_EARLIER = 14


def take(part: DomainTurn) -> Events:
    """Before any other handler of the domain. It uses up the acts that are about the calendar."""
    if not (diary := part.diary):
        return
    if shown := free_times.list_shown(part):
        yield from _answer(part, diary, shown)
    yield from _turn_page(part, diary, shown)
    yield from _widen(part, diary)
    yield from _bound(part, diary)
    yield from _earliest(part, diary)


def availability(part: DomainTurn, diary: Diary) -> Events:
    """A list of times opens a draft, so that whatever the user says next narrows it or chooses from it."""
    timing, draft = diary.timing, part.state.draft
    if not part.state.focus or part.logged(events.Blocked):
        return
    yield from check_details(part)
    keeps_time = timing.time in part.given or (part.moved and timing.day not in part.given)
    if timing.time and not keeps_time:
        yield events.DetailGiven(part.name, timing.time, "")
    if timing.day not in part.details and timing.day not in part.refused:
        yield events.DetailGiven(part.name, timing.day, "")
    if is_free := (yield from free_times.settle(part, diary)):
        when = {slot: value for slot, value in part.details.items() if slot in timing.slots}
        yield events.Named(part.name)
        yield owe(agent.Free(part.name, part.name_of(part.state.focus), when, True))
    if draft or part.has(user.Book) or not is_free:
        asked = part.has(user.Book) or bool(draft and draft.asked)
        yield events.Drafted(part.name, replace(draft or Draft(), stage="filling", asked=asked))


# Answers to a list


def _answer(part: DomainTurn, diary: Diary, shown: agent.FreeTimes) -> Events:
    content = [act for act in part.acts if not isinstance(act, _COURTESIES)]
    if selects := part.all(user.Select):
        yield events.Used("", tuple(selects))
        yield from _choose(part, _at_place(diary, shown, selects[-1].place))
    elif len(content) == 1 and isinstance(content[0], user.Sort) and content[0].slot in diary.timing.slots:
        yield events.Used("", tuple(content))
        pick = max if content[0].descending else min
        yield from _choose(part, pick(shown.times, key=lambda each: diary.start(each.details) or 0))
    elif part.has(user.Negate) and not content:
        yield events.Used("", tuple(part.all(user.Negate)))
        yield from (
            events.DetailRefused(part.name, slot) for slot in (diary.timing.day, diary.timing.time) if slot
        )
    else:
        yield from _answer_by_values(part, diary, shown, content)


def _answer_by_values(
    part: DomainTurn, diary: Diary, shown: agent.FreeTimes, content: list[UserAct]
) -> Events:
    """A listed time needs no day, and a listed name no time. With one on the list, a yes is enough."""
    slots = (*diary.timing.slots, part.label)
    values = [act for act in content if isinstance(act, user.Inform) and act.slot in slots]
    if part.has(user.Availability):
        return
    fitting = [each for each in shown.times if all(_fits(part, each, act) for act in values)]
    is_yes = part.has(user.Affirm, user.Book) and all(_is_other_detail(part, act) for act in content)
    names_a_time = any(act.slot == diary.timing.time for act in values)
    if (values or is_yes) and (len(fitting) == 1 or (fitting and names_a_time)):
        yield events.Used("", tuple(values))
        yield from _choose(part, fitting[0])
    elif names_a_time and len(days := {each.details[diary.timing.day] for each in shown.times}) == 1:
        yield events.DetailGiven(part.name, diary.timing.day, days.pop())


def _is_other_detail(part: DomainTurn, act: UserAct) -> bool:
    return isinstance(act, user.Inform) and part.domain.fields[act.slot].detail


def _fits(part: DomainTurn, option: agent.FreeTime, act: user.Inform) -> bool:
    if act.operator not in (None, "is") or len(act.values) != 1:
        return False
    if act.slot == part.label:
        return part.source.get(option.row_key, [Constraint(act.slot, "contains", act.values)]) is not None
    each, held = part.domain.fields[act.slot], option.details.get(act.slot, "")
    if each.kind == "date" and part_of_the_day(act.values[0], beside_a_date=True):
        return False
    try:
        return read_value(each, act.values[0], part.turn.now, parse_time(held)) == held
    except InvalidValueError:
        return False


def _at_place(diary: Diary, shown: agent.FreeTimes, place: int) -> agent.FreeTime | None:
    """A number beyond the list may be an hour on it: "10"."""
    if 0 < abs(place) <= len(shown.times):
        return shown.times[place - (place > 0)]
    hours = (60 * place, 60 * (place + 12))
    on_the_hour = (
        each for each in shown.times if parse_time(each.details.get(diary.timing.time, "")) in hours
    )
    return next(on_the_hour, None)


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


# "More", "later" and "earlier"


def _turn_page(part: DomainTurn, diary: Diary, shown: agent.FreeTimes | None) -> Events:
    steps = [act for act in part.all(user.Step) if act.slot in diary.timing.slots]
    more = [*(act for act in part.all(user.Show) if act.more), *part.all(user.Another)] if shown else []
    if not (steps or more):
        return
    yield events.Used("", (*steps, *more, *part.all(user.Availability)))
    starts = (
        [diary.start(each.details) for each in shown.times]
        if shown
        else [diary.start(free_times.known_details(part))]
    )
    if part.has(user.Inform, user.DontCare) or None in starts or not part.state.focus:
        yield events.DetailGiven(
            part.name, diary.timing.time or diary.timing.day, ""
        )  # so they are listed anew
        return
    yield enter(part, "filling")
    yield from free_times.guarded(part, _page(part, diary, sorted(filter(None, starts)), shown, steps))


def _page(
    part: DomainTurn,
    diary: Diary,
    starts: list[int],
    shown: agent.FreeTimes | None,
    steps: Sequence[user.Step],
) -> free_times.Settling:
    search, first, last = free_times.search_of(part, diary), starts[0], starts[-1]
    is_by_day = bool(steps) and steps[-1].slot == diary.timing.day
    if steps and steps[-1].descending:
        days = range(first // DAY - _DAYS_EARLIER, first // DAY + (not is_by_day))
        found = iter(list(takewhile(lambda each: each.start < first, search.openings(days)))[-PAGE:])
    elif shown and not steps and first == last and len(starts) > 1:  # rows that are free at one time
        found = dropwhile(lambda each: each.row.key != shown.times[-1].row_key, search.at(last))
        next(found, None)
    else:
        minutes = ALL_DAY if steps else minutes_within(part.state.bounds.get(diary.timing.time, ()))
        days = range(last // DAY + is_by_day, last // DAY + HORIZON)
        found = dropwhile(lambda each: each.start <= last, search.openings(days, minutes))
    if not (yield from free_times.show(part, search, found)):
        yield owe(agent.Unavailable(part.name, "", (), "no other"))
        yield from map(owe, filter(None, [shown]))
    return False


# What is wanted


def _widen(part: DomainTurn, diary: Diary) -> Events:
    """After "with anyone" or a new search, the row that was suggested is only one of the matches."""
    anyone = any(act.slot == part.label for act in part.all(user.DontCare))
    searches = any(not part.domain.fields[act.slot].detail for act in part.all(user.Inform))
    if part.domain.has_table and (anyone or (searches and part.has(user.Availability))):
        yield events.Refocused(part.name, part.state.focus)
        yield events.Moved(part.name)


def _bound(part: DomainTurn, diary: Diary) -> Events:
    """A slot that is also given outright is left to its usual handler, as is a value that cannot be read."""
    timing, informs = diary.timing, part.all(user.Inform)
    for slot in filter(None, (timing.day, timing.time)):
        own = [act for act in informs if act.slot == slot]
        bounds = [_as_bound(part, part.domain.fields[slot], act) for act in own]
        if own and all(bounds):
            yield events.Used("", tuple(own))
            yield events.Bounded(part.name, slot, "", bounds=tuple(filter(None, bounds)))
    days = [text for act in informs if act.slot == timing.day for text in act.values[:1]]
    ends = part_of_the_day(days[-1], beside_a_date=True) if days else None
    if ends and timing.time and not any(act.slot == timing.time for act in informs):
        yield events.Bounded(part.name, timing.time, "", bounds=(Constraint(timing.time, "between", ends),))


def _as_bound(part: DomainTurn, each: Field, act: user.Inform) -> Constraint | None:
    operator, span = act.operator or "is", part.domain.schema.span
    if not act.values or (operator == "between" and span and span[0] == each.slot):  # a start and its end
        return None
    try:
        stretches = [_stretch(part, each, text) for text in act.values]
    except InvalidValueError:
        return None
    firsts, (first, _), (_, last) = tuple(stretch[0] for stretch in stretches), stretches[0], stretches[-1]
    if operator in ("at least", "below", "at most", "above"):
        return Constraint(each.slot, operator, (first if operator in ("at least", "below") else last,))
    if operator == "between" or (operator != "is not" and firsts[-1] != last):
        return Constraint(each.slot, "between", (first, last))
    if firsts[-1] != last:
        return None
    if operator == "is not":
        return Constraint(each.slot, operator, firsts)
    return Constraint(each.slot, "any of", firsts) if len(firsts) > 1 else None


def _stretch(part: DomainTurn, each: Field, text: str) -> tuple[str, str]:
    """The first and the last value that some words stand for. Most stand for one."""
    if each.kind == "time" and (ends := part_of_the_day(text)):
        return ends
    if each.kind == "date" and (days := run_of_days(text, part.turn.now.date())):
        return days[0].isoformat(), days[1].isoformat()
    value = read_value(each, text, part.turn.now)
    return value, value


def _earliest(part: DomainTurn, diary: Diary) -> Events:
    """It lifts any day and time that this turn does not give. "The latest" needs a day, and keeps it."""
    timing = diary.timing
    if not (sorts := [act for act in part.all(user.Sort) if act.slot in timing.slots]):
        return
    yield events.Used("", tuple(sorts))
    given = {*part.given, *(act.slot for act in part.all(user.Inform))}
    if sorts[-1].descending:
        yield events.LatestWanted(part.name)
        given |= {timing.day} & part.details.keys()
    for slot in filter(None, (timing.day, timing.time)):
        if slot not in given:
            yield events.DetailGiven(part.name, slot, "")
