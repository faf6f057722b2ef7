"""A NumPy function on many tiny arrays, rewritten as plain Python for their `compact` forms.

NumPy takes longer to begin an operation than to do it on fifty entries, and a dialogue turn has a thousand.
So the function runs once on stand-ins, and each operation on them writes down a line of Python:

- What depends only on constants is done then, and what is repeated or never read is left out.
- `&`, `|`, `~`, `any`, slices and joins of Boolean arrays become arithmetic on integers.
- Any other operation on compact values, such as spreading a mask, goes to NumPy and remembers its results.
- The rest is left to NumPy.

As under `jax.jit`, the function must be pure and must not branch on its arguments. Its results are the same.
"""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import accumulate, pairwise
from operator import getitem
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from rejoinder.arrays.compact import BITS, compact, expand, flag, has_compact_form

_REMEMBERED = 1024
"""Results of each operation."""
_BITWISE: dict[np.ufunc, str] = {np.bitwise_and: "&", np.bitwise_or: "|", np.bitwise_xor: "^"}


def specialise(function: Callable[..., Any], *examples: Any) -> Callable[..., Any]:
    """`function` for arguments like the examples, which are arrays or named tuples of them.

    The arrays that it takes and returns are then in their compact forms.
    """
    program = _Program()
    arguments = [program.argument(example) for example in examples]
    return program.finish(arguments, function(*arguments))


def as_one_step(function: Callable[..., np.ndarray], *arrays: Any) -> Any:
    """`function(*arrays)`, which `specialise` does not look inside. So it may branch, or call JAX."""
    for standin in _standins(arrays):
        return standin.program.call(function, *arrays)
    return function(*arrays)


class _StandIn(NDArrayOperatorsMixin):
    """An array of the function, and the variable that holds it in compact form."""

    def __init__(self, program: "_Program", name: str, example: np.ndarray) -> None:
        self.program, self.name, self.example = program, name, example
        self.shape, self.dtype, self.size = example.shape, example.dtype, example.size

    def __len__(self) -> int:
        return len(self.example)

    def __bool__(self) -> bool:
        raise TypeError("a specialised function cannot branch on its arguments; use `where`.")

    def __array_namespace__(self) -> Any:
        return np

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, out: Any = None) -> Any:
        """`a |= b` makes a new array, as in JAX."""
        if method != "__call__":
            return NotImplemented
        if ufunc is np.invert and self.dtype == bool:
            return self ^ True
        if ufunc in _BITWISE and all(_example(each).dtype == bool for each in operands):
            return self.program.bitwise(ufunc, operands)
        return self.program.call(ufunc, *_with_typed_numbers(operands))

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function is np.zeros_like:
            return np.zeros_like(self.example, *arguments[1:], **options)
        if function is np.split and self.example.ndim == 1:  # at a list of places
            return [self[start:stop] for start, stop in pairwise([0, *arguments[1], None])]
        is_on_first_axis = len(arguments) == 1 and not options
        if function in (np.concatenate, np.stack) and is_on_first_axis and _are_masks(arguments[0]):
            return self.program.join(arguments[0], function)
        return self.program.call(function, *arguments, **options)

    def __getitem__(self, index: Any) -> "_StandIn":
        places = np.arange(self.size).reshape(self.shape)[index]
        first = int(places.min(initial=self.size))
        if self.dtype == bool and (places.ravel() == first + np.arange(places.size)).all():
            expression = f"{self.name} >> {BITS * first} & {_full(places.shape)}"
            return self.program.assign(expression, self.example[index])
        return self.program.call(getitem, self, index)

    def any(self, axis: int | None = None, keepdims: bool = False) -> "_StandIn":
        example = self.example.any(axis, keepdims=keepdims)
        if self.dtype == bool and example.size == 1:
            return self.program.assign(f"1 if {self.name} else 0", example)
        return self.program.call(np.ndarray.any, self, axis, keepdims=keepdims)

    def __getattr__(self, method: str) -> Callable[..., "_StandIn"]:
        if method not in ("argmax", "astype", "min", "sum", "take"):
            raise AttributeError(f"a specialised function cannot use `{method}` of an array.")
        return partial(self.program.call, getattr(np.ndarray, method), self)


class _Program:
    """Its source names arguments a1, variables v1 and constants c1. It holds no text of the caller's."""

    def __init__(self) -> None:
        self._variables: dict[str, str] = {}
        """The name that each expression was assigned to, in order."""
        self._arguments = 0
        self._constants: dict[Hashable, str] = {}
        self._scope: dict[str, Any] = {"new": tuple.__new__, "array": np.ndarray, "integer": int.from_bytes}

    def argument(self, example: Any) -> Any:
        if isinstance(example, tuple):
            return type(example)(*map(self.argument, example))
        self._arguments += 1
        return _StandIn(self, f"a{self._arguments}", np.asarray(example))

    def assign(self, expression: str, example: Any) -> _StandIn:
        return _StandIn(self, self._variable(expression), np.asarray(example))

    def bitwise(self, ufunc: np.ufunc, operands: Sequence[Any]) -> _StandIn:
        example = ufunc(*map(_example, operands))
        terms = [self._broadcast(each, example.shape) for each in operands]
        return self.assign(f" {_BITWISE[ufunc]} ".join(terms), example)

    def join(self, parts: Sequence[Any], function: Any) -> _StandIn:
        starts = accumulate((part.size for part in parts), initial=0)
        terms = [
            f"{self._compact(part)} << {BITS * start}" for part, start in zip(parts, starts, strict=False)
        ]
        return self.assign(" | ".join(terms), function([*map(_example, parts)]))

    def call(self, function: Any, *arguments: Any, **options: Any) -> _StandIn:
        """An operation that NumPy does."""
        example = np.asarray(function(*_examples(arguments), **options))
        standins = list(_standins(arguments))
        remembers = all(has_compact_form(each.example) for each in standins)
        written = [self._array(each, inline=remembers) for each in arguments]
        written += [f"{name}={self._constant(value)}" for name, value in options.items()]
        expression = f"{self._constant(function)}({', '.join(written)})"
        if example.dtype == bool:
            expression = f"integer({expression}.tobytes(), 'little')"
        elif has_compact_form(example):
            expression = f"{self._constant(compact)}({expression})"
        if remembers:
            names = ", ".join(dict.fromkeys(each.name for each in standins))
            expression = f"{self._remembering(f'lambda {names}: {expression}')}({names})"
        return self.assign(expression, example)

    def finish(self, arguments: Sequence[Any], results: Any) -> Callable[..., Any]:
        lines = [f"return {self._compact(results)}"]
        needed = set(re.findall(r"v\d+", lines[0]))
        for expression, name in reversed(self._variables.items()):
            if name in needed:
                lines.append(f"{name} = {expression}")
                needed.update(re.findall(r"v\d+", expression))
        lines += [f"{_pattern(tuple(arguments))} = arguments", "def specialised(*arguments):"]
        exec("\n    ".join(reversed(lines)), self._scope)
        return self._scope["specialised"]

    def _variable(self, expression: str) -> str:
        return self._variables.setdefault(expression, f"v{len(self._variables)}")

    def _constant(self, value: Any) -> str:
        name = self._constants.setdefault(_key(value), f"c{len(self._constants)}")
        self._scope.setdefault(name, value)
        return name

    def _remembering(self, source: str) -> str:
        if source not in self._constants:
            name = self._constants[source] = f"c{len(self._constants)}"
            self._scope[name] = lru_cache(_REMEMBERED)(eval(source, self._scope))
        return self._constants[source]

    def _compact(self, value: Any) -> str:
        """Source for the value's compact form."""
        if isinstance(value, tuple):
            return f"new({self._constant(type(value))}, [{', '.join(map(self._compact, value))}])"
        return value.name if isinstance(value, _StandIn) else self._constant(compact(np.asarray(value)))

    def _array(self, value: Any, inline: bool) -> str:
        """Source for the value as NumPy takes it."""
        if isinstance(value, list | tuple) and list(_standins(value)):
            return f"[{', '.join(self._array(each, inline) for each in value)}]"
        if not isinstance(value, _StandIn):
            return self._constant(value)
        if not has_compact_form(value.example):
            return value.name
        if value.dtype == bool:
            expression = f"array({value.shape}, bool, {value.name}.to_bytes({value.size}, 'little'))"
        else:
            expression = f"{self._constant(expand)}({value.name}, {self._constant(value.example)})"
        return expression if inline else self._variable(expression)

    def _broadcast(self, mask: Any, shape: tuple[int, ...]) -> str:
        if not isinstance(mask, _StandIn):
            return self._compact(np.broadcast_to(mask, shape))
        if mask.size == np.prod(shape):
            return mask.name
        if mask.size == 1 or mask.shape == shape[-len(mask.shape) :]:  # one copy after another
            return f"{mask.name} * {hex(sum(map(flag, range(0, np.prod(shape), mask.size))))}"
        return self.call(np.broadcast_to, mask, shape).name


def _with_typed_numbers(operands: Sequence[Any]) -> list[Any]:
    """NumPy would convert a Python integer anew each time."""
    common = np.result_type(*_examples(operands))
    return [np.array(each, common) if type(each) is int else each for each in operands]


def _key(value: Any) -> Any:
    """Equal for constants that can stand for each other."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, slice):
        return slice, value.start, value.stop, value.step
    if isinstance(value, list | tuple):
        return type(value), *map(_key, value)
    return type(value), value


def _full(shape: tuple[int, ...]) -> str:
    return hex(compact(np.ones(shape, bool)))


def _example(value: Any) -> np.ndarray:
    return value.example if isinstance(value, _StandIn) else np.asarray(value)


def _examples(values: Any) -> Any:
    """The same arguments, with examples for the stand-ins."""
    if isinstance(values, list | tuple) and list(_standins(values)):
        return [_examples(each) for each in values]
    return values.example if isinstance(values, _StandIn) else values


def _standins(values: Sequence[Any]) -> Iterator[_StandIn]:
    for each in values:
        if isinstance(each, list | tuple):
            yield from _standins(each)
        elif isinstance(each, _StandIn):
            yield each


def _are_masks(values: Sequence[Any]) -> bool:
    return all(each.dtype == bool for each in values)


def _pattern(arguments: Any) -> str:
    """The target of an assignment that unpacks them."""
    return f"[{', '.join(map(_pattern, arguments))}]" if isinstance(arguments, tuple) else arguments.name
