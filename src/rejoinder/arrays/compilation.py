"""Compiled programs, and the device that they run on. JAX's own device and options are left to the host."""

import os
import sys
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from typing import Any, TypeVar

import jax
import numpy as np
from jax._src import xla_bridge
from jaxlib import xla_client

from rejoinder.arrays.cache import (
    Note,
    call_name,
    load_note,
    load_program,
    program_name,
    store_note,
    store_program,
)
from rejoinder.errors import RejoinderError

Tree = TypeVar("Tree")
# The first two passes would undo `lanes.keep`. The third cuts each long reduction into several kernels.
_CPU_OPTIONS = {
    "xla_disable_hlo_passes": "cse_barrier_expander,reshape-mover,tree_reduction_rewriter",
    "xla_cpu_use_fusion_emitters": False,
    "xla_cpu_prefer_vector_width": 512,  # where the processor has AVX-512
}
_THREADS = "PJRT_NPROC"
_starting, _forked_after_start = threading.Lock(), False
_compiler = ThreadPoolExecutor(4, "compile")  # its threads start with its first job


def device(core: int = 0) -> Any:
    """JAX's accelerator if it has one, or else a CPU device of our own, with one thread.

    A turn is hundreds of tiny kernels, and handing them from core to core gains little. Sums also round by
    the number of threads, so with one, a seed gives the same weights on any number of cores and in any host.
    Each `core` is another such device, so that several threads of Python can run programs at once.
    """
    if _forked_after_start:
        raise RejoinderError(
            "this process was forked after JAX had started, and would hang. Have it spawned: for Gymnasium, "
            'pass vector_kwargs={"context": "spawn"}.'
        )
    with _starting:
        return _device(core)


def _note_fork() -> None:
    global _forked_after_start
    _forked_after_start = xla_bridge.backends_are_initialized()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_note_fork)


@cache
def _device(core: int) -> Any:
    if jax.default_backend() != "cpu":
        return jax.devices()[0]
    before = os.environ.get(_THREADS)
    os.environ[_THREADS] = "1"  # the only way to tell a new client
    try:
        client: Any = xla_client.make_cpu_client(asynchronous=False)
        return client.devices()[0]
    finally:
        del os.environ[_THREADS]
        os.environ.update({} if before is None else {_THREADS: before})


def resident(tree: Tree, core: int = 0) -> Tree:
    """The arrays on `device`, so that a program that gets them often does not copy them each time."""
    return jax.device_put(tree, device(core))


def on_host(tree: Tree) -> Tree:
    """As NumPy arrays, which any device takes. On a CPU nothing is copied."""
    return jax.tree.map(np.asarray, tree)


class Program:
    """Like `jax.jit`, but it runs on `device`, is kept on disk, and cannot be called inside another."""

    def __init__(self, function: Callable[..., Any], cpu_options: dict[str, Any]) -> None:
        # With every argument kept, the program's text alone tells which one goes where.
        self.function, self.jitted = function, jax.jit(function, keep_unused=True)
        self.cpu_options = cpu_options
        self.variants: dict[Hashable, _Variant] = {}
        """By shapes."""
        self.asked = threading.Lock()
        """So that threads that want the same shapes compile them once."""

    def __call__(self, *arguments: Any) -> Any:
        return compile_soon(self, *arguments).result()(*arguments)

    def eval_shape(self, *arguments: Any) -> Any:
        shapes = _shapes(arguments)
        note = load_note(call_name(self.function, shapes, self.options, device()))
        return note.results if note else self.jitted.eval_shape(*shapes)

    @property
    def options(self) -> dict[str, Any]:
        return self.cpu_options if device().platform == "cpu" else {}


def program(function: Callable[..., Any]) -> Program:
    """On a CPU, XLA is told to honour the marks that `lanes` sets, and to use its quicker code generator."""
    return Program(function, _CPU_OPTIONS)


def setup_program(function: Callable[..., Any]) -> Program:
    """A `program` that runs before the learning does. It compiles a sixth sooner, and runs a tenth slower."""
    return Program(function, _CPU_OPTIONS | {"xla_backend_optimization_level": 1})


def brief_program(function: Callable[..., Any]) -> Program:
    """A `program` with little to do. It compiles in a fifth of the time, and runs ten times as slowly."""
    return Program(function, _CPU_OPTIONS | {"xla_backend_optimization_level": 0})


def compile_soon(program: Program, *arguments: Any, core: int = 0) -> "Future[Callable[..., Any]]":
    """Trace now and compile in the background, while the caller traces the next program.

    The result takes arguments of these shapes alone, and saves a caller in a hurry looking it up each time.
    """
    leaves, structure = jax.tree.flatten(arguments)
    key = structure, *((kind.shape, kind.dtype, kind.weak_type) for kind in map(jax.typeof, leaves))
    with program.asked:
        variant, on = program.variants.get(key), device(core)
        if variant is None:
            variant = program.variants[key] = _Variant(program, _shapes(arguments))
        return variant.soon(on)


class _Variant:
    """A program for some shapes."""

    def __init__(self, program: Program, shapes: Any) -> None:
        self.program, self.shapes = program, shapes
        self.call = call_name(program.function, shapes, program.options, device())
        self.note = load_note(self.call)
        self.by_device: dict[int, Future[Callable[..., Any]]] = {}

    def soon(self, on: Any) -> "Future[Callable[..., Any]]":
        if id(on) not in self.by_device:
            if self.note or self.by_device:
                job = _compiler.submit(self._load_as_noted, on, list(self.by_device.values()))
            else:
                job = _compiler.submit(self._load_or_compile, on, self._lower(on))
            self.by_device[id(on)] = job
        return self.by_device[id(on)]

    def _lower(self, on: Any) -> Any:
        traced = self.program.jitted.trace(*self.shapes)
        with jax.default_device(on):
            return traced.lower()

    def _load_as_noted(self, on: Any, others: list[Future[Any]]) -> Any:
        wait(others)  # what another core is compiling can then be read from disk
        if self.note and (loaded := load_program(self.note.program, self.shapes, self.note.results, on)):
            return loaded
        return self._load_or_compile(on, self._lower(on))

    def _load_or_compile(self, on: Any, lowered: Any) -> Any:
        options, results = self.program.options, jax.tree.map(_shape, lowered.out_info)
        if name := program_name(lowered, options, on):
            self.note = Note(name, results)
            store_note(self.call, self.note)
        if not (compiled := load_program(name, self.shapes, results, on)):
            compiled = lowered.compile(_known_options(options, on))
            store_program(name, compiled)
        return compiled


def _known_options(options: dict[str, Any], on: Any) -> dict[str, Any]:
    """Options only buy speed, and XLA drops some from release to release."""
    return {name: value for name, value in options.items() if _takes_option(name, value, on)}


@cache
def _takes_option(name: str, value: Any, on: Any) -> bool:
    with jax.default_device(on):
        nothing = jax.jit(lambda: None).lower()
    try:
        nothing.compile({name: value})
    except jax.errors.JaxRuntimeError:
        return False
    return True


def _shapes(tree: Any) -> Any:
    """Without their devices, so that one trace serves arrays from anywhere."""
    return jax.tree.map(lambda leaf: _shape(jax.typeof(leaf)), tree)


def _shape(kind: Any) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(kind.shape, kind.dtype, weak_type=kind.weak_type)
