"""The owner's hooks may be slow or fail. Here they hold up only their own conversations."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from time import perf_counter
from typing import Any, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import HTTPException

from rejoinder.agent.booking import Refusal
from rejoinder.web.monitoring import HOOK_CALLS

MOST_CALLS = 100
PATIENCE = 30
"""Seconds that a turn waits for a hook."""
_THREADS_THAT_WAIT, _THREADS_THAT_WORK = 40, 2
"""For turns. One runs Python while the other is in the reader's arithmetic, and more only jostle."""
_ANSWERS = {
    "book": str | bool | Refusal,
    "cancel": bool,
    "available": bool | Refusal,
    "free_times": list,
    "handoff": str | None,
}

Result = TypeVar("Result")


class HookRunner:
    def __init__(self, turns_may_wait: bool) -> None:
        """A turn may wait on another server, or on code that is not ours."""
        self._turns = CapacityLimiter(_THREADS_THAT_WAIT if turns_may_wait else _THREADS_THAT_WORK)
        self._hooks = CapacityLimiter(2 * MOST_CALLS)
        self._calls: dict[tuple[str, str], asyncio.Task[Any]] = {}
        self._waiting = 0

    def backlog(self) -> int:
        return self._turns.statistics().tasks_waiting

    async def run_turn(self, turn: Callable[[], Result]) -> Result:
        """In a thread, from which `anyio.from_thread.run` can reach `call`."""
        return await to_thread.run_sync(turn, limiter=self._turns)

    async def call(
        self, name: str, key: str, hook: Callable[[], Any], hold: Callable[[], Awaitable[None]] | None = None
    ) -> Any:
        """The hook's answer. `hold` is awaited before the call, and each second while it lasts.

        A call cannot be stopped, so one that has outlasted its turn is joined by the next with its key.
        """
        if max(self._waiting, len(self._calls)) >= MOST_CALLS and (name, key) not in self._calls:
            raise HTTPException(503, "the booking desk is busy. Try again in a moment.")
        self._waiting += 1
        self._turns.total_tokens += 1  # a thread that only waits leaves its place to another turn
        try:
            call = self._calls.get((name, key))
            for _ in range(PATIENCE):
                if hold:
                    await hold()
                call = call or self._start(name, key, hook)
                if (await asyncio.wait([call], timeout=1))[0]:
                    answered, answer = call.result()
                    if answered:
                        return answer
                    raise HTTPException(502, "the booking desk failed, and has not confirmed. Try again.")
            raise HTTPException(504, "the booking desk has not answered yet. Try again.")
        finally:
            self._waiting -= 1
            self._turns.total_tokens -= 1

    def _start(self, name: str, key: str, hook: Callable[[], Any]) -> "asyncio.Task[tuple[bool, Any]]":
        work = to_thread.run_sync(_attempt, name, hook, abandon_on_cancel=True, limiter=self._hooks)
        call = self._calls[name, key] = asyncio.create_task(work)
        call.add_done_callback(lambda _: self._calls.pop((name, key), None))
        return call


def _attempt(name: str, hook: Callable[[], Any]) -> tuple[bool, Any]:
    """What goes wrong in the owner's code is for the owner's log, and not for the caller."""
    start = perf_counter()
    try:
        if not isinstance(answer := hook(), _ANSWERS[name]):
            raise TypeError(f"it returned a {type(answer).__name__}, and must return {_ANSWERS[name]}")
    except (Exception, SystemExit):
        logging.getLogger("rejoinder").exception("The %s hook failed.", name)
        HOOK_CALLS.labels(name, "failed").observe(perf_counter() - start)
        return False, None
    HOOK_CALLS.labels(name, "answered").observe(perf_counter() - start)
    return True, answer
