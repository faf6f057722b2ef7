"""The open conversations, by ids that cannot be guessed."""

import secrets
from collections import OrderedDict
from collections.abc import Callable
from time import monotonic
from typing import Generic, TypeVar

from rejoinder.web.messages import Refusal

Item = TypeVar("Item")


class Store(Generic[Item]):
    """For the event loop's thread alone. When it is full it refuses newcomers, and never drops the living."""

    def __init__(self, most: int, expiry: float, clock: Callable[[], float] = monotonic) -> None:
        self._most, self._expiry, self._clock = most, expiry, clock
        self._items: OrderedDict[str, tuple[float, Item]] = OrderedDict()
        """With the time of last use, oldest first."""

    def add(self, item: Item) -> str:
        self.sweep()
        if len(self._items) >= self._most:
            raise Refusal(503, f"{self._most} conversations are open, which is the limit. Try again later.")
        key = secrets.token_urlsafe(24)
        self._items[key] = self._clock(), item
        return key

    def get(self, key: str) -> Item:
        now, found = self._clock(), self._items.get(key)
        if not found or now - found[0] > self._expiry:
            raise Refusal(404, "no such conversation. It may have expired: open a new one.")
        self._items[key] = now, found[1]
        self._items.move_to_end(key)
        return found[1]

    def remove(self, key: str) -> None:
        self.get(key)
        del self._items[key]

    def sweep(self) -> None:
        oldest = self._clock() - self._expiry
        while self._items and next(iter(self._items.values()))[0] < oldest:
            self._items.popitem(last=False)
