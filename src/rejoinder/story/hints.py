"""Why the detective would make a move: what it is for, and what in her view weighs most for it."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from rejoinder.learn.networks import Policy
from rejoinder.learn.observation import Observation
from rejoinder.story.environment import Interview

PURPOSES = (
    "This is unanswered, and will frighten nobody.",
    "This is unanswered, though it is a touchy subject.",
    "The answer to this is in doubt.",
    "The answer to this may have been a lie.",
    "You know the answer, so this will show whether {name} is lying.",
    "Nobody can lie in the face of this.",
    "The frightened lie, so calm {name} before you ask more.",
    "Pressure may bring out what {name} is keeping back.",
    "She would end the questioning here.",
)
"""One for each `Tactic`, and one for closing."""
CONSIDERATIONS = (
    "What weighs most is fear: {name} looks {band}.",
    "What weighs most is doubt: not all that {name} was asked has an answer that you can trust.",
    "What weighs most is the proof: you have {share}% of it against {name}.",
    "",
)
LEAST_WEIGHT = 0.05
"""A consideration is named only if the move's probability is this much lower without it."""

_FEAR = {"band", "ceiling", "band_rose_fell", "acts_in_band", "touches_in_band", "topics_in_band", "fright"}
_DOUBT = {"unchecked", "withheld", "denied", "covering"}
_PROOF = {"against", "suspicion", "needed"}
_BY_WAY_OF_ASKING = {"any_left", "left", "promising"}
"""From their third entry on, these are about answers that were heard already."""


def weighs_most(
    env: Interview, policy: Policy, seen: Observation, action: Array, suspect: Array
) -> Int[Array, ""]:
    """A place in `CONSIDERATIONS`. Each is hidden from the policy in turn, to see which she needs most."""

    def probability(features: Array) -> Array:
        return policy.probabilities(Observation(features, seen.mask))[0, action]

    with_all = probability(seen.features)
    weights = [with_all - probability(seen.features * ~hidden) for hidden in _features_of(env, suspect)]
    return jnp.stack([*weights, jnp.float32(LEAST_WEIGHT)]).argmax()


def _features_of(env: Interview, suspect: Array) -> list[Bool[Array, " features"]]:
    """Those that tell of her fear, of doubt about her answers, and of the proof against her."""
    parts = [(name, index) for name, width in env.view_widths.items() for index in range(width)]
    fear = np.array([name in _FEAR for name, _ in parts])
    doubt = np.array([name in _DOUBT or (name in _BY_WAY_OF_ASKING and index >= 2) for name, index in parts])
    proof = np.array([name in _PROOF for name, _ in parts])
    hers = jnp.arange(len(env.scene.covers))[:, None] == suspect
    clues = env.spec.features - len(hers) * len(parts)
    return [
        jnp.pad((hers & own).ravel(), (0, clues), constant_values=with_clues)
        for own, with_clues in ((fear, False), (doubt, False), (proof, env.scene.is_mystery))
    ]
