"""Counting the reader's errors, so that the simulator can make the same ones."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.dialogue.environment.errors import OTHER_ACTS, ReaderErrors, SlotErrors, kind_of
from rejoinder.talk.understanding.written import businesses
from rejoinder.tasks.task import Field, Task
from rejoinder.training.reader.scoring import Outcome, business_task, outcomes

_QUANTILES = 64
_VALUE_ACTS = user.Inform, user.DontCare, user.Sort
Values = dict[Field, list[UserAct]]


def measure_reader() -> ReaderErrors:
    """On the model-written messages to businesses that the reader never learned from."""
    tally = ErrorTally()
    for business in businesses(held_out=True):
        task = business_task(business)
        for outcome in outcomes(task, business.messages):
            tally.add(task, outcome)
    return tally.errors()


class ErrorTally:
    def __init__(self) -> None:
        self._slots = defaultdict[str, Counter[str]](Counter)
        self._acts, self._lost_acts, self._turns = Counter[str](), Counter[str](), Counter[str]()
        self._confidences = defaultdict[str, list[float]](list)

    def add(self, task: Task, outcome: Outcome) -> None:
        meant, heard = _by_field(task, outcome.meant), _by_field(task, outcome.heard)
        strays = [each for each in heard if each not in meant]
        fates = {each: _fate(each, meant[each], heard, strays, outcome) for each in meant}
        for each, fate in fates.items():
            self._slots[kind_of(each)].update(["said", fate])
            self._note(f"right {kind_of(each)}" if fate == "right" else fate, heard.get(each, []))
        self._add_strays(task, outcome, meant, {each: heard[each] for each in strays}, fates)
        self._add_other_acts(outcome)
        turn = "lossy" if "dropped" in fates.values() else "whole"
        self._turns[turn] += 1
        self._turns[f"{turn} and flagged"] += any(isinstance(act, user.Unmatched) for act in outcome.heard)

    def errors(self) -> ReaderErrors:
        turns, places = self._turns, (np.arange(_QUANTILES) + 0.5) / _QUANTILES
        return ReaderErrors(
            messages=turns["lossy"] + turns["whole"],
            slots={kind: _rates(counts) for kind, counts in sorted(self._slots.items())},
            lost_acts={name: _share(self._lost_acts[name], self._acts[name]) for name in OTHER_ACTS},
            flagged_if_dropped=_share(turns["lossy and flagged"], turns["lossy"]),
            flagged_otherwise=_share(turns["whole and flagged"], turns["whole"]),
            confidences={
                name: np.quantile(found, places).round(3).tolist()
                for name, found in sorted(self._confidences.items())
                if found
            },
        )

    def _add_strays(
        self, task: Task, outcome: Outcome, meant: Values, strays: Values, fates: dict[Field, str]
    ) -> None:
        """Each slot that a message does not give, in a domain that it is about, is a chance for a stray."""
        names = {act.domain for act in outcome.meant}
        for each in task.fields:
            self._slots[kind_of(each)]["unsaid"] += each.domain.name in names and each not in meant
        is_moved = "wrong_slot" in fates.values()
        for each, acts in strays.items():
            self._slots[kind_of(each)]["spurious"] += not is_moved
            self._note("wrong_slot" if is_moved else "spurious", acts)

    def _add_other_acts(self, outcome: Outcome) -> None:
        for name, kinds in OTHER_ACTS.items():
            for act in (act for act in outcome.meant if isinstance(act, kinds)):
                self._acts[name] += 1
                self._lost_acts[name] += not any(_conveys(other, act, kinds) for other in outcome.heard)

    def _note(self, name: str, acts: Iterable[UserAct]) -> None:
        self._confidences[name] += [act.confidence for act in acts if isinstance(act, user.Inform)]


def _conveys(heard: UserAct, meant: UserAct, kinds: tuple[type, ...]) -> bool:
    """Any act about a domain opens it."""
    if isinstance(meant, user.Open):
        return heard.domain == meant.domain
    return isinstance(heard, kinds) and getattr(heard, "slot", "") == getattr(meant, "slot", "")


def _by_field(task: Task, acts: Sequence[UserAct]) -> Values:
    found = defaultdict(list)
    for act in acts:
        if isinstance(act, _VALUE_ACTS) and (domain := task.find(act.domain)):
            found[domain.fields[act.slot]].append(act)
    return dict(found)  # type: ignore[arg-type]


def _fate(each: Field, meant: list[UserAct], heard: Values, strays: list[Field], outcome: Outcome) -> str:
    """What became of a value that was said."""
    if each not in heard:
        return "wrong_slot" if strays else "dropped"
    misread = {(domain, slot) for _, domain, slot, _ in outcome.missed | outcome.extra}
    if not any(each.domain.name == domain and each.domain.find(slot) is each for domain, slot in misread):
        return "right"
    return "wrong_value" if _operators(meant) == _operators(heard[each]) else "wrong_operator"


def _operators(acts: list[UserAct]) -> set[object]:
    return {(type(act), getattr(act, "operator", None), getattr(act, "descending", None)) for act in acts}


def _rates(counts: Counter[str]) -> SlotErrors:
    fates = {fate: _share(counts[fate], counts["said"]) for fate in SlotErrors._fields[1:-1]}
    return SlotErrors(counts["said"], spurious=_share(counts["spurious"], counts["unsaid"]), **fates)


def _share(count: int, among: int) -> float:
    return round(count / max(among, 1), 4)
