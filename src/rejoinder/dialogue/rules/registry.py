"""The rules that stand between the tracker and a policy: what it sees, and what its acts come to."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name

from rejoinder.arrays.shapes import Array, Bool
from rejoinder.dialogue.formats.writing import act_names
from rejoinder.dialogue.ontology import Ontology
from rejoinder.dialogue.rules.grounding import ground, imitate
from rejoinder.dialogue.rules.observation import feature_names, layout, observe
from rejoinder.dialogue.tracking.tracker import Tracker
from rejoinder.dialogue.turns import Action, SystemTurn
from rejoinder.errors import RejoinderError, unknown
from rejoinder.learn.observation import Layout, Observation
from rejoinder.tasks.task import Task


@dataclass(frozen=True)
class Rules:
    layout: Callable[[Ontology], Layout]
    observe: Callable[[Ontology, Tracker], Observation]
    ground: Callable[[Ontology, Tracker, Bool[Array, " acts"]], SystemTurn]
    imitate: Callable[[Ontology, Tracker, Action], Bool[Array, " acts"]]
    """The action that a policy would have to choose in order to say these acts."""
    feature_names: Callable[[Task], list[str]]
    act_names: Callable[[Task], list[str]] = act_names
    curate: Callable[[Ontology, Tracker, Bool[Array, " acts"]], Bool[Array, " acts"]] | None = None
    """What a learner is shown of a logged action, if not all of it."""


GUIDED = Rules(layout, observe, ground, imitate, feature_names)
RULES = {
    "guided": f"{__name__}:GUIDED",
    "bare": "rejoinder.dialogue.rules.bare:BARE",
    "paper": "rejoinder.dialogue.rules.bare:PAPER",
}


def rules_named(name: str) -> Rules:
    if name not in RULES:
        raise RejoinderError(unknown("set of rules", name, RULES))
    return resolve_name(RULES[name])
