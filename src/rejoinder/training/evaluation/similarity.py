"""How like people a policy talks."""

import numpy as np
from jaxtyping import Array

from rejoinder.arrays.compilation import brief_program
from rejoinder.arrays.lanes import lanewise
from rejoinder.arrays.packing import Packed
from rejoinder.dialogue.environment.scores import f1
from rejoinder.dialogue.replay import Replay
from rejoinder.dialogue.rules.registry import Rules
from rejoinder.dialogue.turns import pack
from rejoinder.dialogue.world import World
from rejoinder.learn.networks import Policy
from rejoinder.learn.observation import Observation


def act_f1(rules: Rules, world: World, policy: Policy, people: Replay) -> float:
    """Pooled F1 between the acts that the policy would say at each logged turn and those that were said."""
    said = np.asarray(acts_said(rules, world, policy, people.trackers, people.turns.seen))
    return f1((said & people.said).sum(), (~said & people.said).sum(), (said & ~people.said).sum())


def length_counts(turns: np.ndarray, horizon: int) -> list[int]:
    """The number of dialogues of each length, from 0 to the horizon."""
    return np.bincount(np.minimum(turns, horizon), minlength=horizon + 1).tolist()


def length_kl(people: list[int], policy: list[int]) -> float:
    """KL(people || policy) of dialogue lengths, with half a dialogue added to each length."""
    p, q = (np.add(counts, 0.5) / np.add(counts, 0.5).sum() for counts in (people, policy))
    return float((p * np.log(p / q)).sum())


@brief_program
def acts_said(rules: Rules, world: World, policy: Policy, trackers: Packed, seen: Observation) -> Array:
    say = lanewise(lambda tracker, action: pack(world, rules.ground(world, tracker, action).acts))
    return say(trackers.unpack(), policy.act(seen).T).T
