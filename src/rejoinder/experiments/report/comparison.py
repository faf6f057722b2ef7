"""Which row of a group is best, how surely, and why dialogues failed."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from rejoinder.dialogue.environment.errors import Noise, noise_in_words
from rejoinder.experiments.report.estimates import FEWEST_SEEDS, Estimate, paired
from rejoinder.experiments.report.results import Results, Scores

COMPARED = ("strict_success", "inform_f1", "turns")


class Entrant(NamedTuple):
    """A row's scores with one user, at one level of noise."""

    name: str
    scores: dict[int, Scores]
    """By seed."""
    planned: int | None
    """None for a control, which is scored once."""

    def mean(self, key: str) -> float:
        return fmean(scores.get(key) or 0 for scores in self.scores.values())

    @property
    def seeds(self) -> int | None:
        return self.planned and len(self.scores)


class Contest(NamedTuple):
    """Entrants that met the same users, with the same goals and the same noise."""

    group: str
    noise: Noise
    entrants: list[Entrant]

    @property
    def title(self) -> str:
        return f"{self.group}; {noise_in_words(self.noise)}"

    @property
    def ranked(self) -> list[Entrant]:
        """By strict success, then Inform F1, then brevity."""
        return sorted(
            self.entrants,
            key=lambda of: (-of.mean("strict_success"), -of.mean("inform_f1"), of.mean("turns")),
        )

    @property
    def verdict(self) -> str:
        best, *others = self.ranked
        sorts = defaultdict(list)
        for other in others:
            sorts[_standing(best, other)].append(other)
        said = [f"{words}: {'; '.join(each.name for each in some)}." for words, some in sorts.items()]
        return " ".join(
            [f"{best.name} has the highest strict success, {best.mean('strict_success'):.3f}.", *said]
        )

    def examples(self) -> Iterator[tuple[str, str, Any]]:
        """For each entrant and cause, a dialogue of the first seed that failed so."""
        for entrant in self.entrants:
            found = [scores.get("examples", {}) for scores in entrant.scores.values()]
            for cause in dict.fromkeys(cause for examples in found for cause in examples):
                yield entrant.name, cause, next(examples[cause] for examples in found if cause in examples)


def _standing(best: Entrant, other: Entrant) -> str:
    success, f1 = (difference(best, other, key) for key in ("strict_success", "inform_f1"))
    if success is None or success.low is None:
        return f"With under {FEWEST_SEEDS} shared seeds, no telling how surely it is ahead of"
    if success.excludes_zero:
        return "It is surely ahead of"
    if f1 and f1.excludes_zero:
        return (
            f"Its lead is not sure, and its Inform F1 is surely {'above' if f1.mean > 0 else 'below'} that of"
        )
    return "It cannot be told apart from"


def contests_of(results: Results) -> list[Contest]:
    """Those without noise come first."""
    fields: dict[tuple[str, float], dict[str, Entrant]] = defaultdict(dict)

    def enter(group: str, name: str, by_seed: dict[int, Scores], planned: int | None) -> None:
        for seed, result in by_seed.items():
            for scores in filter(None, (result, result.get("noisy"))):
                field = fields[group, scores.get("noise", 0)]
                field.setdefault(name, Entrant(name, {}, planned)).scores[seed] = scores

    rows = [row for row in results.rows if row.user and row.finished]
    for row in rows:
        enter(
            row.group, row.name, {trial.run.record.seed: trial.result for trial in row.finished}, row.planned
        )
    for row in rows:
        for name, result in row.controls.items():
            enter(row.group, f"{name} (control)", {0: result}, None)
    contests = [Contest(*key, list(field.values())) for key, field in fields.items()]
    return sorted(contests, key=lambda contest: bool(contest.noise))


def difference(one: Entrant, other: Entrant, key: str) -> Estimate | None:
    """`one` less `other`, seed by seed. Strict success is paired goal by goal too, if recorded."""
    trained = [set(each.scores) for each in (one, other) if each.planned]
    seeds = sorted(set.intersection(*trained)) if trained else [0]
    pairs = [[each.scores[seed if each.planned else 0] for each in (one, other)] for seed in seeds]
    every = [scores for pair in pairs for scores in pair]
    if not every or any(scores.get(key) is None for scores in every):
        return None
    sizes = {scores["dialogues"] if "failed_numbers" in scores else 0 for scores in every}
    if key == "strict_success" and len(sizes) == 1 and (goals := sizes.pop()):
        failed = [[np.isin(range(goals), scores["failed_numbers"]) for scores in pair] for pair in pairs]
        return paired(np.diff(np.array(failed, float), axis=1)[:, 0], bool(trained))
    return paired(np.array([[ours[key] - theirs[key]] for ours, theirs in pairs]))
