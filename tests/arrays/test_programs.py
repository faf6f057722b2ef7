import os
import subprocess
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rejoinder import imports
from rejoinder.arrays import cache, compilation
from rejoinder.arrays.compilation import compile_soon, device, program, resident

SUMS = """
import hashlib, jax, numpy as np
from rejoinder.arrays.compilation import program
x = np.random.default_rng(0).normal(size=(4096, 200)).astype("f")
sums = lambda x: jax.numpy.append(x.T @ x[:, :64], x.sum(0))
print(hashlib.sha256(np.asarray(program(sums)(x))).hexdigest())
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("REJOINDER_CACHE", str(tmp_path))
    return tmp_path / "compiled"


def doubled(x=1.0, factor=2):
    """A new program each time, as in a new process."""
    return float(program(lambda x: x * factor)(x))


def test_a_program_is_read_back_and_not_compiled_again(folder, monkeypatch):
    assert doubled() == 2
    monkeypatch.setattr(jax.stages.Lowered, "compile", None)
    assert doubled(4.0) == 8


def test_where_only_our_code_runs_a_known_call_is_not_traced(folder, monkeypatch):
    monkeypatch.setattr(imports, "only_our_code", True)
    assert (doubled(), doubled(factor=3)) == (2, 3)
    for entry in folder.iterdir():  # a note whose program is lost leads to tracing
        if entry.stat().st_size > 1000:
            entry.unlink()
    assert (doubled(), doubled(factor=3)) == (2, 3)
    monkeypatch.setattr(compilation._Variant, "_lower", None)
    assert (doubled(4.0), doubled(4.0, factor=3)) == (8, 12)
    imports.import_class("user", "fractions:Fraction", object)
    with pytest.raises(TypeError, match="not callable"):
        doubled()


def test_a_second_process_traces_nothing_that_the_first_one_did(town_run):
    def run(first):
        arguments = [
            sys.executable,
            "-c",
            f"{first}from rejoinder.cli import main; main()",
            "evaluate",
            town_run,
        ]
        return subprocess.run(arguments, check=True, capture_output=True).stdout

    assert run("") == run("from rejoinder.arrays import compilation; compilation._Variant._lower = None; ")


def test_an_option_that_xla_does_not_know_is_left_out(folder):
    known = {"xla_backend_optimization_level": 0}
    options = known | {"xla_cpu_option_of_another_release": False}
    assert compilation._known_options(options, device()) == known
    assert compilation.Program(lambda x: x * 2, options)(1.0) == 2


def test_a_program_is_compiled_once_for_all_cores(folder, monkeypatch):
    compile_once, compiled = jax.stages.Lowered.compile, []
    monkeypatch.setattr(
        jax.stages.Lowered, "compile", lambda *given: compiled.append(1) or compile_once(*given)
    )
    tripled = program(lambda x: 3 * x)
    on_cores = [compile_soon(tripled, np.float32(0), core=core) for core in range(3)]
    assert [float(each.result()(np.float32(2))) for each in on_cores] == [6] * 3
    assert len(compiled) == 1


def test_a_program_is_lowered_once_for_all_cores(folder, monkeypatch):
    tripled = program(lambda x: 3 * x)
    compile_soon(tripled, np.float32(0)).result()
    monkeypatch.setattr(jax.stages.Traced, "lower", None)
    assert compile_soon(tripled, np.float32(0), core=1).result()(np.float32(2)) == 6


def test_programs_that_read_different_arguments_do_not_share_an_entry(folder):
    assert [program(lambda *xs, n=n: xs[n] + 1)(10, 20) for n in (0, 1)] == [11, 21]


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b"", lambda b: b[:99] + b"!" + b[100:]])
def test_a_damaged_entry_is_written_again(folder, damage, monkeypatch):
    doubled()
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert doubled() == 2
    monkeypatch.setattr(jax.stages.Lowered, "compile", None)
    assert doubled() == 2


def test_the_entry_unused_for_longest_gives_way(folder, monkeypatch):
    doubled()
    (first,) = folder.iterdir()
    monkeypatch.setattr(cache, "MOST_BYTES", 2.5 * first.stat().st_size)
    for factor in (3, 2, 5):
        time.sleep(0.05)  # file times are coarse
        doubled(factor=factor)
    assert first.exists() and len(list(folder.iterdir())) == 2


def test_a_cache_that_cannot_be_written_costs_only_time(folder):
    folder.write_text("a file in the folder's place")
    assert doubled() == 2


def test_arrays_pass_between_the_hosts_device_and_ours(folder):
    total = program(lambda *parts: sum(parts))(jnp.ones(2), np.ones(2), resident(np.ones(2)))
    assert (total + jnp.ones(2)).tolist() == [4, 4]


def test_one_trace_serves_every_core(folder):
    traces = []
    twice = program(lambda x: traces.append(x) or 2 * x)
    for core in range(3):
        result = compile_soon(twice, np.ones(2), core=core).result()(resident(np.ones(2), core))
        assert result.devices() == {device(core)} and result.tolist() == [2, 2]
    assert len(traces) == 1


def test_sums_round_alike_whatever_the_hosts_threads():
    def hashes(threads):
        environment = os.environ | {"PJRT_NPROC": threads}
        return subprocess.check_output([sys.executable, "-c", SUMS], env=environment)

    assert hashes("1") == hashes("4")
