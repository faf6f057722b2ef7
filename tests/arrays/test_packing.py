import jax
import numpy as np
import pytest

from rejoinder.arrays.compilation import program
from rejoinder.arrays.packing import Packed, join, put, take


def batch(count, seed=0):
    rng = np.random.default_rng(seed)
    codes = rng.integers(9, size=(count, 2, 3), dtype=np.int32)
    return {
        "codes": codes,
        "flags": (codes[:, 0] > 4, codes[:, 1, 0] > 4),
        "rate": rng.random(count, np.float32),
    }


def assert_same(packed, tree):
    jax.tree.map(lambda a, b: np.testing.assert_array_equal(a, b, strict=True), packed.batch_first(), tree)


def test_a_tree_comes_back_whole_from_the_host_and_from_a_program():
    packed = Packed.of_rows(batch(5))
    assert {kind: block.shape for kind, block in packed.blocks.items()} == {
        "int32": (6, 5),
        "bool": (4, 5),
        "float32": (1, 5),
    }
    assert_same(packed, batch(5))
    assert_same(program(lambda packed: Packed.of(packed.unpack()))(packed), batch(5))


@pytest.mark.parametrize(("first", "rows"), [(1, [1, 2, 3]), (14, [4, 0, 1]), (0, [0, 1, 2, 3, 4, 0, 1])])
def test_a_stretch_of_members_goes_round_after_the_last(first, rows):
    stretch = Packed.of_rows(batch(5)).stretch(first, len(rows))
    assert_same(stretch, jax.tree.map(lambda leaf: leaf[rows], batch(5)))


def test_members_are_taken_joined_and_replaced_beside_plain_arrays():
    first, second, some = batch(5), batch(2, seed=1), np.array([3, 0])
    both = [(Packed.of_rows(tree), tree["rate"]) for tree in (first, second)]
    joined = jax.tree.map(lambda *parts: np.concatenate(parts), first, second)
    for (packed, rates), rows in [
        (join(both), np.arange(7)),
        (take(both[0], some), some),
        (put(both[0], some, both[1]), [6, 1, 2, 5, 4]),
        (both[0], np.arange(5)),
    ]:
        assert_same(packed, jax.tree.map(lambda leaf, rows=rows: leaf[rows], joined))
        assert rates.tolist() == joined["rate"][rows].tolist()
