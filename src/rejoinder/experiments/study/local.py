"""Workers on this machine: one process a core, which keeps its task and compiled programs between jobs."""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Lock

from rejoinder.experiments.study.jobs import ATTEMPTS, WORKER_ENVIRONMENT, Briefing, Job
from rejoinder.experiments.study.sharing import Worker


def own_cores() -> list[int]:
    """The cores that this process may use, or none where the system cannot pin a process."""
    return sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


def core_count() -> int:
    return len(own_cores()) or os.cpu_count() or 1


@contextmanager
def local_workers(briefing: Briefing, count: int) -> Iterator[list[Worker[Job]]]:
    message, cores = pickle.dumps(briefing), own_cores()
    with ExitStack() as stack:
        processes = [_Process(message, cores[number::count] or cores) for number in range(count)]
        for process in processes:
            stack.callback(process.close)
        yield [process.do for process in processes]


class _Process:
    """Starts with its first job, and again if it dies."""

    def __init__(self, briefing: bytes, cores: list[int]) -> None:
        self._briefing, self._cores = briefing, cores
        self._child: subprocess.Popen[bytes] | None = None
        self._closed, self._lock = False, Lock()

    def do(self, job: Job, path: Path) -> str | None:
        status = None
        for _ in range(ATTEMPTS):
            with self._lock:
                if self._closed:
                    break
                greeting = b"" if self._child else self._briefing
                child = self._child = self._child or self._start()
            assert child.stdin and child.stdout
            try:
                child.stdin.write(greeting + pickle.dumps((job, path)))
                child.stdin.flush()
                return pickle.load(child.stdout)
            except (OSError, EOFError, ValueError, pickle.UnpicklingError):
                status = self._stop()
        return f"its worker died {ATTEMPTS} times (status {status}). If memory ran out, use fewer --workers."

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _start(self) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker", *map(str, self._cores)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | WORKER_ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for the study, which then stops its workers
        )

    def _stop(self) -> int | None:
        with self._lock:
            child, self._child = self._child, None
        if child is None:
            return None
        with suppress(OSError), child:
            child.kill()
        return child.returncode
