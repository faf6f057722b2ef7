"""Table queries against a plain scan of the rows."""

import jax
import numpy as np
import pytest

from rejoinder import load_task
from rejoinder.arrays.compilation import program
from rejoinder.arrays.lanes import over_batch
from rejoinder.dialogue.tracking.query import search
from rejoinder.dialogue.world import World
from rejoinder.experiments.benchmark.inputs import write_large_task
from rejoinder.tasks.tables.index import BEST, wish_code

QUERIES = 128


@pytest.mark.parametrize("rows", [70, 3000, 20_000], ids=["short", "long", "very long"])
def test_a_query_counts_the_matches_picks_the_next_and_finds_what_is_in_the_way(rows, tmp_path):
    task, rng = load_task(write_large_task(tmp_path / "task", rows)), np.random.default_rng(0)
    belief, meets = np.zeros((QUERIES, len(task.fields)), np.int32), {}
    for field in task.domains[0].searched:
        codes = rng.choice(field.cells, QUERIES) * (rng.random(QUERIES) < 0.35)
        belief[:, field.number], wanted = codes, codes[:, None]
        meets[field.number] = (wanted == 0) | (
            field.cells >= wanted if field.ordered else field.cells == wanted
        )
    price = task.domains[0].fields["price"]
    wants_best = np.arange(QUERIES) % 3 == 0
    belief[wants_best, price.number], meets[price.number][wants_best] = wish_code(BEST, 1), True
    fits = np.all(list(meets.values()), 0)
    start = rng.integers(2 * rows, size=(QUERIES, 1), dtype=np.int32)
    backwards = rng.random((QUERIES, 1)) < 0.5

    @program
    def search_all(world, *queries):
        return over_batch(lambda *query: search(world, *query))(*queries)

    counts, found, blocking, alike = jax.device_get(search_all(World.of(task), belief, start, backwards))
    assert counts[:, 0].tolist() == fits.sum(1).tolist()
    for query in np.flatnonzero(fits.any(1)):
        first = matches = np.flatnonzero(fits[query])
        if wants_best[query]:
            first = matches[price.cells[matches] == price.cells[matches].max()]
        later = first[first >= start[query]]
        row = later[0] if len(later) else first[-int(backwards[query, 0])]
        listed = np.roll(matches, -matches.tolist().index(row))[:3].tolist()
        assert found[query, :, 0].tolist() == listed + [-1] * (3 - len(listed))
        for field in task.domains[0].searched:
            assert alike[query, field.number] == (field.cells[matches] == field.cells[row]).sum()
    for number in meets:
        others = np.all([met for other, met in meets.items() if other != number], 0)
        assert blocking[:, number].tolist() == (others.any(1) & ~fits.any(1)).tolist()
    assert blocking.any()
