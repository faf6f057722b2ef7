"""How well text is understood, on logged turns that have both words and acts. See docs/understanding.md."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any

from rejoinder.agent.agent import Agent
from rejoinder.agent.approval import SURE
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.environment.scores import f1
from rejoinder.dialogue.formats.wire import read_acts, write_acts
from rejoinder.dialogue.tracking.references import referent
from rejoinder.english.values import read_value
from rejoinder.errors import RejoinderError
from rejoinder.talk.context import Context, logged_turns
from rejoinder.talk.understanding import Understanding, default_understanding
from rejoinder.tasks.corpora.logs import read_logs
from rejoinder.tasks.corpus import Act, Dialogue
from rejoinder.tasks.problems import Problems
from rejoinder.tasks.task import Field, Task
from rejoinder.tasks.values import InvalidValueError, key_of, loose

SGD_TODAY = datetime(2019, 3, 1)
_COURTESIES = ("affirm", "negate", "greet", "thank", "bye")
_AGREEING = (user.Affirm, user.Book)
_BANDS = 10
"""Of confidence, in each of which it is compared with the share that was right."""
_DIRECTIONS = {"at least": "above", "at most": "below"}


def evaluate_logs(
    run: str | PathLike[str],
    logs: str | PathLike[str],
    *,
    understanding: Understanding | None = None,
    now: datetime | None = None,
    failures: int = 0,
) -> dict[str, Any]:
    """Score a run's understanding, or another, on a file of logs. `now` is when they were written."""
    problems = Problems()
    dialogues = read_logs(Path(logs), problems, hold_out=False).dialogues
    problems.raise_any()
    agent = Agent.load(run, now=now)
    tally = Tally(failures)
    tally.add(agent.task, understanding or default_understanding(agent), dialogues, now)
    return tally.scores()


class Tally:
    """Counts are pooled over turns. An act is right if its kind, domain, slot and value all are."""

    def __init__(self, failures: int = 0) -> None:
        self._turns: list[tuple[set[Act], set[Act]]] = []
        """What was heard, and what is right."""
        self._counts, self._failures = Counter[Any](), failures
        self._confidences: list[tuple[float, bool]] = []
        self.misread: list[dict[str, Any]] = []

    def add(
        self,
        task: Task,
        understanding: Understanding,
        dialogues: Iterable[Dialogue],
        now: datetime | None = None,
        domains: Container[str] | None = None,
    ) -> None:
        """Each turn is read after the log's earlier acts. With `domains`, only turns about those count."""
        now = now or (SGD_TODAY if task.name == "sgd" else datetime.now())
        for dialogue in dialogues:
            spelling = Spelling(task, now)
            for turn, context in logged_turns(task, dialogue):
                spelling.note(context)
                right = read_acts(task, turn.acts)[0]
                topic = next(
                    (act.domain for act in right if act.domain), context.topic and context.topic.name
                )
                if right and (domains is None or topic in domains):
                    heard = understanding.understand(turn.text, replace(context, today=now.date())).acts
                    self._add_turn(turn.text, read_acts(task, heard)[0], right, spelling)

    def _add_turn(self, text: str, heard: Sequence[Any], right: Sequence[Any], spelling: "Spelling") -> None:
        found, wanted = spelling.acts(heard), spelling.acts(right)
        self._turns.append((found, wanted))
        if found != wanted and len(self.misread) < self._failures:
            self.misread.append(
                {"text": text, "missed": sorted(wanted - found), "extra": sorted(found - wanted)}
            )
        if not any(isinstance(act, _AGREEING) for act in right):
            yeses = [act.confidence for act in heard if isinstance(act, user.Affirm)]
            self._counts.update(not_agreeing=1, false=bool(yeses), sure=max(yeses, default=0) >= SURE)
        for act in (act for act in heard if isinstance(act, user.Inform)):
            self._confidences.append((act.confidence, spelling.acts([act]) <= wanted))

    def scores(self) -> dict[str, Any]:
        if not self._turns:
            raise RejoinderError(
                'no user turn has both "text" and "acts". Add them, or set keep_logs = true.'
            )
        labelled, counts = {act[0] for _, right in self._turns for act in right}, self._counts

        def pooled(kinds: Container[str] | None = None, parts: int = 4) -> tuple[int, int, int]:
            turns = [
                [{act[:parts] for act in acts if kinds is None or act[0] in kinds} for acts in turn]
                for turn in self._turns
            ]
            hits = sum(len(found & right) for found, right in turns)
            return (
                hits,
                sum(len(right) for _, right in turns) - hits,
                sum(len(found) for found, _ in turns) - hits,
            )

        hits, missed, extra = pooled(labelled)
        return {
            "user_turns": len(self._turns),
            "act_f1": f1(hits, missed, extra),
            "precision": hits / max(hits + extra, 1),
            "recall": hits / (hits + missed),
            "every_act_f1": f1(*pooled()),
            "kinds_f1": f1(*pooled(parts=1)),
            "values_f1": f1(
                *pooled({"inform", "exclude", "anyof", "atleast", "atmost", "above", "below", "between"})
            ),
            "requests_f1": f1(*pooled({"request"})),
            "false_agreement": counts["false"] / max(counts["not_agreeing"], 1),
            "sure_false_agreement": counts["sure"] / max(counts["not_agreeing"], 1),
            "calibration_error": calibration_error(self._confidences),
        } | ({"misread": self.misread} if self._failures else {})


def calibration_error(confidences: Sequence[tuple[float, bool]]) -> float:
    """The mean gap between confidence and the share that was right."""
    gaps = [0.0] * _BANDS
    for confidence, is_right in confidences:
        gaps[min(int(confidence * _BANDS), _BANDS - 1)] += confidence - is_right
    return sum(map(abs, gaps)) / max(len(confidences), 1)


class Spelling:
    """Writes acts so that those with one meaning are equal, whoever labelled them."""

    def __init__(self, task: Task, now: datetime) -> None:
        self._task, self._now = task, now
        self._said: dict[Field, str] = {}
        """The last value that either side gave each field, which is what a reference points to."""

    def note(self, context: Context) -> None:
        for act in (*context.user, *context.system):
            if (each := context.field_of(act)) and act[3] != "?":
                self._said.pop(each, None)
                self._said[each] = act[3]

    def acts(self, acts: Sequence[Any]) -> set[Act]:
        """To name a domain, or to thank, is an act only where the turn does no more."""
        written = write_acts(self._task, [plain for act in acts for plain in self._plain(act)])
        found = {self.spelt(*act) for act in written}
        tasks = [act for act in found if act[0] not in _COURTESIES]
        idle = {act for act in tasks if act[0] == "open" and sum(other[1] == act[1] for other in tasks) > 1}
        return {act for act in found - idle if not (tasks and act[0] in ("thank", "greet"))}

    def _plain(self, act: Any) -> Iterator[Any]:
        """The act as a corpus has it, which knows no references and no questions about named entities."""
        domain = self._task.find(act.domain)
        each = domain and domain.fields.get(getattr(act, "slot", ""))
        if not (domain and each):
            yield act
        elif isinstance(act, user.Request | user.Verify):
            yield user.Request(act.domain, act.slot)
            names = [name for name in act.of if isinstance(name, str)] if domain.label else []
            yield from (user.Inform(act.domain, getattr(domain.label, "slot", ""), (name,)) for name in names)
        elif isinstance(act, user.Refer):
            source = referent(each, act.to, [other.domain for other in self._said], self._said.__contains__)
            yield user.Inform(act.domain, act.slot, (self._said[source],)) if source else act
        elif isinstance(act, user.Inform):
            usual = domain.schema.compare.get(act.slot, "")
            is_usual = act.operator in ("is", usual, _DIRECTIONS.get(usual))
            yield user.Inform(act.domain, act.slot, act.values) if is_usual else act
        else:
            yield act

    def spelt(self, intent: str, name: str, slot: str, value: str) -> Act:
        domain = self._task.find(name)
        if each := domain and domain.find(slot):
            value = each.column.spelling(value) or value
            with suppress(InvalidValueError):
                value = read_value(each, value, self._now)
        kind = {"none": "open", "choice": "suggest", "notbook": "decline"}.get(loose(slot), "inform")
        kind = kind if intent == "Inform" else loose(intent)
        return kind, "" if kind in _COURTESIES else name, each.slot if each else slot, loose(key_of(value))
