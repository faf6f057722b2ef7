"""`vmap` for programs made of many small arrays, such as a simulated dialogue turn.

`jax.vmap` puts the batch first, which leaves the processor's vector lanes to run over an episode's short
axes (fifty fields, seven domains) and to sum across lanes. With the batch last, each lane is an episode and
every operation is a long, plain loop. `jax.vmap(..., in_axes=-1)` does not give that, as most of its rules
move the batch to the front. So this module walks the function's operations, keeps the batch last through
the common ones, and leaves the others to `jax.vmap`. The results are the same.

It also marks the values to keep in memory. Left alone, XLA recomputes a shared mask inside each of its
consumers, which makes the program slow to run and slower to compile. The marks take effect in programs
that `compilation.program` compiles, and do no harm elsewhere.

With `REJOINDER_VMAP=1` in the environment, plain `jax.vmap` does it all, more slowly.
"""

import math
import os
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import lax

from rejoinder.arrays.tracing import Operation, Value, trace

Tree = TypeVar("Tree")
_ELEMENTWISE = frozenset(
    "abs add and clamp clz convert_element_type div eq exp floor ge gt integer_pow is_finite le log "  # noqa: SIM905
    "logistic lt max min mul ne neg not or population_count pow rem select_n shift_left "
    "shift_right_arithmetic shift_right_logical sign sqrt sub tanh xor".split()
)
_AXES_COUNT_FROM_THE_FRONT = frozenset(
    "argmax argmin concatenate cumsum reduce_and reduce_max reduce_min reduce_or reduce_sum "  # noqa: SIM905
    "split squeeze stack unstack".split()
)
_VIEWS = frozenset({"broadcast_in_dim", "reshape", "slice", "split", "squeeze", "unstack"})
_ALWAYS_KEPT = ("reduce", "arg", "concatenate", "stack", "pad")
_SHARED_WORK, _SPREAD_WORK = 4, 3
"""The work from which a value is kept if it has several consumers, or if one reads it many times over."""
_LONG_REDUCTION = 40
"""Entries from which a reduction's input is kept. It is vectorised only when nothing is fused into it."""
_UNROLLED, _FOLDS = 64, 16
"""LLVM vectorises only a reduction that it can unroll, so a longer one is first folded so many times."""


class _Lanes(NamedTuple):
    array: Any
    batched: bool
    work: int = 0
    """Operations that XLA would repeat to recompute it."""


def lanewise(function: Callable[..., Any]) -> Callable[..., Any]:
    """Map `function` over the last axis of its arguments. Its results have the batch last too."""

    def mapped(*arguments: Any) -> Any:
        if os.environ.get("REJOINDER_VMAP") == "1":
            return jax.vmap(function, -1, -1)(*arguments)
        leaves = jax.tree.leaves(arguments)
        lanes = leaves[0].shape[-1]
        one = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape[:-1], leaf.dtype), arguments)
        traced = trace(function, *one)
        known = {value: _Lanes(leaf, True) for value, leaf in zip(traced.inputs, leaves, strict=True)}
        uses = Counter(value for operation in traced.operations for value in operation.inputs)
        uses.update(traced.outputs)

        def read(value: Value, keep_from: float) -> _Lanes:
            found = known.get(value) or _Lanes(value.constant, False)
            if found.batched and found.work >= min(keep_from, _SHARED_WORK if uses[value] > 1 else math.inf):
                found = known[value] = _Lanes(keep(found.array), True)
            return found

        for operation in traced.operations:
            inputs = [read(value, _keep_from(operation, value)) for value in operation.inputs]
            known.update(zip(operation.outputs, _apply(operation, inputs, lanes), strict=True))
        return traced.structure.unflatten(
            [_widen(read(v, _SHARED_WORK), v.shape, lanes) for v in traced.outputs]
        )

    return mapped


def keep(tree: Tree) -> Tree:
    """Have XLA store these arrays, and not fuse what makes them with what reads them.

    They are stored with one more axis. A reader of the same shape would write over its input, and such a
    loop is not vectorised.
    """
    stored = lax.optimization_barrier(jax.tree.map(lambda leaf: lax.expand_dims(leaf, [0]), tree))
    return jax.tree.map(lambda leaf: lax.squeeze(leaf, [0]), stored)


def to_lanes(tree: Any) -> Any:
    """Move the batch from the first axis to the last."""
    return jax.tree.map(lambda leaf: jnp.moveaxis(leaf, 0, -1), tree)


def from_lanes(tree: Any) -> Any:
    return jax.tree.map(lambda leaf: jnp.moveaxis(leaf, -1, 0), tree)


def over_batch(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `jax.vmap(function)`, by way of lanes."""
    return lambda *arguments: from_lanes(lanewise(function)(*to_lanes(arguments)))


def _keep_from(operation: Operation, value: Value) -> float:
    if operation.name.startswith(("reduce", "arg")) and math.prod(value.shape) >= _LONG_REDUCTION:
        return 1
    spreads = any(math.prod(output.shape) > math.prod(value.shape) for output in operation.outputs[:1])
    return _SPREAD_WORK if spreads or operation.name in ("gather", "concatenate", "stack") else math.inf


def _apply(operation: Operation, inputs: list[_Lanes], lanes: int) -> list[_Lanes]:
    name, params = operation.name, operation.params
    shape = operation.outputs[0].shape if operation.outputs else ()
    arrays = [value.array for value in inputs]
    if not any(value.batched for value in inputs):
        return [_Lanes(result, False) for result in operation.bind(*arrays)]

    if name in _ELEMENTWISE:
        results = operation.bind(*(_widen(value, shape, lanes) for value in inputs))
    elif _is_too_long(operation, arrays[0]):
        results = [_reduce_in_stages(operation, arrays[0])]
    elif name in _AXES_COUNT_FROM_THE_FRONT:
        pairs = zip(inputs, operation.inputs, strict=True)
        results = operation.bind(*(_widen(value, one.shape, lanes) for value, one in pairs))
    elif name == "broadcast_in_dim":
        axes = (*params["broadcast_dimensions"], len(shape))
        results = [lax.broadcast_in_dim(arrays[0], (*shape, lanes), axes)]
    elif name == "reshape" and params["dimensions"] is None:
        results = [lax.reshape(arrays[0], (*shape, lanes))]
    elif name == "gather" and _takes_entries(operation):
        results = [_take(inputs[0], inputs[1], lanes)]
    else:
        results = jax.vmap(operation.bind, [-1 if value.batched else None for value in inputs], -1)(*arrays)

    if name.startswith(_ALWAYS_KEPT) or (name == "gather" and inputs[1].batched):
        return [_Lanes(keep(result), True) for result in results]
    work = 0 if name == "dot_general" else sum(value.work for value in inputs) + (name not in _VIEWS)
    return [_Lanes(result, True, work) for result in results]


def _is_too_long(operation: Operation, array: Any) -> bool:
    """Floats are left alone, as their sums depend on the order."""
    is_reduction = operation.name.startswith("reduce") and operation.name in _AXES_COUNT_FROM_THE_FRONT
    if not is_reduction or jnp.issubdtype(array.dtype, jnp.inexact):
        return False
    axes = operation.params["axes"]
    return len(axes) == 1 and array.shape[axes[0]] > _UNROLLED


def _reduce_in_stages(operation: Operation, array: Any) -> Any:
    (axis,) = operation.params["axes"]
    while (length := array.shape[axis]) > _UNROLLED:
        whole = length - length % _FOLDS
        folded = lax.slice_in_dim(array, 0, whole, axis=axis)
        folded = folded.reshape(*array.shape[:axis], _FOLDS, -1, *array.shape[axis + 1 :])
        parts = [keep(operation.bind(folded)[0]), lax.slice_in_dim(array, whole, length, axis=axis)]
        array = parts[0] if whole == length else keep(lax.concatenate(parts, axis))
    return operation.bind(array)[0]


def _takes_entries(operation: Operation) -> bool:
    """Whether a gather is `vector.take(index, mode="clip")`."""
    return (
        len(operation.inputs[0].shape) == 1
        and operation.params["dimension_numbers"].collapsed_slice_dims == (0,)
        and operation.params["mode"] == lax.GatherScatterMode.CLIP
    )


def _take(vector: _Lanes, index: _Lanes, lanes: int) -> Any:
    places = jnp.squeeze(index.array, -1 - index.batched)
    if vector.batched and index.batched:
        places = jnp.clip(places, 0, len(vector.array) - 1) * lanes + jnp.arange(lanes)
        return vector.array.reshape(-1).take(places, mode="clip")
    return jnp.take(vector.array, places, axis=0, mode="clip")


def _widen(value: _Lanes, shape: tuple[int, ...], lanes: int) -> Any:
    """The value with one episode's `shape`, and lanes after it."""
    if value.batched and value.array.shape[:-1] == shape:
        return value.array
    own_axes = tuple(range(jnp.ndim(value.array) - value.batched))
    return lax.broadcast_in_dim(value.array, (*shape, lanes), own_axes + (len(shape),) * value.batched)
