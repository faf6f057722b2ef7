"""The rules that stand between the tracker and a policy: what it sees, and what its acts come to."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name

import jax
from jaxtyping import Array, Bool

from rejoinder.dialogue.formats.writing import act_names
from rejoinder.dialogue.rules.grounding import ground, imitate
from rejoinder.dialogue.rules.observation import dialogue_spec, feature_names, observe
from rejoinder.dialogue.tracking.tracker import Tracker
from rejoinder.dialogue.turns import Action, SystemTurn
from rejoinder.dialogue.world import World
from rejoinder.errors import RejoinderError, unknown
from rejoinder.learn.environment import Observation, Spec
from rejoinder.tasks.task import Task


@jax.tree_util.register_static
@dataclass(frozen=True)
class Rules:
    spec: Callable[[World], Spec]
    observe: Callable[[World, Tracker], Observation]
    ground: Callable[[World, Tracker, Bool[Array, " acts"]], SystemTurn]
    imitate: Callable[[World, Tracker, Action], Bool[Array, " acts"]]
    """The action that a policy would have to choose in order to say these acts."""
    feature_names: Callable[[Task], list[str]]
    act_names: Callable[[Task], list[str]] = act_names


GUIDED = Rules(dialogue_spec, observe, ground, imitate, feature_names)
RULES = {"guided": f"{__name__}:GUIDED", "bare": "rejoinder.dialogue.rules.bare:BARE"}


def rules_named(name: str) -> Rules:
    if name not in RULES:
        raise RejoinderError(unknown("set of rules", name, RULES))
    return resolve_name(RULES[name])
