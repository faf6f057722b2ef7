"""What "the same day", "near the hotel" and "to the restaurant" point to."""

from collections.abc import Callable, Sequence

from rejoinder.tasks.task import Domain, Field
from rejoinder.tasks.values import loose


def referent(
    each: Field, to: str, topics: Sequence[Domain], has_value: Callable[[Field], bool]
) -> Field | None:
    """The field whose value a `Refer` gives to `each`. `topics` are the domains raised, the latest last."""
    takes = each.domain.schema.takes.get(each.slot, [])
    for domain in reversed(topics):
        if to and loose(to) != loose(domain.name):
            continue
        other = domain.label if domain.name in takes else domain.find(each.slot)
        if other and other is not each and has_value(other):
            return other
    return None
