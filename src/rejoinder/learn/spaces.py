"""The two kinds of action. Both are Boolean vectors, so learners need not tell them apart.

Every function takes any leading batch axes. A masked act is never drawn and has no gradient.
Exponentials and logarithms are kept in loops of their own: mixed with Booleans, they do not vectorise.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from rejoinder.arrays.lanes import keep
from rejoinder.learn import chance

Logits = Float[Array, "*batch acts"]
Acts = Bool[Array, "*batch acts"]
PerSample = Float[Array, "*batch"]

_NEVER = -1e9


@dataclass(frozen=True)
class Space(ABC):
    size: int
    groups: tuple[int, ...] | None = None
    """For each act the group that it belongs to (a domain), or -1 for none."""

    @abstractmethod
    def probabilities(self, logits: Logits, mask: Acts) -> Logits: ...

    @abstractmethod
    def sample(self, logits: Logits, mask: Acts, seed: chance.Seed) -> Acts: ...

    @abstractmethod
    def mode(self, logits: Logits, mask: Acts) -> Acts:
        """The likeliest action that is not empty."""

    @abstractmethod
    def log_prob(self, logits: Logits, mask: Acts, action: Acts) -> PerSample: ...

    @abstractmethod
    def entropy(self, logits: Logits, mask: Acts) -> PerSample: ...

    def draw(self, logits: Logits, mask: Acts, seed: chance.Seed) -> tuple[Acts, PerSample]:
        """A sampled action and its log probability."""
        action = self.sample(logits, mask, seed)
        return action, self.log_prob(logits, mask, action)

    def best(self, scores: Logits, mask: Acts) -> Acts:
        """The one allowed act with the highest score."""
        return mask & (jnp.argmax(jnp.where(mask, scores, _NEVER), -1)[..., None] == jnp.arange(self.size))


class ActSet(Space):
    """Any set of acts: one independent Bernoulli for each."""

    def probabilities(self, logits: Logits, mask: Acts) -> Logits:
        return jnp.where(mask, jax.nn.sigmoid(logits), 0)

    def sample(self, logits: Logits, mask: Acts, seed: chance.Seed) -> Acts:
        return chance.bernoulli(seed, self.probabilities(logits, mask), logits.shape)

    def draw(self, logits: Logits, mask: Acts, seed: chance.Seed) -> tuple[Acts, PerSample]:
        chances = jnp.where(mask, keep(jax.nn.sigmoid(keep(logits))), 0)
        action = chance.bernoulli(seed, chances, logits.shape)
        return action, jnp.log(keep(jnp.where(action, chances, 1 - chances))).sum(-1)

    def mode(self, logits: Logits, mask: Acts) -> Acts:
        return (mask & (logits > 0)) | self.best(logits, mask)

    def log_prob(self, logits: Logits, mask: Acts, action: Acts) -> PerSample:
        return -_softplus_sum(jnp.where(mask, jnp.where(action, -logits, logits), _NEVER))

    def entropy(self, logits: Logits, mask: Acts) -> PerSample:
        return jnp.where(mask, jax.nn.softplus(logits) - logits * jax.nn.sigmoid(logits), 0).sum(-1)


class Choice(Space):
    """Exactly one act: a softmax over those that the mask allows."""

    def probabilities(self, logits: Logits, mask: Acts) -> Logits:
        return jax.nn.softmax(jnp.where(mask, logits, _NEVER))

    def sample(self, logits: Logits, mask: Acts, seed: chance.Seed) -> Acts:
        gumbel = -jnp.log(-jnp.log(chance.uniform(seed, logits.shape)))
        return self.best(logits + gumbel, mask)

    def mode(self, logits: Logits, mask: Acts) -> Acts:
        return self.best(logits, mask)

    def log_prob(self, logits: Logits, mask: Acts, action: Acts) -> PerSample:
        return jnp.where(action & mask, jax.nn.log_softmax(jnp.where(mask, logits, _NEVER)), 0).sum(-1)

    def entropy(self, logits: Logits, mask: Acts) -> PerSample:
        log_p = jax.nn.log_softmax(jnp.where(mask, logits, _NEVER))
        return -jnp.where(mask, jnp.exp(log_p) * log_p, 0).sum(-1)


@jax.custom_jvp
def _softplus_sum(x: Logits) -> PerSample:
    """The sum of log(1 + e^x). Unlike the library's form, it shares one exponential with its slopes."""
    return _softplus_sum_and_slopes(x)[0]


@_softplus_sum.defjvp
def _softplus_sum_jvp(primals: tuple[Logits], tangents: tuple[Logits]) -> tuple[PerSample, PerSample]:
    total, slopes = _softplus_sum_and_slopes(*primals)
    return total, (slopes * tangents[0]).sum(-1)


def _softplus_sum_and_slopes(x: Logits) -> tuple[PerSample, Logits]:
    x = keep(x)
    small = keep(jnp.exp(-jnp.abs(x)))
    return (jnp.maximum(x, 0) + jnp.log(1 + small)).sum(-1), jnp.where(x > 0, 1, small) / (1 + small)
