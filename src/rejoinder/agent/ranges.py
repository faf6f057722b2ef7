"""Values that complete each other before either is handled: a range's ends, a day and a time."""

from itertools import permutations

from msgspec.structs import replace

from rejoinder.agent.flows.constraints import LOWER, UPPER
from rejoinder.agent.turn import Turn
from rejoinder.dialogue.acts import Inform, Until, UserAct
from rejoinder.english.clock import within_day
from rejoinder.english.ranges import also_gives, split_range, whole_ends
from rejoinder.english.slots import span_of
from rejoinder.tasks.task import Field

_OTHER_HALF = {"time": ("date", "weekday"), "date": ("time",), "weekday": ("time",)}


def with_whole_ranges(turn: Turn, acts: list[UserAct]) -> list[UserAct]:
    """A range may come as one value, as two in one act, or as two acts."""
    acts = [_as_range(turn, act) if isinstance(act, Inform) and act.domain else act for act in acts]
    for one, other in permutations(range(len(acts)), 2):
        start, end = acts[one], acts[other]
        if isinstance(start, Inform) and isinstance(end, Inform | Until) and _are_ends(turn, start, end):
            acts[one], acts[other] = _completed(turn, start, end)
    return acts


def with_days_and_times(turn: Turn, acts: list[UserAct]) -> list[UserAct]:
    """A day and a time that came as one value go each to its own slot."""
    informs = [act for act in acts if isinstance(act, Inform) and act.domain]
    informs = [act for act in informs if _field(turn, act).kind in _OTHER_HALF]
    if not informs:
        return acts
    given = {(act.domain, act.slot) for act in informs}
    others = [other for act in informs if (other := _other_half(turn, act))]
    acts = [_within_its_day(turn, act, informs) for act in acts]
    return [*acts, *(act for act in others if (act.domain, act.slot) not in given)]


def _within_its_day(turn: Turn, act: UserAct, informs: list[Inform]) -> UserAct:
    """ "Tonight at 8" is 20:00. With two days, it is not plain which a time is on."""
    if not (isinstance(act, Inform) and act.domain and _field(turn, act).kind == "time"):
        return act
    days = _days_given(turn, act.domain, informs)
    if len(days) != 1:
        return act
    return replace(act, values=tuple(within_day(time, days[0]) for time in act.values))


def _days_given(turn: Turn, domain: str, informs: list[Inform]) -> list[str]:
    own = [act for act in informs if act.domain == domain]
    return [day for act in own if _field(turn, act).kind in _OTHER_HALF["time"] for day in act.values]


def _other_half(turn: Turn, act: Inform) -> Inform | None:
    each = _field(turn, act)
    if not each.detail or act.operator or len(act.values) != 1:
        return None
    others = [other for other in each.domain.details if other.kind in _OTHER_HALF.get(each.kind, ())]
    if len(others) == 1 and also_gives(others[0], act.values[0], turn.now):
        return replace(act, slot=others[0].slot)
    return None


def _as_range(turn: Turn, act: Inform) -> Inform:
    each = _field(turn, act)
    if act.operator == "between" and len(act.values) == 2:
        return replace(act, values=whole_ends(each, act.values[0], act.values[1], turn.now))
    is_one_value = len(act.values) == 1 and act.operator in (None, "is", "between")
    if is_one_value and _may_span(each) and (ends := split_range(each, act.values[0], turn.now)):
        return replace(act, values=ends, operator="between")
    return act


def _may_span(each: Field) -> bool:
    """A party of "3-4" is a doubt, and no range."""
    return not (each.detail and each.kind == "number")


def _are_ends(turn: Turn, start: Inform, end: Inform | Until) -> bool:
    if not start.domain or start.domain != end.domain or len(start.values) != 1:
        return False
    if isinstance(end, Until):
        return start.slot == end.slot
    if start.slot == end.slot:
        return len(end.values) == 1 and start.operator in LOWER and end.operator in UPPER
    return len(end.values) == 1 and _is_span(_field(turn, start), _field(turn, end))


def _is_span(start: Field, end: Field) -> bool:
    return tuple(span_of(start.domain) or ()) == (start.slot, end.slot) and start.kind == end.kind


def _completed(turn: Turn, start: Inform, end: Inform | Until) -> tuple[Inform, Inform | Until]:
    said = end.value if isinstance(end, Until) else end.values[0]
    first, last = whole_ends(_field(turn, start), start.values[0], said, turn.now)
    whole = replace(end, value=last) if isinstance(end, Until) else replace(end, values=(last,))
    return replace(start, values=(first,)), whole


def _field(turn: Turn, act: Inform) -> Field:
    return turn.task.require(act.domain, "act").fields[act.slot]
