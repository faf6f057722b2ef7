from collections import Counter
from itertools import cycle
from pathlib import Path

import pytest

from rejoinder.experiments.study.sharing import Rota, share

PATHS = [Path(f"cell-{cell}", f"seed-{seed}") for seed in range(6) for cell in range(7)]


def handed_out(turns):
    rota = Rota(PATHS)
    taken = [(worker, rota.take(worker)) for worker, _ in zip(cycle(turns), PATHS)]
    assert sorted(path for _, path in taken) == sorted(PATHS) and rota.take(0) is None
    return taken


def test_one_worker_takes_the_jobs_in_order():
    assert [path for _, path in handed_out([0])] == PATHS


def test_two_workers_compile_few_cells_twice():
    assert len({(worker, path.parent) for worker, path in handed_out([0, 1])}) <= 9  # in plain order, 14


@pytest.mark.parametrize("turns", [[0, 1], [0, 0, 0, 1], [0, 1, 1, 2]])
def test_cells_stay_within_two_seeds_of_each_other(turns):
    begun = Counter({path.parent: 0 for path in PATHS})
    for _, path in handed_out(turns):
        begun[path.parent] += 1
        assert max(begun.values()) - min(begun.values()) <= 2


def test_every_job_has_one_outcome():
    outcomes = share({path: path.name for path in PATHS}, [lambda job, path: job] * 3)
    assert sorted(outcome[:2] for outcome in outcomes) == sorted((path, path.name) for path in PATHS)
