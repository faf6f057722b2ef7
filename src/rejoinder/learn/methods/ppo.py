"""Proximal policy optimisation with generalised advantage estimation, from a cloned start."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, ArrayLike, Bool, Float

from rejoinder.arrays.lanes import keep
from rejoinder.learn import chance, rollout, trees
from rejoinder.learn.descent import descend, new_moments
from rejoinder.learn.environment import Spec, Turns
from rejoinder.learn.method import Material, Method, Metrics, tally
from rejoinder.learn.methods.cloning import cloned_policy, cloning_loss
from rejoinder.learn.networks import MLP, NetworkPolicy
from rejoinder.learn.settings import PPOSettings

Series = Float[Array, "steps episodes"]


class PPOState(NamedTuple):
    policy: NetworkPolicy
    policy_moments: optax.OptState
    value: MLP
    value_moments: optax.OptState
    stream: Any
    """A `rollout.Stream`, or what a loop that plays the rollouts itself keeps in its place."""
    iteration: Array
    estimator: Any = None
    """With `estimator_state`, for a subclass that learns its reward."""
    estimator_state: Any = None


def advantages(
    reward: Series,
    value: Series,
    next_value: Series,
    last: Bool[Array, "steps episodes"],
    discount: ArrayLike,
    decay: ArrayLike,
) -> Series:
    """A_t = delta_t + gamma lambda A_(t+1), with delta_t = r_t + gamma V(s') - V(s), cut at endings."""
    carried = jnp.where(last, 0.0, discount)

    def back(later: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
        advantage = now[0] + now[1] * decay * later
        return advantage, advantage

    delta = reward + carried * next_value - value
    return jax.lax.scan(back, jnp.zeros(reward.shape[1:]), (delta, carried), reverse=True)[1]


def _no_entropy(logits: Array, mask: Array) -> Array:
    return jnp.zeros(logits.shape[:-1])


class PPO(Method):
    settings: PPOSettings

    def blank_policy(self, spec: Spec, seed: chance.Seed) -> NetworkPolicy:
        return NetworkPolicy(spec, self.settings.width, seed)

    def start(self, material: Material, seed: chance.Seed) -> PPOState:
        settings, seeds = self.settings, chance.split(seed, 3)
        policy = cloned_policy(material, settings, seeds[0])
        width = settings.value_width
        value = MLP([material.env.spec.features, width, width, 1], seeds[1], last_scale=0.1)
        stream = rollout.open_stream(material.openings, settings.episodes, seeds[2])
        return PPOState(policy, new_moments(policy), value, new_moments(value), stream, jnp.int32(0))

    def iterate(
        self, state: PPOState, material: Material, progress: Array, seed: chance.Seed
    ) -> tuple[PPOState, Metrics]:
        steps = self.settings.steps
        stream, turns = rollout.collect(
            material.env, state.policy.explore, state.stream, material.openings, steps, chance.fold(seed, 0)
        )
        return self.learn(state._replace(stream=stream), material, turns, progress, seed)

    def learn(
        self, state: PPOState, material: Material, turns: Turns, progress: Array, seed: chance.Seed
    ) -> tuple[PPOState, Metrics]:
        """All of an iteration that follows its rollout."""
        state, reward, reward_metrics = self.reward(state, material, turns, chance.fold(seed, 1))
        state, metrics = self.improve(state, material, turns, reward, progress, chance.fold(seed, 2))
        metrics |= reward_metrics | tally(turns) | {"reward": reward.mean()}
        return state._replace(iteration=state.iteration + 1), metrics

    def reward(
        self, state: PPOState, material: Material, turns: Turns, seed: chance.Seed
    ) -> tuple[PPOState, Series, Metrics]:
        """What each turn earns. A subclass may learn here."""
        settings, outcome = self.settings, turns.outcome
        costs = settings.fault_weight * outcome.fault + settings.turn_cost
        return state, settings.task_weight * outcome.reward - costs, {}

    def improve(
        self,
        state: PPOState,
        material: Material,
        turns: Turns,
        reward: Series,
        progress: Array,
        seed: chance.Seed,
    ) -> tuple[PPOState, Metrics]:
        settings = self.settings
        states = jnp.concatenate([turns.seen.features, turns.next_features[-1:]])
        values = jax.lax.map(state.value, states)[..., 0]
        value, next_value = values[:-1], values[1:]
        advantage = advantages(reward, value, next_value, turns.last, settings.discount, settings.trace_decay)
        target = advantage + value
        advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-6)
        batches = trees.batches((turns, advantage, target), settings.batches)
        moving = state.iteration >= settings.warm_up
        policy_rate = moving * settings.policy_rate * (1 - settings.anneal * progress)

        def update(state: PPOState, step: Array) -> tuple[PPOState, Metrics]:
            turns, advantage, target = keep(trees.take(batches, step % settings.batches))

            def policy_loss(policy: NetworkPolicy) -> tuple[Array, Metrics]:
                return self.policy_loss(policy, turns, advantage, material, chance.fold(seed, step))

            def value_loss(value: MLP) -> tuple[Array, Array]:
                loss = optax.l2_loss(value(turns.seen.features)[..., 0], target).mean()
                return loss, loss

            policy, moments, metrics = descend(policy_loss, state.policy, state.policy_moments, policy_rate)
            state = state._replace(policy=policy, policy_moments=moments)
            value, moments, loss = descend(value_loss, state.value, state.value_moments, settings.value_rate)
            return state._replace(value=value, value_moments=moments), metrics | {"value_loss": loss}

        state, metrics = jax.lax.scan(update, state, jnp.arange(settings.epochs * settings.batches))
        return state, jax.tree.map(jnp.mean, metrics)

    def policy_loss(
        self, policy: NetworkPolicy, turns: Turns, advantage: Array, material: Material, seed: chance.Seed
    ) -> tuple[Array, Metrics]:
        """-min(rho A, clip(rho) A), less the entropy bonus, plus the cloning term."""
        settings, mask = self.settings, turns.seen.mask
        logits = policy.logits(turns.seen.features)
        log_ratio = policy.space.log_prob(logits, mask, turns.action) - turns.log_prob
        ratio = jnp.exp(jnp.minimum(log_ratio, 10))
        clipped = jnp.clip(ratio, 1 - settings.clip, 1 + settings.clip)
        surrogate = -jnp.minimum(ratio * advantage, clipped * advantage).mean()
        entropy = jax.lax.cond(settings.entropy_weight > 0, policy.space.entropy, _no_entropy, logits, mask)
        loss = surrogate - settings.entropy_weight * entropy.mean()
        if material.demonstrations is not None:
            cloning = cloning_loss(
                policy, material.demonstrations, settings.cloning_batch, seed, settings.cloning_lean
            )
            loss += settings.cloning_weight * cloning
        return loss, {
            "policy_loss": surrogate,
            "policy_kl": (ratio - 1 - log_ratio).mean(),
            "clip_fraction": (ratio != clipped).mean(),
        }
