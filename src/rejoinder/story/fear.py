"""Fear and the hazard of lying. Fear is a whole number of hundredths, so that 13 x 0.03 reaches 0.39.

The functions take NumPy and JAX arrays alike.
"""

from typing import Any

TERROR = 100
BANDS = ("normal", "worried", "afraid", "scared", "terrified")
BAND_WIDTH = 20
SHAPE = 2.464
"""k, the hazard's shape."""
PEAK = (SHAPE - 1) ** (1 / SHAPE)
"""The hazard peaks where rho times the fear equals this."""


def hazard(fear: Any, rho: Any) -> Any:
    """h(t) = k rho (rho t)^(k-1) / (1 + (rho t)^k), for a fear t from 0 to 1."""
    return SHAPE * rho * (rho * fear) ** (SHAPE - 1) / (1 + (rho * fear) ** SHAPE)


def threshold_of(rho: float) -> int:
    """The fear at the hazard's peak."""
    return round(TERROR * PEAK / rho)


def lying_chance(fear: Any, threshold: Any) -> Any:
    """h(min(fear, peak)) / h(peak). The hazard itself passes 1 and then falls, so it is no probability."""
    return hazard((fear / threshold).clip(0, 1), PEAK) / hazard(1, PEAK)


def stirred(fear: Any, change: Any) -> Any:
    return (fear + change).clip(0, TERROR)


def band_of(fear: Any) -> Any:
    """All that a detective sees of fear: 0 up to and including 0.2, then 1 up to 0.4, and so on."""
    return (fear - 1).clip(0) // BAND_WIDTH
