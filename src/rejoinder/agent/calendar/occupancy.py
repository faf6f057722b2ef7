"""The ledger's holds, copied into memory, so that a search for free times asks the store only what is new."""

from collections import defaultdict
from collections.abc import Collection
from typing import TYPE_CHECKING

from rejoinder.tasks.calendar.holds import Hold
from rejoinder.tasks.values import DAY

if TYPE_CHECKING:
    from rejoinder.store.ledger import Ledger


class Occupancy:
    """Of one day and those after it."""

    def __init__(self, ledger: "Ledger", today: int) -> None:
        self._ledger, self.today, self._revision = ledger, today, -1
        self._holds: dict[str, Hold] = {}
        self._by_day = defaultdict[tuple[str, int], dict[str, Hold]](dict)

    def catch_up(self) -> list[Hold]:
        """Returns the holds that have come or gone."""
        changed = []
        for revision, key, hold in self._ledger.changes(self._revision, self.today * DAY):
            self._revision = max(self._revision, revision)
            if old := self._holds.pop(key, None):
                changed.append(old)
                for day in old.days:
                    del self._by_day[old.resource, day][key]
            if hold:
                changed.append(hold)
                self._holds[key] = hold
                for day in hold.days:
                    self._by_day[hold.resource, day][key] = hold
        return changed

    def holds(self, resource: str, days: range, ignored: Collection[str]) -> list[Hold]:
        """Those that touch these days, but for the ones with the `ignored` keys."""
        found: dict[str, Hold] = {}
        for day in days:
            found |= self._by_day.get((resource, day), {})
        return [hold for key, hold in found.items() if key not in ignored]

    def resources_of(self, keys: Collection[str]) -> set[str]:
        return {self._holds[key].resource for key in keys if key in self._holds}
