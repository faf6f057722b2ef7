"""The way to each culprit's proof, as arrays, and what is left of it."""

from enum import IntEnum
from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from rejoinder.story.plot import Lead, Plot, Secret, given_by, way_to_proof
from rejoinder.story.schema import Case


class Manner(IntEnum):
    """How an answer is to be had."""

    TRUTH = 0
    """Asked of someone calm."""
    LIE = 1
    SHOWN = 2
    CRACKED = 3


class Needs(NamedTuple):
    """For each `Manner` and fact, the chance that it would bring the proof closer."""

    truth: Float[Array, " facts"]
    lie: Float[Array, " facts"]
    shown: Float[Array, " facts"]
    cracked: Float[Array, " facts"]


class Ways(NamedTuple):
    """Each solution's leads, in an order in which they can be followed. Short ways are padded."""

    fact: Int[Array, "solutions leads"]
    manner: Int[Array, "solutions leads"]
    brings: Bool[Array, "solutions leads clues"]
    """The clues for which it is on the way."""
    serves: Bool[Array, "solutions leads clues"]
    """The clues of the proof that it brings or leads to."""

    @classmethod
    def of(cls, case: Case, plot: Plot, rng: np.random.Generator | None = None) -> Self:
        ways = [way_to_proof(case, plot, solution, rng) or [] for solution in range(len(plot.culprits))]
        shape = len(ways), max(1, *map(len, ways))
        fact, manner = np.zeros((2, *shape), np.int32)
        brings, serves = np.zeros((2, *shape, plot.proof.shape[-1]), bool)
        for solution, way in enumerate(ways):
            needed_for = np.diag(plot.proof[plot.culprits[solution]])
            for place, lead in reversed(list(enumerate(way))):
                earlier = [given_by(plot, solution, other) for other in way[:place]]
                new = list(given_by(plot, solution, lead).difference(*earlier))
                brings[solution, place, new] = needed_for[new].any(-1)
                serves[solution, place] = needed_for[new].any(0)
                needed_for[list(lead.needs)] |= serves[solution, place]
                fact[solution, place], manner[solution, place] = lead.fact, _manner_of(lead)
        return cls(fact, manner, brings, serves)  # type: ignore[arg-type]

    def left(self, clues: Bool[Array, " clues"]) -> Bool[Array, "solutions leads"]:
        """The leads that are still to be followed."""
        return (self.brings & ~clues).any(-1) & (self.serves & ~clues).any(-1)

    def needs(self, plot: Plot, clues: Bool[Array, " clues"], chances: Float[Array, " solutions"]) -> Needs:
        """Any answer counts that gives a clue which a way still needs, even by another lead than its own."""
        wanted = (self.brings & self.left(clues)[..., None]).any(1) & ~clues
        truth, lie = jnp.moveaxis((plot.gives & wanted[:, None, None]).any(-1), -1, 0)
        is_secret = plot.secret != Secret.NONE
        by_manner = truth & ~is_secret, lie & is_secret, truth, truth & (plot.secret == Secret.CRACKS)
        return Needs(*((chances[:, None] * helps).sum(0) for helps in by_manner))


def _manner_of(lead: Lead) -> Manner:
    if lead.act == "ask":
        return Manner.LIE if lead.lied else Manner.TRUTH
    return Manner.SHOWN if lead.act == "show" else Manner.CRACKED
