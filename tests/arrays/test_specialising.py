"""A specialised function gives what NumPy gives."""

from functools import partial

import numpy as np
import pytest
from bench import town

from rejoinder.agent.policy.step import blank_arguments, specialised_step, step
from rejoinder.arrays.compact import compact, expand
from rejoinder.arrays.specialising import as_one_step, specialise
from rejoinder.dialogue.rules.registry import RULES, rules_named

TABLE = np.array([[True, False, True, True, False], [False, False, True, False, True]])
FUNCTIONS = [
    lambda mask, codes, number: ~mask & (codes > 0) | (number == 1) ^ TABLE[0],
    lambda mask, codes, number: (TABLE & mask, (TABLE & mask).any(1), mask[:2].any(keepdims=True)),
    lambda mask, codes, number: (mask[1:3], mask[::-1], mask[::2], mask[4], mask[:0], mask[:2, None] & TABLE),
    lambda mask, codes, number: np.concat([mask[3:], TABLE[1], ~mask, mask[:0]]),
    lambda mask, codes, number: (*np.split(mask, [1, 1, 4]), *np.split(codes, [2]), np.pad(mask, (1, 2))),
    lambda mask, codes, number: (np.where(mask, codes, -1), mask.sum() + number, np.stack([mask, ~mask], 1)),
    lambda mask, codes, number: (codes.take(number, mode="clip"), codes & 1, ~codes, codes * 0.5, TABLE),
    lambda mask, codes, number: (np.stack([TABLE & mask, ~TABLE]), np.concat([TABLE & mask, TABLE])),
    lambda mask, codes, number: (np.stack([mask.any(), number > 0]), np.concat([TABLE & mask, TABLE], 1)),
    lambda mask, codes, number: (np.where(mask, 0.5, codes * 0.25) < 0.4, (mask * np.float32(0.5)).min()),
    lambda mask, codes, number: as_one_step(lambda mask, n: mask if n > 0 else ~mask, mask, number),
]


def over(function, tree):
    if isinstance(tree, tuple):
        return tuple.__new__(type(tree), [over(function, part) for part in tree])
    return function(np.asarray(tree))


def assert_same(found, expected):
    if isinstance(expected, tuple):
        assert type(found) is type(expected)
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(expand(found, np.asarray(expected)), expected, strict=True)


def random_like(draw, share, like):
    if like.dtype == bool:
        return np.asarray(draw.random(like.shape) < share)
    if like.dtype == np.float32:
        return draw.choice(np.float32([0.5, 0.7, 0.9, 1]), like.shape)
    return draw.integers(-1, 4, like.shape, like.dtype) * np.asarray(draw.random(like.shape) < 2 * share)


def assert_agrees(function, specialised, examples, times):
    draw = np.random.default_rng(0)
    for share in np.linspace(0, 0.6, times):
        arguments = over(partial(random_like, draw, share), examples)
        assert_same(specialised(*over(compact, arguments)), function(*arguments))


@pytest.mark.parametrize("function", FUNCTIONS)
def test_each_kind_of_operation(function):
    examples = np.zeros(5, bool), np.zeros(5, np.int32), np.int32(0)
    assert_agrees(function, specialise(function, *examples), examples, 100)


def test_a_branch_is_refused():
    with pytest.raises(TypeError, match="cannot branch"):
        specialise(lambda mask: mask if mask.any() else ~mask, np.zeros(3, bool))


class Scrambler:
    """A policy whose every act hangs on some feature."""

    def act(self, seen):
        return seen.mask & ~np.resize(np.roll(seen.features, seen.features.sum()), len(seen.mask))


@pytest.mark.parametrize("rules", RULES)
def test_the_live_step_from_any_state(rules):
    given = town()[1].ontology(), rules_named(rules), Scrambler()
    assert_agrees(partial(step, *given), specialised_step(*given), blank_arguments(given[0]), 200)
