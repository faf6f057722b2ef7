"""`vmap` with the batch on the last axis of every intermediate array.

An episode's arrays are short: fifty fields, seven domains. `jax.vmap` puts the batch first, which leaves
the processor's vector lanes to run over those short axes, and to sum across lanes. With the batch last,
each lane is an episode and every operation is a long, plain loop. For the dialogue world that is several
times faster to run and to compile.

`jax.vmap(..., in_axes=-1)` does not do this, as most of its rules move the batch to the front. So this
module walks the function's jaxpr, keeps the batch last through the common primitives, and leaves the
others to `jax.vmap`. The results are the same.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.extend import core

_ELEMENTWISE = frozenset(
    "abs add and clamp clz convert_element_type div eq exp floor ge gt integer_pow is_finite le log "  # noqa: SIM905
    "logistic lt max min mul ne neg not or population_count pow rem select_n shift_left "
    "shift_right_arithmetic shift_right_logical sign sqrt sub tanh xor".split()
)
_AXES_COUNT_FROM_THE_FRONT = frozenset(
    "argmax argmin concatenate cumsum reduce_and reduce_max reduce_min reduce_or reduce_sum "  # noqa: SIM905
    "split squeeze stack unstack".split()
)


class _Value(NamedTuple):
    array: Any
    batched: bool


def lanewise(function: Callable[..., Any]) -> Callable[..., Any]:
    """Map `function` over the last axis of its arguments. Its results have the batch last too."""

    def mapped(*arguments: Any) -> Any:
        leaves = jax.tree.leaves(arguments)
        lanes = leaves[0].shape[-1]
        one = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape[:-1], leaf.dtype), arguments)
        closed, shapes = jax.make_jaxpr(function, return_shape=True)(*one)
        results = _run(closed, [_Value(leaf, True) for leaf in leaves], lanes)
        arrays = [
            _widen(value, shape.shape, lanes) for value, shape in zip(results, closed.out_avals, strict=True)
        ]
        return jax.tree.unflatten(jax.tree.structure(shapes), arrays)

    return mapped


def to_lanes(tree: Any) -> Any:
    """Move the batch from the first axis to the last."""
    return jax.tree.map(lambda leaf: jnp.moveaxis(leaf, 0, -1), tree)


def from_lanes(tree: Any) -> Any:
    return jax.tree.map(lambda leaf: jnp.moveaxis(leaf, -1, 0), tree)


def over_batch(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `jax.vmap(function)`, by way of lanes."""
    return lambda *arguments: from_lanes(lanewise(function)(*to_lanes(arguments)))


def _run(closed: Any, inputs: Sequence[_Value], lanes: int) -> list[_Value]:
    jaxpr = closed.jaxpr
    known = dict(zip(jaxpr.invars, inputs, strict=True))
    known |= {var: _Value(const, False) for var, const in zip(jaxpr.constvars, closed.consts, strict=True)}

    def read(atom: Any) -> _Value:
        return _Value(atom.val, False) if isinstance(atom, core.Literal) else known[atom]

    for equation in jaxpr.eqns:
        results = _apply(equation, [read(atom) for atom in equation.invars], lanes)
        known.update(zip(equation.outvars, results, strict=True))
    return [read(atom) for atom in jaxpr.outvars]


def _apply(equation: Any, inputs: list[_Value], lanes: int) -> list[_Value]:
    primitive, params = equation.primitive, equation.params
    name, arrays = primitive.name, [value.array for value in inputs]

    def bind(*arrays: Any, **changes: Any) -> list[Any]:
        result = primitive.bind(*arrays, **primitive.get_bind_params(params) | changes)
        return result if primitive.multiple_results else [result]

    if name == "jit":
        return _run(params["jaxpr"], inputs, lanes)
    if not any(value.batched for value in inputs):
        return [_Value(result, False) for result in bind(*arrays)]

    shape = equation.outvars[0].aval.shape
    if name in _ELEMENTWISE:
        results = bind(
            *(v.array if _is_scalar(v) and name != "select_n" else _widen(v, shape, lanes) for v in inputs)
        )
    elif name in _AXES_COUNT_FROM_THE_FRONT:
        results = bind(
            *(_widen(v, var.aval.shape, lanes) for v, var in zip(inputs, equation.invars, strict=True))
        )
    elif name == "broadcast_in_dim":
        results = [
            lax.broadcast_in_dim(arrays[0], (*shape, lanes), (*params["broadcast_dimensions"], len(shape)))
        ]
    elif name == "reshape" and params["dimensions"] is None:
        results = [lax.reshape(arrays[0], (*shape, lanes))]
    elif name == "gather" and _takes_entries(equation):
        results = [_take(*inputs, lanes)]
    else:
        results = jax.vmap(bind, [-1 if value.batched else None for value in inputs], -1)(*arrays)
    return [_Value(result, True) for result in results]


def _takes_entries(equation: Any) -> bool:
    """Whether a gather is `vector.take(index, mode="clip")`."""
    vector, params = equation.invars[0].aval, equation.params
    return (
        vector.ndim == 1
        and params["dimension_numbers"].collapsed_slice_dims == (0,)
        and params["mode"] == lax.GatherScatterMode.CLIP
    )


def _take(vector: _Value, index: _Value, lanes: int) -> Any:
    places = jnp.squeeze(index.array, -1 - index.batched)
    if vector.batched and index.batched:
        places = jnp.clip(places, 0, len(vector.array) - 1) * lanes + jnp.arange(lanes)
        return vector.array.reshape(-1).take(places, mode="clip")
    return jnp.take(vector.array, places, axis=0, mode="clip")


def _is_scalar(value: _Value) -> bool:
    return not value.batched and not jnp.ndim(value.array)


def _widen(value: _Value, shape: tuple[int, ...], lanes: int) -> Any:
    """The value with one episode's `shape`, and lanes after it."""
    if value.batched and value.array.shape[:-1] == shape:
        return value.array
    own_axes = tuple(range(jnp.ndim(value.array) - value.batched))
    return lax.broadcast_in_dim(value.array, (*shape, lanes), own_axes + (len(shape),) * value.batched)
