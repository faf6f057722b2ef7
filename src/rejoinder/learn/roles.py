"""What an environment may declare so that a learner can treat its groups (domains) alike."""

from typing import NamedTuple, Self

SHARED = -1
"""In place of a group: belongs to all of them. In place of a cue: needs none."""


class Roles(NamedTuple):
    """Features or acts that play the same part in different groups have the same role, numbered from 0."""

    turn_of: tuple[int, ...]
    """For each group, the feature that is on while it has the floor."""
    feature_groups: tuple[int, ...]
    feature_roles: tuple[int, ...]
    act_groups: tuple[int, ...]
    act_roles: tuple[int, ...]
    act_cues: tuple[int, ...]
    """For each act, the feature that calls for it, as a request calls for its answer."""

    @classmethod
    def plain(cls, features: int, acts: int) -> Self:
        """One group, in which every feature and act is a role of its own."""
        unbound = (SHARED,) * acts
        return cls((0,), (SHARED,) * features, tuple(range(features)), unbound, tuple(range(acts)), unbound)
