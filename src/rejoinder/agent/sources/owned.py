"""Tables with an `owner`, whose rows only their own caller sees."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from rejoinder.agent.sources.base import Amounts, Found, Row, Source, Tally, WholeSource
from rejoinder.tasks.constraints import Constraint, Order
from rejoinder.tasks.values import is_blank


def owner_named(caller: Mapping[str, Any], key: str) -> str | None:
    """Only a text or a whole number names an owner. Rows with a blank one are nobody's."""
    given = caller.get(key)
    owner = str(given) if isinstance(given, str | int) and not isinstance(given, bool) else ""
    return owner if owner.isprintable() and not is_blank(owner) else None


class OwnedSource:
    """The rows of one owner, and no trace of the others. Without an owner it has none."""

    def __init__(self, whole: WholeSource, owner: str | None) -> None:
        self._whole, self._owner = whole, owner

    def search(
        self, constraints: Sequence[Constraint], order: Order | None = None, limit: int = 1, offset: int = 0
    ) -> Found:
        own = self._own()
        return own.search(constraints, order, limit, offset) if own else Found(0, [])

    def get(self, key: str, constraints: Sequence[Constraint] = ()) -> Row | None:
        own = self._own()
        return own.get(key, constraints) if own else None

    def values(self, slot: str, limit: int) -> list[str]:
        own = self._own()
        return own.values(slot, limit) if own else []

    def tally(self, slot: str, constraints: Sequence[Constraint]) -> Tally:
        own = self._own()
        return own.tally(slot, constraints) if own else {}

    def amounts(self, slot: str, constraints: Sequence[Constraint]) -> Amounts:
        own = self._own()
        return own.amounts(slot, constraints) if own else Amounts(0, 0.0)

    def version(self) -> Hashable | None:
        """It differs between owners, so that nothing kept for one serves another."""
        version = self._whole.version()
        return None if version is None else (self._owner, version)

    def _own(self) -> Source | None:
        return self._whole.owned_by(self._owner) if self._owner else None
