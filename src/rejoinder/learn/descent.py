"""Gradient descent as every method does it: clipped Adam, with the rate given at each step."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import optax
from jaxtyping import Array, ArrayLike

from rejoinder.arrays.lanes import keep

Model = TypeVar("Model")

_ADAM = optax.chain(optax.clip_by_global_norm(5.0), optax.scale_by_adam())


def new_moments(model: Any) -> optax.OptState:
    return _ADAM.init(model)


def descend(
    loss: Callable[[Model], tuple[Array, Any]], model: Model, moments: optax.OptState, rate: ArrayLike
) -> tuple[Model, optax.OptState, Any]:
    """One step down `loss`, which returns its value and a report that is passed on."""
    gradients, report = jax.grad(loss, has_aux=True)(model)
    direction, moments = _ADAM.update(gradients, moments)
    model = jax.tree.map(lambda weight, step: weight - rate * step, model, direction)
    return *keep((model, moments)), report
