"""Sharing jobs among workers, in order, each to the first that is free."""

from collections import deque
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from time import perf_counter
from typing import NamedTuple, TypeVar

Work = TypeVar("Work")
Worker = Callable[[Work, Path], str | None]
"""Does one job in its folder, and returns why it failed, if it did."""


class Outcome(NamedTuple):
    path: Path
    failure: str | None
    seconds: float


def share(jobs: Mapping[Path, Work], workers: Sequence[Worker[Work]]) -> Generator[Outcome, None, None]:
    """Each job's outcome as it comes. When the caller stops listening, no further job begins."""
    waiting = deque(jobs.items())
    outcomes: SimpleQueue[Outcome | Exception] = SimpleQueue()

    def keep_busy(worker: Worker[Work]) -> None:
        with suppress(IndexError):
            while True:
                (path, job), began = waiting.popleft(), perf_counter()
                try:
                    outcomes.put(Outcome(path, worker(job, path), perf_counter() - began))
                except Exception as error:
                    outcomes.put(error)

    try:
        for worker in workers:
            Thread(target=keep_busy, args=(worker,), daemon=True).start()
        for _ in jobs:
            if isinstance(outcome := outcomes.get(), Exception):
                raise outcome
            yield outcome
    finally:
        waiting.clear()
