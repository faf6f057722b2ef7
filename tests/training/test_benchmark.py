"""The benchmark's inputs and plumbing. Its timings are not tested."""

import sys

import pytest

import rejoinder
from rejoinder import RejoinderError
from rejoinder.experiments.benchmark.inputs import write_large_task
from rejoinder.experiments.benchmark.processes import timed


def test_a_large_task_has_the_rows_and_domains_asked_for(tmp_path):
    task = rejoinder.load_task(write_large_task(tmp_path / "large", 50, 3))
    assert [domain.table.rows for domain in task.domains] == [50] * 3


def test_a_measured_command_gets_its_input_and_its_failure_is_reported():
    assert timed([sys.executable, "-c", "print(input())"], b'{"a": 1}\n').json() == {"a": 1}
    with pytest.raises(RejoinderError, match="no luck"):
        timed([sys.executable, "-c", "raise SystemExit('no luck')"])
