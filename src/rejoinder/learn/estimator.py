"""The reward estimator of GDPL and VRB, and the reward that it gives.

    f(s, a, s') = g(s, a) + gamma h(s') - h(s)

D, the chance of "demonstrated", is sigmoid(f), or exp f / (exp f + pi) as in both papers.

With the bottleneck, each of the three inputs passes through a Gaussian encoder, and the sum of their KL
divergences from N(0, I) is held at the limit I_c by an augmented Lagrangian. A nat costs
max(0, beta + c (KL - I_c)): the second term answers an excess at once, and dual ascent on beta removes it.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from rejoinder.arrays.lanes import keep
from rejoinder.learn import chance
from rejoinder.learn.environment import Ending, Spec, Turns
from rejoinder.learn.networks import MLP
from rejoinder.learn.settings import AdversarialSettings
from rejoinder.learn.spaces import PerSample

ABANDONED_FACTOR = 1.5
TIMED_OUT_TURNS = 5


class Term(eqx.Module):
    """g or h: a network with one output, or an encoder and a linear reading of its code."""

    network: MLP
    reading: MLP | None

    def __init__(self, inputs: int, settings: AdversarialSettings, seed: chance.Seed) -> None:
        outputs = 2 * settings.latent_width if settings.bottleneck else 1
        self.network = MLP([inputs, settings.estimator_width, outputs], chance.fold(seed, 0), last_scale=0.1)
        reading = MLP([settings.latent_width, 1], chance.fold(seed, 1), last_scale=0.3)
        self.reading = reading if settings.bottleneck else None

    def __call__(self, inputs: Array, seed: chance.Seed | None) -> tuple[PerSample, PerSample]:
        """The term's value and its encoding's KL divergence. Without a seed it reads the mean encoding."""
        outputs = self.network(inputs)
        if self.reading is None:
            return outputs[..., 0], jnp.zeros(outputs.shape[:-1])
        mean, log_std = keep(jnp.split(keep(outputs), 2, axis=-1))
        value, variance = self.reading(mean)[..., 0], jnp.exp(2 * log_std)
        if seed is not None:  # a linear reading of a Gaussian code is Gaussian, so one draw is enough
            spread = jnp.sqrt(variance @ self.reading.weights[0][:, 0] ** 2 + 1e-12)
            value += spread * chance.normal(seed, value.shape)
        return value, (0.5 * (mean**2 + variance - 1) - log_std).sum(-1)

    def at_mean(self) -> MLP:
        """One network for the value of the mean encoding, with the reading folded into its last layer."""
        if self.reading is None:
            return self.network
        (reading,), latent = self.reading.weights, len(self.reading.weights[0])
        last = self.network.weights[-1][:, :latent] @ reading, self.reading(self.network.biases[-1][:latent])
        return eqx.tree_at(lambda network: (network.weights[-1], network.biases[-1]), self.network, last)


class Estimator(eqx.Module):
    g: Term
    h: Term

    def __init__(self, spec: Spec, settings: AdversarialSettings, seed: chance.Seed) -> None:
        self.g = Term(
            spec.features + settings.encode_action * spec.space.size, settings, chance.fold(seed, 0)
        )
        self.h = Term(spec.features, settings, chance.fold(seed, 1))

    def __call__(
        self, settings: AdversarialSettings, turns: Turns, seed: chance.Seed | None = None
    ) -> tuple[PerSample, PerSample]:
        """f and the summed KL divergence. An ending is an absorbing state, whose h is 0."""
        seeds = (None, None) if seed is None else chance.split(seed, 2)
        g, g_kl = self.g(_pairs(settings, turns), seeds[0])
        h, h_kl = self.h(jnp.stack([turns.seen.features, turns.next_features]), seeds[1])
        return _shaped(settings, turns, g, h[0], h[1]), g_kl + h_kl[0] + jnp.where(turns.last, 0, h_kl[1])

    def along(self, settings: AdversarialSettings, rollout: Turns) -> PerSample:
        """f for consecutive turns, of shape (steps, episodes). Each state's h is computed once.

        A step at a time, the inputs stay in the processor's cache.
        """
        states = jnp.concatenate([rollout.seen.features, rollout.next_features[-1:]])
        g = jax.lax.map(self.g.at_mean(), _pairs(settings, rollout))[..., 0]
        h = jax.lax.map(self.h.at_mean(), states)[..., 0]
        return _shaped(settings, rollout, g, h[:-1], h[1:])


def _pairs(settings: AdversarialSettings, turns: Turns) -> Array:
    features = turns.seen.features
    return jnp.concatenate([features, turns.action], -1) if settings.encode_action else features


def _shaped(settings: AdversarialSettings, turns: Turns, g: Array, h: Array, next_h: Array) -> PerSample:
    return g + jnp.where(turns.last, 0, settings.discount * next_h) + settings.shaping_sign * h


def log_odds(settings: AdversarialSettings, f: PerSample, turns: Turns) -> PerSample:
    """log D - log(1 - D). The turns' `log_prob` must be the policy's, also where they are demonstrated."""
    return f - turns.log_prob if settings.discriminator == "airl" else f


def log_reward(odds: PerSample, settings: AdversarialSettings) -> PerSample:
    """log D, floored. It is never positive, so no policy gains by stalling."""
    return jnp.maximum(jax.nn.log_sigmoid(odds), settings.reward_floor)


def charge_endings(reward: PerSample, turns: Turns, horizon: int) -> PerSample:
    """Charge bad endings for the turns that they spare, so that no policy gains by driving users away.

    This reads only how the episode ended, never the goal or the score.
    """
    ending = turns.outcome.ending
    spared = jnp.select(
        [ending == Ending.ABANDONED, ending == Ending.TIMED_OUT],
        [ABANDONED_FACTOR * (horizon - 1 - turns.number), TIMED_OUT_TURNS],
    )
    return reward + spared * jnp.minimum(reward.mean(), 0)


def estimator_loss(
    estimator: Estimator,
    settings: AdversarialSettings,
    shown: Turns,
    played: Turns,
    multiplier: Float[Array, ""],
    seed: chance.Seed,
) -> tuple[Array, dict[str, Array]]:
    """How badly D tells demonstrated turns from the policy's, plus the price of the KL divergence."""
    both = jax.tree.map(lambda *leaves: jnp.stack(leaves), shown, played)
    f, kl = estimator(settings, both, seed)
    odds_shown, odds_played = log_odds(settings, f, both)
    if settings.loss == "entropy":
        loss = (jax.nn.softplus(-odds_shown).mean() + jax.nn.softplus(odds_played).mean()) / 2
    else:
        loss = f[1].mean() - f[0].mean()
    kl = kl.mean() if settings.constrain == "both" else kl[1].mean()
    price = jnp.maximum(multiplier + settings.excess_weight * (kl - settings.information_limit), 0)
    accuracy = ((odds_shown > 0).mean() + (odds_played < 0).mean()) / 2
    metrics = {"estimator_loss": loss, "estimator_accuracy": accuracy, "kl": kl}
    return loss + jax.lax.stop_gradient(price) * kl, metrics
