"""The calendar's step of a booking: a row and a time that is free, before any other detail is asked for."""

from collections.abc import Generator, Iterable, Sequence
from functools import partial
from itertools import islice

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.calendar.diary import Diary
from rejoinder.agent.calendar.search import HORIZON, Opening, Search
from rejoinder.agent.calendar.window import days_within, minutes_within
from rejoinder.agent.events import Event, Events, owe
from rejoinder.agent.flows import form, ledger
from rejoinder.agent.flows.rows import PAGE, offer
from rejoinder.agent.flows.search import sort_order
from rejoinder.agent.sources.base import Row, SourceDownError
from rejoinder.agent.turn import DomainTurn
from rejoinder.dialogue import acts as user
from rejoinder.english.slots import is_price
from rejoinder.tasks.calendar.schema import LONGEST_STAY
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.values import DAY

MOST_ROWS = 4000
"""Of the matches, the first so many are searched."""
_NEAREST, _OTHER_ROWS = 3, 2
_THE_ONE_RESOURCE = Row("", {})

Settling = Generator[Event, None, bool]


def settle(part: DomainTurn, diary: Diary) -> Settling:
    """True if the user has a row and a time that is free. Otherwise they are asked, or given a list."""
    if part.owes(agent.FreeTimes, agent.Unavailable):
        return False
    if (shown := list_shown(part)) and not _changes_the_list(part, diary):
        yield owe(shown)
        return False
    return (yield from guarded(part, _settle(part, diary)))


def guarded(part: DomainTurn, steps: Settling) -> Settling:
    """If the store or the owner's hook fails, so does the turn, unless it has already written something."""
    try:
        return (yield from steps)
    except SourceDownError:
        raise
    except Exception as error:
        yield events.HookFailed(part.name, error)
        yield events.Blocked(part.name)
        return False


def list_shown(part: DomainTurn) -> agent.FreeTimes | None:
    """The one that awaits the user's choice."""
    lists = [each for each in part.turn.before.questions if isinstance(each, agent.FreeTimes)]
    return next((each for each in lists if each.domain == part.name), None)


def known_details(part: DomainTurn) -> dict[str, str]:
    return {slot: value for slot, value in form.filled(part).items() if value}


def search_of(part: DomainTurn, diary: Diary, rows: Sequence[Row] | None = None) -> Search:
    """By default in the user's row or, if they have none, in all the matches."""
    turn, details, own = part.turn, known_details(part), _own_row(part)
    if rows is None:
        rows = [own] if own else part.source.search(part.state.query, sort_order(part), MOST_ROWS).rows
    ignored = [part.amended.key] if part.amended else []
    if own and part.state.focus:  # an earlier attempt at this very booking may hold its time
        ignored.append(ledger.draw_up(part, part.state.focus, details, part.amended).key)
    hook = turn.backend.hooks.free_times
    listed = partial(turn.backend.free_times, part.domain, details, turn.state) if hook else None
    diary.catch_up(turn.now.toordinal())
    return Search(diary, rows, diary.need(details), turn.now, ignored, listed)


def show(part: DomainTurn, search: Search, openings: Iterable[Opening]) -> Settling:
    """List the first few. False if there are none."""
    found = list(islice(openings, PAGE + 1))
    prices = [each.slot for each in part.domain.fields.values() if is_price(each)]
    times = [
        agent.FreeTime(
            part.name_of(row),
            row.key,
            search.diary.details_at(start, search.need),
            {slot: row.cells[slot] for slot in prices if row.cells.get(slot)},
        )
        for start, row in found[:PAGE]
    ]
    if times:
        yield owe(agent.FreeTimes(part.name, tuple(times), more=len(found) > PAGE))
    return bool(times)


def bounds_of(part: DomainTurn, slot: str) -> tuple[Constraint, ...]:
    """A value that is given outright is a bound too."""
    value = known_details(part).get(slot)
    return (Constraint(slot, "is", (value,)),) if value else part.state.bounds.get(slot, ())


def _settle(part: DomainTurn, diary: Diary) -> Settling:
    details, end = known_details(part), diary.timing.end
    if slot := _first_to_ask(part, diary, details):
        yield from _ask(part, slot)
        return False
    if _keeps_its_time(part, diary, details):
        return True
    search, start = search_of(part, diary), diary.start(details)
    if start is None:
        yield from _list_times(part, search)
    elif not _own_row(part) and (yield from show(part, search, search.at(start))):
        return False
    elif not any(search.at(start)):
        yield from _offer_nearest(part, search, start)
    elif end and end not in details:
        yield from _ask(part, end)
    else:
        return True
    return False


def _first_to_ask(part: DomainTurn, diary: Diary, details: dict[str, str]) -> str | None:
    """What the answer depends on. Someone who only asks what is free need not say how many they are."""
    timing = diary.timing
    if timing.day not in form.filled(part):
        return timing.day
    needed = [] if part.has(user.Availability) else diary.size_slots
    if timing.is_stay and (timing.day in details or part.domain.fields[timing.end].kind == "number"):
        needed = [timing.end, *needed]
    return next((slot for slot in needed if slot not in details), None)


def _ask(part: DomainTurn, slot: str) -> Events:
    if part.label in part.informed and (row := _own_row(part)):
        yield from offer(part, row, suggested=False)
    yield owe(agent.Ask(part.name, slot))


def _own_row(part: DomainTurn) -> Row | None:
    if not part.domain.has_table:
        return _THE_ONE_RESOURCE
    return part.state.focus if part.state.named or part.state.count == 1 else None


def _changes_the_list(part: DomainTurn, diary: Diary) -> bool:
    slots = {*diary.timing.slots, *diary.size_slots}
    return part.moved or part.has(user.Availability) or not slots.isdisjoint([*part.given, *part.refused])


def _keeps_its_time(part: DomainTurn, diary: Diary, details: dict[str, str]) -> bool:
    """Another detail can change although the hours have, or the owner's diary shows the time as taken."""
    old, row = part.amended, part.state.focus
    slots = [*diary.timing.slots, *diary.size_slots]
    is_same_row = bool(old and row and old.row_key == row.key and _own_row(part))
    return old is not None and is_same_row and all(old.details.get(s) == details.get(s) for s in slots)


def _list_times(part: DomainTurn, search: Search) -> Events:
    """Within the user's bounds. Failing that, at their time of day on a later day, and then at any time."""
    timing, today = search.diary.timing, part.turn.now.toordinal()
    first = today + max(0, int(part.domain.fields[timing.day].range[0]))
    days = days_within(bounds_of(part, timing.day), first)
    minutes = minutes_within(bounds_of(part, timing.time))
    openings = search.openings(days, minutes)
    if (
        yield from show(
            part, search, _last_of_a_day(openings) if part.logged(events.LatestWanted) else openings
        )
    ):
        return
    yield owe(_unavailable(part, search, days, minutes))
    onward = range(days[0] if days else first, (days[0] if days else first) + HORIZON)
    if not (yield from show(part, search, search.openings(onward, minutes))):
        yield from show(part, search, search.openings(onward))


def _last_of_a_day(openings: Iterable[Opening]) -> list[Opening]:
    """Of the first day that has any, the latest first."""
    found: list[Opening] = []
    for each in openings:
        if found and each.start // DAY != found[0].start // DAY:
            break
        found.append(each)
    return found[::-1][:PAGE]


def _offer_nearest(part: DomainTurn, search: Search, start: int) -> Events:
    yield owe(_unavailable(part, search, [start // DAY], 1 << start % DAY))
    others = list(islice(_other_rows(part, search.diary, start), PAGE))
    nearest = search.nearest(start, _NEAREST)
    yield from show(part, search, [*others[:_OTHER_ROWS], *nearest] if nearest else others)


def _other_rows(part: DomainTurn, diary: Diary, start: int) -> Iterable[Opening]:
    """Another room may do for any guest, and another doctor only if the user has said what kind."""
    query = [each for each in part.state.query if each.slot != part.label]
    if not (part.domain.has_table and _own_row(part) and (query or diary.timing.is_stay)):
        return ()
    return search_of(part, diary, part.source.search(query, sort_order(part), MOST_ROWS).rows).at(start)


def _unavailable(part: DomainTurn, search: Search, days: list[int], minutes: int) -> agent.Unavailable:
    diary, length = search.diary, search.need.length
    when = tuple(bound for slot in diary.timing.slots for bound in bounds_of(part, slot))
    act = partial(agent.Unavailable, part.name, part.name_of(_own_row(part)), when)
    if limit := search.exceeded():
        return act("too many", *limit)
    if length is not None and length < (shortest := search.shortest()):
        return act("too short", limit=shortest // DAY if diary.timing.is_stay else shortest)
    if length and length > DAY * LONGEST_STAY:
        return act("too long", limit=LONGEST_STAY)
    return act("taken" if search.is_open(search.bookable(days), minutes) else "closed")
