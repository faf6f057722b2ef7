"""In a domain with a calendar: "is it free?", "the earliest" and "with anyone"."""

from msgspec.structs import replace

from rejoinder.agent import events
from rejoinder.agent import replies as agent
from rejoinder.agent.calendar.diary import Diary
from rejoinder.agent.events import Events, owe
from rejoinder.agent.flows import free_times
from rejoinder.agent.flows.booking import check_details
from rejoinder.agent.flows.rows import PAGE, in_view
from rejoinder.agent.handlers import time_bounds, time_lists
from rejoinder.agent.state import Draft
from rejoinder.agent.turn import DomainTurn
from rejoinder.dialogue import acts as user
from rejoinder.english.hours import asks_for_hours
from rejoinder.tasks.calendar.hours import is_written_out, read_hours
from rejoinder.tasks.calendar.schema import Timing


def take(part: DomainTurn) -> Events:
    """Before any other handler of the domain. It uses up the acts that are about the calendar."""
    if not (diary := part.diary):
        return
    yield from _tell_hours(part, diary)
    if shown := free_times.list_shown(part):
        yield from time_lists.answer(part, diary, shown)
    yield from time_lists.turn_page(part, diary, shown)
    yield from _widen(part)
    yield from time_bounds.bound(part, diary.timing)
    yield from _earliest(part, diary.timing)


def availability(part: DomainTurn, diary: Diary) -> Events:
    """A list of times opens a draft, so that whatever the user says next narrows it or chooses from it."""
    if not part.state.focus or part.logged(events.Blocked):
        return
    yield from check_details(part)
    yield from _leave_open(part, diary.timing)
    if is_free := (yield from free_times.settle(part, diary)):
        yield from _say_yes(part, diary.timing)
    if part.state.draft or part.has(user.Book) or not is_free:
        draft = part.state.draft or Draft()
        yield events.Drafted(
            part.name, replace(draft, stage="filling", asked=draft.asked or part.has(user.Book))
        )


def _tell_hours(part: DomainTurn, diary: Diary) -> Events:
    """Where each row has its own, they are those of the rows in view, or else of the first few."""
    asks = tuple(act for act in part.all(user.Unmatched) if asks_for_hours(act.words))
    if not asks or diary.timing.is_stay or part.turn.backend.hooks.free_times:
        return
    if is_written_out(diary.schema.hours):
        yield events.Used("", asks)
        yield owe(agent.Hours(part.name, "", read_hours(diary.schema.hours)))
    elif not part.has(user.Inform):
        yield events.Used("", asks)
        for row in in_view(part) or part.source.search(part.state.query, limit=PAGE).rows:
            yield owe(agent.Hours(part.name, part.name_of(row), diary.rules(row.cells).hours))


def _leave_open(part: DomainTurn, timing: Timing) -> Events:
    """The question is about any time, unless it gives one, or only turns to another row."""
    keeps_time = timing.time in part.given or (part.moved and timing.day not in part.given)
    if timing.time and not (keeps_time and timing.time in part.details):
        yield events.DetailGiven(part.name, timing.time, "")
    if timing.day not in part.details and timing.day not in part.refused:
        yield events.DetailGiven(part.name, timing.day, "")


def _say_yes(part: DomainTurn, timing: Timing) -> Events:
    when = {slot: value for slot, value in part.details.items() if slot in timing.slots}
    name = part.name_of(part.state.focus)
    yield events.Named(part.name)
    yield owe(agent.Free(part.name, name, when, True))


def _widen(part: DomainTurn) -> Events:
    """After "with anyone" or a new search, the row that was suggested is only one of the matches."""
    anyone = any(act.slot == part.label for act in part.all(user.DontCare))
    searches = any(not part.domain.fields[act.slot].detail for act in part.all(user.Inform))
    if part.domain.has_table and (anyone or (searches and part.has(user.Availability))):
        yield events.Refocused(part.name, part.state.focus)
        yield events.Moved(part.name)


def _earliest(part: DomainTurn, timing: Timing) -> Events:
    """It lifts any day and time that this turn does not give. "The latest" needs a day, and keeps it."""
    if not (sorts := [act for act in part.all(user.Sort) if act.slot in timing.slots]):
        return
    yield events.Used("", tuple(sorts))
    given = {*part.given, *(act.slot for act in part.all(user.Inform))}
    if sorts[-1].descending:
        yield events.LatestWanted(part.name)
        given |= {timing.day} & part.details.keys()
    yield from (events.DetailGiven(part.name, slot, "") for slot in timing.start_slots if slot not in given)
