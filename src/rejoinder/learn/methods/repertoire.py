"""A policy that picks one entry from a list of act sets, for methods that need a value for every action."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from rejoinder.learn import chance
from rejoinder.learn.environment import Spec
from rejoinder.learn.networks import MLP, Policy
from rejoinder.learn.observation import Observation
from rejoinder.learn.spaces import Acts, ActSet, Choice, Logits, PerSample

Entries = Bool[Array, "*batch entries"]


class ListPolicy(Policy):
    network: MLP
    sets: Bool[Array, "entries acts"]
    """Every act alone, so that anything can be said, and then larger sets. Empty rows are unused."""

    @classmethod
    def blank(cls, spec: Spec, width: int, larger_sets: int, seed: chance.Seed) -> "ListPolicy":
        entries = spec.space.size + larger_sets * isinstance(spec.space, ActSet)
        network = MLP([spec.features, width, width, entries], seed, last_scale=0.1)
        return cls(network, jnp.eye(entries, spec.space.size, dtype=bool))

    def listing(self, shown: Bool[Array, "turns acts"]) -> "ListPolicy":
        """The policy with the commonest sets of two or more acts in `shown` on its list."""
        entries, acts = self.sets.shape
        # Sets are counted by a 32-bit hash. A collision could only cost a set its place.
        keys = (shown * chance.split(0, acts)).sum(-1)
        size = max(len(shown), entries)
        _, first, counts = jnp.unique(keys, return_index=True, return_counts=True, size=size)
        counts, best = jax.lax.top_k(counts * (shown.sum(-1) > 1)[first], entries - acts)
        larger = shown[first[best]] & (counts > 0)[:, None]
        return eqx.tree_at(lambda policy: policy.sets, self, self.sets.at[acts:].set(larger))

    @property
    def choice(self) -> Choice:
        return Choice(len(self.sets))

    def allowed(self, mask: Acts) -> Entries:
        return (self._shared_acts(~mask) == 0) & self.sets.any(-1)

    def nearest(self, action: Acts, allowed: Entries) -> Entries:
        """The allowed entry whose F1 against `action` is highest, or none if none overlaps it."""
        overlap = self._shared_acts(action) / (self.sets.sum(-1) + action.sum(-1, keepdims=True) + 1e-6)
        return self.choice.best(overlap, allowed & (overlap > 0))

    def act(self, seen: Observation) -> Acts:
        return self._acts_of(self.choice.mode(self.network(seen.features), self.allowed(seen.mask)))

    def probabilities(self, seen: Observation) -> Logits:
        chances = self.choice.probabilities(self.network(seen.features), self.allowed(seen.mask))
        return chances @ self.sets.astype(jnp.float32)

    def explore(self, seen: Observation, seed: chance.Seed) -> tuple[Acts, PerSample]:
        logits, allowed = self.network(seen.features), self.allowed(seen.mask)
        entry = self.choice.sample(logits, allowed, seed)
        return self._acts_of(entry), self.choice.log_prob(logits, allowed, entry)

    def _acts_of(self, entry: Entries) -> Acts:
        return jnp.take(self.sets, entry.argmax(-1), axis=0, mode="clip")

    def _shared_acts(self, acts: Acts) -> Float[Array, "*batch entries"]:
        return acts.astype(jnp.float32) @ self.sets.T.astype(jnp.float32)
