"""The network of VHUS: encoders, a GRU over turns, a Gaussian latent, and a GRU that decodes acts.

Each function takes any leading batch axes.
"""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from rejoinder.dialogue.ontology import FieldCodes
from rejoinder.dialogue.users.vhus.tags import FIELD_KINDS, MOVES, Cues, Tokens
from rejoinder.learn import chance
from rejoinder.learn.networks import MLP

MOST_ACTS = 5
State = Float[Array, "*batch width"]
_NEVER = -1e9


class GRU(eqx.Module):
    recurrence: MLP

    def __init__(self, width: int, seed: chance.Seed) -> None:
        self.recurrence = MLP([width, 3 * width], seed, last_scale=0.5)

    def __call__(self, state: State, inputs: Float[Array, "*batch 3*width"]) -> State:
        """`inputs` are already projected for the three gates."""
        new, old = jnp.split(inputs, 3, -1), jnp.split(self.recurrence(state), 3, -1)
        reset, keep = jax.nn.sigmoid(new[0] + old[0]), jax.nn.sigmoid(new[1] + old[1])
        return keep * state + (1 - keep) * jnp.tanh(new[2] + reset * old[2])


class Intent(NamedTuple):
    """What the decoder starts from."""

    state: State
    ending: Float[Array, "*batch"]
    """The logit of ending the dialogue."""
    scores: Float[Array, "*batch tokens"]
    """What each act's own cues say for it."""


class Network(eqx.Module):
    goal_encoder: MLP
    turn_encoder: MLP
    turns: GRU
    posterior: MLP
    prior: MLP
    opening: MLP
    ending: MLP
    field_cues: MLP
    domain_cues: MLP
    field_embeddings: Float[Array, "fields cue_width"]
    field_scores: MLP
    move_scores: MLP
    embeddings: Float[Array, "tokens+1 3*width"]
    decoder: GRU
    readout: MLP
    """Over the tokens and one more, which stops the turn and stands before its first act."""

    def __init__(self, cues: Cues, width: int, latent: int, cue_width: int, seed: chance.Seed) -> None:
        """`cues` is one turn's, for its shapes."""
        seeds, overall, tokens = iter(chance.split(seed, 14)), len(cues.overall), len(cues.sayable)
        self.goal_encoder = MLP([len(cues.goal), width], next(seeds), last_scale=0.5)
        self.turn_encoder = MLP([len(cues.reply) + overall, width, 3 * width], next(seeds))
        self.turns = GRU(width, next(seeds))
        self.posterior = MLP([width, 2 * latent], next(seeds), last_scale=0.1)
        self.prior = MLP([width, 2 * latent], next(seeds), last_scale=0.1)
        self.opening = MLP([width + latent + overall, width], next(seeds), last_scale=0.5)
        self.ending = MLP([width, 1], next(seeds), last_scale=0.1)
        self.field_cues = MLP([len(cues.by_field), cue_width], next(seeds), last_scale=0.5)
        self.domain_cues = MLP([len(cues.by_domain) + overall, 2 * cue_width, cue_width], next(seeds))
        self.field_embeddings = jnp.zeros((cues.by_field.shape[1], cue_width))
        self.field_scores = MLP([cue_width, FIELD_KINDS], next(seeds), last_scale=0.3)
        self.move_scores = MLP([cue_width, len(MOVES)], next(seeds), last_scale=0.3)
        self.embeddings = 0.1 * chance.normal(next(seeds), (tokens + 1, 3 * width))
        self.decoder = GRU(width, next(seeds))
        self.readout = MLP([width, tokens + 1], next(seeds), last_scale=0.1)

    @property
    def stop(self) -> int:
        return len(self.embeddings) - 1

    def first_context(self, cues: Cues) -> State:
        return jnp.tanh(self.goal_encoder(cues.goal))

    def encode(self, cues: Cues) -> Array:
        """The input of `turns`."""
        return self.turn_encoder(jnp.concatenate([cues.reply, cues.overall], -1))

    def intend(self, domain_of: FieldCodes, context: State, cues: Cues, seed: chance.Seed) -> Intent:
        mean, log_std = jnp.split(self.posterior(context), 2, -1)
        latent = mean + jnp.exp(log_std) * chance.normal(seed, mean.shape)
        state = jnp.tanh(self.opening(jnp.concatenate([context, latent, cues.overall], -1)))
        # These weights serve all fields and domains, so what one slot's logs teach holds for the others.
        own = cues.by_domain.mT
        overall = jnp.broadcast_to(cues.overall[..., None, :], (*own.shape[:-1], cues.overall.shape[-1]))
        domains = self.domain_cues(jnp.concatenate([own, overall], -1))
        fields = self.field_cues(cues.by_field.mT) + self.field_embeddings
        fields += jnp.take(domains, domain_of, axis=-2, mode="clip")
        parts = self.field_scores(jnp.maximum(fields, 0)), self.move_scores(jnp.maximum(domains, 0))
        scores = jnp.concatenate([part.mT.reshape(*state.shape[:-1], -1) for part in parts], -1)
        return Intent(state, self.ending(state)[..., 0], scores + ~cues.sayable * _NEVER)

    def divergence(self, before: State, context: State) -> Float[Array, "*batch"]:
        """KL from the latent's distribution to the prior that the previous context gives."""
        mean, log_std = jnp.split(self.posterior(context), 2, -1)
        prior_mean, prior_log_std = jnp.split(self.prior(before), 2, -1)
        spread = (jnp.exp(2 * log_std) + (mean - prior_mean) ** 2) * jnp.exp(-2 * prior_log_std)
        return (prior_log_std - log_std + (spread - 1) / 2).sum(-1)

    def log_likelihood(self, intent: Intent, tokens: Tokens) -> Float[Array, "*batch"]:
        """Of a turn's acts in the order of their tokens. 0 for an empty turn, which is never decoded."""

        def step(carry: tuple[State, Array, Tokens], _: None) -> tuple[tuple[State, Array, Tokens], Array]:
            state, previous, said = carry
            state, logits = self._next(intent, state, previous, said)
            left = tokens & ~said
            token = jnp.where(left.any(-1), left.argmax(-1), self.stop)
            log_chance = jnp.take_along_axis(jax.nn.log_softmax(logits), token[..., None], -1)[..., 0]
            counts = left.any(-1) | (previous != self.stop)
            return (state, token, self._adding(said, token)), jnp.where(counts, log_chance, 0)

        return jax.lax.scan(step, self._silence(intent), length=MOST_ACTS)[1].sum(0)

    def decode(self, intent: Intent) -> tuple[Tokens, Bool[Array, "*batch"]]:
        """The likeliest act at each step, and whether the user ends the dialogue in their place."""

        def step(carry: tuple[State, Array, Tokens], _: None) -> tuple[tuple[State, Array, Tokens], None]:
            state, previous, said = carry
            state, logits = self._next(intent, state, previous, said)
            token = jnp.where((previous == self.stop) & said.any(-1), self.stop, logits.argmax(-1))
            return (state, token, self._adding(said, token)), None

        (_, _, said), _ = jax.lax.scan(step, self._silence(intent), length=MOST_ACTS)
        ends = intent.ending > 0
        return said & ~ends[..., None], ends

    def _silence(self, intent: Intent) -> tuple[State, Int[Array, "*batch"], Tokens]:
        previous = jnp.full(intent.ending.shape, self.stop, jnp.int32)
        return intent.state, previous, jnp.zeros(intent.scores.shape, bool)

    def _next(self, intent: Intent, state: State, previous: Array, said: Tokens) -> tuple[State, Array]:
        """No act comes twice, and no turn stops before its first."""
        state = self.decoder(state, jnp.take(self.embeddings, previous, axis=0, mode="clip"))
        scores = [intent.scores + said * _NEVER, ~said.any(-1, keepdims=True) * _NEVER]
        return state, self.readout(state) + jnp.concatenate(scores, -1)

    def _adding(self, said: Tokens, token: Array) -> Tokens:
        return said | (token[..., None] == jnp.arange(self.stop))
