"""The reward estimator of GDPL and VRB, and the reward that it gives.

    f(s, a, s') = g(s, a) + gamma h(s') - h(s)        D = sigmoid(f), the chance of "demonstrated"

With the bottleneck, each of the three inputs passes through a Gaussian encoder, and dual ascent on a
multiplier beta holds the sum of their KL divergences from N(0, I) at the limit I_c.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from rejoinder.learn import chance
from rejoinder.learn.environment import Ending, Spec, Turns
from rejoinder.learn.networks import MLP
from rejoinder.learn.settings import AdversarialSettings
from rejoinder.learn.spaces import Acts, PerSample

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
        mean, log_std = jnp.split(outputs, 2, axis=-1)
        std = jnp.exp(log_std)
        code = mean if seed is None else mean + std * chance.normal(seed, mean.shape)
        return self.reading(code)[..., 0], (0.5 * (mean**2 + std**2 - 1) - log_std).sum(-1)


class Estimator(eqx.Module):
    g: Term
    h: Term

    def __init__(self, spec: Spec, settings: AdversarialSettings, seed: chance.Seed) -> None:
        self.g = Term(
            spec.features + settings.encode_action * spec.space.size, settings, chance.fold(seed, 0)
        )
        self.h = Term(spec.features, settings, chance.fold(seed, 1))

    def __call__(
        self,
        settings: AdversarialSettings,
        features: Array,
        action: Acts,
        next_features: Array,
        last: Array,
        seed: chance.Seed | None = None,
    ) -> tuple[PerSample, PerSample]:
        """f and the summed KL divergence. An ending is an absorbing state, whose h is 0."""
        seeds = (None, None) if seed is None else chance.split(seed, 2)
        pair = jnp.concatenate([features, action], -1) if settings.encode_action else features
        g, g_kl = self.g(pair, seeds[0])
        h, h_kl = self.h(jnp.stack([features, next_features]), seeds[1])
        f = g + jnp.where(last, 0, settings.discount * h[1]) + settings.shaping_sign * h[0]
        return f, g_kl + h_kl[0] + jnp.where(last, 0, h_kl[1])

    def judge(
        self, settings: AdversarialSettings, turns: Turns, seed: chance.Seed | None = None
    ) -> tuple[PerSample, PerSample]:
        return self(settings, turns.seen.features, turns.action, turns.next_features, turns.last, seed)


def log_reward(f: PerSample, settings: AdversarialSettings) -> PerSample:
    """log D, floored. It is never positive, so no policy gains by stalling."""
    return jnp.maximum(jax.nn.log_sigmoid(f), settings.reward_floor)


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
    """How badly f tells demonstrated turns from the policy's, plus beta times the KL divergence."""
    both = jax.tree.map(lambda *leaves: jnp.stack(leaves), shown, played)
    (f_shown, f_played), kl = estimator.judge(settings, both, seed)
    if settings.loss == "entropy":
        loss = (jax.nn.softplus(-f_shown).mean() + jax.nn.softplus(f_played).mean()) / 2
    else:
        loss = f_played.mean() - f_shown.mean()
    kl = kl.mean() if settings.constrain == "both" else kl[1].mean()
    accuracy = ((f_shown > 0).mean() + (f_played < 0).mean()) / 2
    return loss + multiplier * kl, {"estimator_loss": loss, "estimator_accuracy": accuracy, "kl": kl}
