"""Sharing jobs among workers."""

from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from queue import SimpleQueue
from threading import Lock, Thread
from time import perf_counter
from typing import NamedTuple, TypeVar

Work = TypeVar("Work")
Worker = Callable[[Work, Path], str | None]
"""Does one job in its folder, and returns why it failed, if it did."""


class Outcome(NamedTuple):
    path: Path
    failure: str | None
    seconds: float


class Rota:
    """Hands out folders in order, but keeps a cell with the workers that have compiled its programs.

    That saves time and memory. A worker looks one round of seeds ahead; if it finds no cell of its own or of
    nobody's there, it takes the first folder, so no cell falls further behind.
    """

    def __init__(self, paths: Iterable[Path]) -> None:
        self._waiting = deque(paths)
        self._known_to: dict[Path, set[int]] = defaultdict(set)
        self._lock = Lock()

    def take(self, worker: int) -> Path | None:
        with self._lock:
            if not self._waiting:
                return None
            chosen = next(self._suited(worker), self._waiting[0])
            self._waiting.remove(chosen)
            self._known_to[chosen.parent].add(worker)
            return chosen

    def stop(self) -> None:
        with self._lock:
            self._waiting.clear()

    def _suited(self, worker: int) -> Iterator[Path]:
        passed = set()
        for path in self._waiting:
            if (cell := path.parent) in passed:
                return
            if worker in self._known_to[cell] or not self._known_to[cell]:
                yield path
            passed.add(cell)


def share(jobs: Mapping[Path, Work], workers: Sequence[Worker[Work]]) -> Generator[Outcome, None, None]:
    """Each job's outcome as it comes. When the caller stops listening, no further job begins."""
    rota = Rota(jobs)
    outcomes: SimpleQueue[Outcome | Exception] = SimpleQueue()

    def keep_busy(number: int, worker: Worker[Work]) -> None:
        while path := rota.take(number):
            began = perf_counter()
            try:
                outcomes.put(Outcome(path, worker(jobs[path], path), perf_counter() - began))
            except Exception as error:
                outcomes.put(error)

    try:
        for pair in enumerate(workers):
            Thread(target=keep_busy, args=pair, daemon=True).start()
        for _ in jobs:
            if isinstance(outcome := outcomes.get(), Exception):
                raise outcome
            yield outcome
    finally:
        rota.stop()
