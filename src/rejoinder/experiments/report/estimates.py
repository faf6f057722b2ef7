"""Means over seeds, with bootstrap intervals."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

RESAMPLES = 5000


class Estimate(NamedTuple):
    mean: float
    low: float | None
    high: float | None
    """With `low`, the 95% percentile interval of the mean. One seed gives none."""
    seeds: int


def estimate(values: Iterable[float | None]) -> Estimate | None:
    """Of the values that are there. The same values, in any order, give the same interval."""
    known = np.sort([value for value in values if value is not None]).astype(float)
    if len(known) < 2:
        return Estimate(known.item(), None, None, 1) if len(known) else None
    low, high = np.quantile(known[_resamples(len(known))].mean(1), [0.025, 0.975]).tolist()
    return Estimate(known.mean().item(), low, high, len(known))


@lru_cache(4)
def _resamples(size: int) -> np.ndarray:
    return np.random.default_rng(0).integers(size, size=(RESAMPLES, size), dtype=np.int32)
