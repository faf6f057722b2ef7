"""Behaviour cloning: the most likely policy for the demonstrations, and the start of most methods."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from rejoinder.errors import RejoinderError
from rejoinder.learn import chance, trees
from rejoinder.learn.descent import descend, new_moments
from rejoinder.learn.environment import Spec, Turns
from rejoinder.learn.method import Material, Method, Metrics
from rejoinder.learn.networks import NetworkPolicy
from rejoinder.learn.settings import CloningSettings


def demonstrations_of(material: Material) -> Turns:
    if material.demonstrations is None:
        raise RejoinderError("this method learns from demonstrations, and there are none. Supply some.")
    return material.demonstrations


def cloning_loss(
    policy: NetworkPolicy, shown: Turns, batch: int, seed: chance.Seed, lean: float = 0
) -> Array:
    """The negative log likelihood of a random batch of demonstrated turns.

    With `lean`, it is least for logits that much above the demonstrators' own.
    """
    seen, action = trees.draw((shown.seen, shown.action), batch, seed)
    return -policy.space.log_prob(policy.logits(seen.features) - lean, seen.mask, action).mean()


def cloned_policy(material: Material, settings: CloningSettings, seed: chance.Seed) -> NetworkPolicy:
    """A new policy, fitted to the demonstrations if there are any."""
    policy = NetworkPolicy(material.env.spec, settings.width, chance.fold(seed, 0))
    shown, steps = material.demonstrations, settings.cloning_steps
    if shown is None or steps == 0:
        return policy

    def update(step: Array, carry: tuple[NetworkPolicy, Any]) -> tuple[NetworkPolicy, Any]:
        def loss(policy: NetworkPolicy) -> tuple[Array, None]:
            return cloning_loss(policy, shown, settings.cloning_batch, chance.fold(seed, step + 1)), None

        return descend(loss, *carry, settings.cloning_rate * (1 - step / steps))[:2]

    return jax.lax.fori_loop(0, steps, update, (policy, new_moments(policy)))[0]


class Cloned(NamedTuple):
    policy: NetworkPolicy


class Cloning(Method):
    settings: CloningSettings

    @property
    def simulates(self) -> bool:
        return False

    def blank_policy(self, spec: Spec, seed: chance.Seed) -> NetworkPolicy:
        return NetworkPolicy(spec, self.settings.width, seed)

    def start(self, material: Material, seed: chance.Seed) -> Cloned:
        demonstrations_of(material)
        return Cloned(cloned_policy(material, self.settings, seed))

    def iterate(
        self, state: Cloned, material: Material, progress: Array, seed: chance.Seed
    ) -> tuple[Cloned, Metrics]:
        """Cloning simulates nothing: all its learning is in `start`."""
        return state, dict.fromkeys(("turns", "episodes", "successes"), jnp.int32(0))
