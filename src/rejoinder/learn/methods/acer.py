"""ACER (Wang et al. 2017; Weisz et al. 2018): an actor and a critic that learn from replayed turns.

pi is a softmax over a list of act sets, Q has a value for each, and V = sum_a pi Q. mu is the policy that
played a turn, and rho = pi / mu.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, ArrayLike, Bool, Float, Shaped

from rejoinder.learn import chance, rollout, trees
from rejoinder.learn.baseline_settings import ACERSettings
from rejoinder.learn.descent import descend, new_moments
from rejoinder.learn.environment import Spec, Turns
from rejoinder.learn.method import Material, Method, Metrics, tally
from rejoinder.learn.methods.ppo import Series
from rejoinder.learn.methods.repertoire import Entries, ListPolicy
from rejoinder.learn.networks import MLP

PerEntry = Float[Array, "*batch entries"]
_TINY = 1e-20


class Stretches(NamedTuple):
    """Consecutive turns, of shape (stretch, step). The last step only holds the state that they lead to."""

    features: Shaped[Array, "stretch step features"]
    mu: Float[Array, "stretch step entries"]
    """Zero exactly where an entry was not allowed."""
    taken: Entries
    reward: Float[Array, "stretch step"]
    last: Bool[Array, "stretch step"]


class ACERState(NamedTuple):
    policy: ListPolicy
    policy_moments: optax.OptState
    average: MLP
    critic: MLP
    critic_moments: optax.OptState
    memory: Stretches
    stream: rollout.Stream
    iteration: Array


def retrace(
    reward: Series, q: Series, value: Series, rho: Series, last: Array, discount: ArrayLike
) -> Series:
    """Q_ret(t) = r + gamma (V' + min(1, rho') (Q_ret' - Q')), where ' is the next step, cut at endings.

    Time is the first axis. The result is one step shorter: the last step only gives its V.
    """
    carried = jnp.where(last, 0.0, discount)

    def back(later: Array, now: tuple[Array, ...]) -> tuple[Array, Array]:
        reward, carried, q, value, rho = now
        target = reward + carried * later
        return value + jnp.minimum(rho, 1) * (target - q), target

    steps = tuple(series[:-1] for series in (reward, carried, q, value, rho))
    return jax.lax.scan(back, value[-1], steps, reverse=True)[1]


def policy_gradient(
    pi: PerEntry, mu: PerEntry, taken: Entries, q: PerEntry, target: Array, truncation: ArrayLike
) -> PerEntry:
    """The truncated gradient and its bias correction, with respect to the logits.

    min(c, rho) grad log pi(a) (Q_ret - V)  +  sum_b [pi(b) - c mu(b)]+ grad log pi(b) (Q(b) - V)
    """
    value = (pi * q).sum(-1, keepdims=True)
    truncated = taken * jnp.minimum(pi / (mu + _TINY), truncation) * (target[..., None] - value)
    weights = truncated + jnp.maximum(pi - truncation * mu, 0) * (q - value)
    return weights - pi * weights.sum(-1, keepdims=True)


def within_trust(gradient: PerEntry, pi: PerEntry, average: PerEntry, trust: ArrayLike) -> PerEntry:
    """The nearest z to the gradient with k.z <= delta, where k is the gradient of KL(average || pi)."""
    k = pi - average
    excess = jnp.maximum((k * gradient).sum(-1, keepdims=True) - trust, 0)
    return gradient - k * excess / ((k * k).sum(-1, keepdims=True) + _TINY)


class ACER(Method):
    settings: ACERSettings

    def blank_policy(self, spec: Spec, seed: chance.Seed) -> ListPolicy:
        return ListPolicy.blank(spec, self.settings.width, self.settings.act_sets, seed)

    def start(self, material: Material, seed: chance.Seed) -> ACERState:
        settings, spec, seeds = self.settings, material.env.spec, chance.split(seed, 4)
        policy = self.blank_policy(spec, seeds[0])
        if (shown := material.demonstrations) is not None:
            policy = self.clone(policy.listing(shown.action), shown, seeds[1])
        entries, width = len(policy.sets), settings.value_width
        critic = MLP([spec.features, width, width, 1 + entries], seeds[2], last_scale=0.1)
        features = jax.eval_shape(material.env.observe, trees.take(material.openings, 0)).features
        shape = settings.memory * settings.episodes, settings.steps + 1
        memory = Stretches(
            features=jnp.zeros((*shape, spec.features), features.dtype),
            mu=jnp.zeros((*shape, entries)),
            taken=jnp.zeros((*shape, entries), bool),
            reward=jnp.zeros(shape),
            last=jnp.zeros(shape, bool),
        )
        stream = rollout.open_stream(material.openings, settings.episodes, seeds[3])
        network, moments = policy.network, new_moments(policy.network)
        return ACERState(policy, moments, network, critic, new_moments(critic), memory, stream, jnp.int32(0))

    def clone(self, policy: ListPolicy, shown: Turns, seed: chance.Seed) -> ListPolicy:
        """Fit the policy to the listed set that is nearest to each demonstrated action."""
        settings, allowed = self.settings, policy.allowed(shown.seen.mask)
        examples = shown.seen.features, allowed, policy.nearest(shown.action, allowed)

        def update(step: Array, carry: Any) -> Any:
            features, allowed, entry = trees.draw(examples, settings.cloning_batch, chance.fold(seed, step))

            def loss(network: MLP) -> tuple[Array, None]:
                return -policy.choice.log_prob(network(features), allowed, entry).mean(), None

            network, moments = carry
            rate = settings.cloning_rate * (1 - step / settings.cloning_steps)
            return descend(loss, network, moments, rate)[:2]

        carry = policy.network, new_moments(policy.network)
        return ListPolicy(jax.lax.fori_loop(0, settings.cloning_steps, update, carry)[0], policy.sets)

    def iterate(
        self, state: ACERState, material: Material, progress: Array, seed: chance.Seed
    ) -> tuple[ACERState, Metrics]:
        settings, seeds = self.settings, chance.split(seed, 2)
        stream, turns = rollout.collect(
            material.env, state.policy.explore, state.stream, material.openings, settings.steps + 1, seeds[0]
        )
        newest = state.iteration % settings.memory * settings.episodes
        memory = jax.tree.map(
            lambda kept, new: jax.lax.dynamic_update_slice_in_dim(kept, new.swapaxes(0, 1), newest, 0),
            state.memory,
            _remembered(state.policy, turns),
        )
        filled = jnp.minimum(state.iteration + 1, settings.memory) * settings.episodes
        rate = (progress >= settings.critic_share) * settings.policy_rate * (1 - settings.anneal * progress)

        def update(state: ACERState, step: Array) -> tuple[ACERState, Metrics]:
            fresh = newest + jnp.arange(settings.batch) % settings.episodes
            rows = jnp.where(
                step == 0, fresh, chance.below(chance.fold(seeds[1], step), filled, settings.batch)
            )
            batch = jax.tree.map(lambda leaf: jnp.take(leaf, rows, axis=0, mode="clip"), memory)
            return self.improve(state, batch, rate)

        state, metrics = jax.lax.scan(update, state, jnp.arange(settings.updates))
        metrics = jax.tree.map(jnp.mean, metrics) | tally(trees.take(turns, slice(-1)))
        return state._replace(memory=memory, stream=stream, iteration=state.iteration + 1), metrics

    def improve(self, state: ACERState, batch: Stretches, rate: Array) -> tuple[ACERState, Metrics]:
        settings, choice, allowed = self.settings, state.policy.choice, batch.mu > 0
        pi = choice.probabilities(state.policy.network(batch.features), allowed)
        rho = (batch.taken * pi).sum(-1) / (batch.taken * batch.mu).sum(-1)

        def critic_loss(critic: MLP) -> tuple[Array, tuple[Array, ...]]:
            # One output is shared by all entries, so that an untried one starts at the state's value.
            outputs = critic(batch.features)
            q = outputs[..., :1] + outputs[..., 1:]
            q_taken, value = (batch.taken * q).sum(-1), (pi * q).sum(-1)
            target = retrace(batch.reward.T, q_taken.T, value.T, rho.T, batch.last.T, settings.discount)
            target = jax.lax.stop_gradient(target.T)
            loss = optax.l2_loss(q_taken[:, :-1], target).mean()
            return loss, (loss, q, jnp.pad(target, ((0, 0), (0, 1))))

        critic, critic_moments, (loss, q, target) = descend(
            critic_loss, state.critic, state.critic_moments, settings.value_rate
        )
        log_pi = jnp.log(pi + _TINY)
        entropy = -(pi * log_pi).sum(-1, keepdims=True)
        gradient = policy_gradient(pi, batch.mu, batch.taken, q, target, settings.truncation)
        gradient -= settings.entropy_weight * pi * (log_pi + entropy)
        average = choice.probabilities(state.average(batch.features), allowed)
        gradient = within_trust(gradient, pi, average, settings.trust).at[:, -1].set(0)

        def policy_loss(network: MLP) -> tuple[Array, None]:
            return -(network(batch.features) * gradient).sum(-1).mean(), None

        network, moments, _ = descend(policy_loss, state.policy.network, state.policy_moments, rate)
        return state._replace(
            policy=ListPolicy(network, state.policy.sets),
            policy_moments=moments,
            average=optax.incremental_update(network, state.average, 1 - settings.averaging),
            critic=critic,
            critic_moments=critic_moments,
        ), {"value_loss": loss, "entropy": entropy.mean(), "reward": batch.reward.mean()}


def _remembered(policy: ListPolicy, turns: Turns) -> Stretches:
    features, allowed = turns.seen.features, policy.allowed(turns.seen.mask)
    mu = policy.choice.probabilities(policy.network(features), allowed) + _TINY * allowed
    return Stretches(features, mu, policy.nearest(turns.action, allowed), turns.outcome.reward, turns.last)
