"""VRB and GDPL: PPO on a reward that an estimator learns from demonstrations as the policy improves."""

from typing import Any

import jax
import jax.numpy as jnp

from rejoinder.arrays.lanes import keep
from rejoinder.learn import chance, trees
from rejoinder.learn.descent import descend, new_moments
from rejoinder.learn.environment import Spec, Turns
from rejoinder.learn.estimator import Estimator, charge_endings, estimator_loss, log_odds, log_reward
from rejoinder.learn.method import Material, Metrics
from rejoinder.learn.methods.cloning import demonstrations_of
from rejoinder.learn.methods.ppo import PPO, PPOState, Series
from rejoinder.learn.networks import NetworkPolicy
from rejoinder.learn.settings import AdversarialSettings
from rejoinder.learn.spaces import PerSample


class Adversarial(PPO):
    settings: AdversarialSettings

    def blank_estimator(self, spec: Spec, seed: chance.Seed) -> Estimator | None:
        return None if self.settings.reward == "constant" else Estimator(spec, self.settings, seed)

    def log_d(self, estimator: Estimator, policy: NetworkPolicy, turns: Turns) -> PerSample:
        """The floored log D of any turns, logged or played."""
        f, _ = estimator(self.settings, turns)
        return log_reward(log_odds(self.settings, f, self.as_played(policy, turns)), self.settings)

    def as_played(self, policy: NetworkPolicy, turns: Turns) -> Turns:
        """The turns with the policy's log probabilities, if D reads those."""
        if self.settings.discriminator != "airl":
            return turns
        return turns._replace(log_prob=policy.log_prob(turns.seen, turns.action))

    def start(self, material: Material, seed: chance.Seed) -> PPOState:
        estimator = self.blank_estimator(material.env.spec, chance.fold(seed, 100))
        estimator_state = new_moments(estimator), jnp.float32(self.settings.multiplier)
        return super().start(material, seed)._replace(estimator=estimator, estimator_state=estimator_state)

    def reward(
        self, state: PPOState, material: Material, turns: Turns, seed: chance.Seed
    ) -> tuple[PPOState, Series, Metrics]:
        settings = self.settings
        state, added, metrics = super().reward(state, material, turns, seed)
        if settings.reward == "constant":
            learned = log_reward(jnp.zeros(turns.number.shape), settings)  # as if D were always a half
        else:
            state, metrics = self.train_estimator(state, demonstrations_of(material), turns, seed)
            f = state.estimator.along(settings, turns)
            log_d = log_reward(log_odds(settings, f, turns), settings)
            # Centred, a turn that D cannot tell from a demonstrated one is free: brevity earns nothing.
            learned = {"log": log_d, "centred": log_d + jnp.log(2), "airl": f - turns.log_prob}[
                settings.reward
            ]
        reward = learned + added
        if settings.absorbing:
            reward = charge_endings(reward, turns, material.env.spec.horizon)
        return state, reward, metrics

    def train_estimator(
        self, state: PPOState, shown: Turns, played: Turns, seed: chance.Seed
    ) -> tuple[PPOState, Metrics]:
        settings = self.settings
        played = jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:]), played)
        warming = state.iteration < settings.warm_up
        rate = settings.estimator_rate * jnp.where(warming, settings.warm_up_factor, 1)
        limit = jnp.where(settings.weight_limit > 0, settings.weight_limit, jnp.inf)

        def update(carry: Any, seed: chance.Seed) -> tuple[Any, Metrics]:
            estimator, (moments, multiplier) = carry
            seeds = chance.split(seed, 3)
            some_shown = self.as_played(state.policy, trees.draw(shown, settings.estimator_batch, seeds[0]))
            some_played = trees.draw(played, settings.estimator_batch, seeds[1])
            estimator, moments, metrics = descend(
                lambda model: estimator_loss(model, settings, some_shown, some_played, multiplier, seeds[2]),
                estimator,
                moments,
                rate,
            )
            estimator = keep(jax.tree.map(lambda weight: weight.clip(-limit, limit), estimator))
            excess = metrics["kl"] - settings.information_limit
            multiplier = jnp.maximum(multiplier + settings.multiplier_rate * excess, 0)
            return (estimator, (moments, multiplier)), metrics | {"multiplier": multiplier}

        seeds = chance.split(seed, settings.estimator_updates)
        (estimator, rest), metrics = jax.lax.scan(update, (state.estimator, state.estimator_state), seeds)
        return state._replace(estimator=estimator, estimator_state=rest), jax.tree.map(jnp.mean, metrics)
