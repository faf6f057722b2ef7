"""Detectives, learned and scripted, and whole interrogations played by them."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from rejoinder.arrays.compilation import program
from rejoinder.learn import chance, rollout, trees
from rejoinder.learn.networks import Policy
from rejoinder.learn.observation import Observation
from rejoinder.learn.spaces import Acts, Choice, PerSample
from rejoinder.story.environment import Interview, Tactic
from rejoinder.story.scene import Move, MoveKind, SceneState, Status
from rejoinder.story.schema import Case


class LearnedDetective(eqx.Module):
    policy: Policy
    sampled: bool = eqx.field(static=True)
    """A manner is drawn from the policy: always taking the likeliest act would lose the rarer ones."""

    def __call__(self, env: Interview, seen: Observation, seed: chance.Seed) -> tuple[Acts, PerSample]:
        if not self.sampled:
            return rollout.deployed(self.policy)(seen, seed)
        logits = jnp.log(self.policy.probabilities(seen) + 1e-30)
        return Choice(seen.mask.shape[-1]).sample(logits, seen.mask, seed), jnp.zeros(len(seen.mask))


class ScriptedDetective(NamedTuple):
    """A detective who takes the suspects in turn and follows fixed rules. She sees what a learner sees."""

    pacify_from: int
    """PACIFY from this band up. Bands count from 0, so 5 means never."""
    confirm_every: int = 0
    """Until the suspect is caught, CONFIRM after this many ASKs (at most 4); 0 means never."""
    press_below: int = 0
    """PRESS after each answer while the band is lower than this."""
    shows: bool = False
    touchy_first: bool = False
    shows_first: bool = True
    """In a mystery: SHOW before asking anything new."""
    pursues: bool = False
    """In a mystery: finish with the suspect against whom there is most, before the others."""

    def __call__(self, env: Interview, seen: Observation, seed: chance.Seed) -> tuple[Acts, PerSample]:
        view, is_mystery = _by_name(env, seen.features), env.scene.is_mystery
        urges = self._investigating(view) if is_mystery else self._questioning(view)
        batch, suspects = shape = view["band"].shape[:2]
        urge = jnp.stack([jnp.broadcast_to(urges.get(tactic, 0), shape) for tactic in Tactic], -1)
        # Urges are below 10, so the suspect of the highest rank with whom anything is to be done comes first.
        rank, closing = jnp.arange(suspects)[::-1], jnp.ones((batch, 1))
        if is_mystery:
            against, proven = view["against"][..., 0], view["against"][..., 1]
            rank, closing = self._ranks(urge, against), 1e6 * proven + 0.1 + against / 2
        urge = jnp.where(urge > 0, urge + 10 * rank[..., None], 0).reshape(batch, -1)
        scores = jnp.concatenate([urge, closing], -1)
        return Choice(scores.shape[-1]).best(scores, seen.mask), jnp.zeros(batch)

    def _ranks(self, urge: Array, against: Array) -> Array:
        """Suspects by the best move there is to make with each, and by how much there is against them."""
        best = urge.at[..., Tactic.PACIFY].set(0).at[..., Tactic.CONFIRM].min(4).max(-1)
        weight = jnp.where(self.pursues, 100 * (best > 2), 0.9)
        return (best + weight * against).argsort(-1).argsort(-1)

    def _questioning(self, view: dict[str, Array]) -> dict[Tactic, Any]:
        band, asks = view["band"].argmax(-1), view["asked_since_check"].sum(-1)
        busy = (view["any_left"] > 0).any(-1)
        check_due = (self.confirm_every > 0) & (view["caught"][..., 0] == 0)
        check_due &= (asks >= self.confirm_every) | (~busy & (asks > 0))
        return {
            Tactic.PACIFY: 9 * ((band >= self.pacify_from) & (busy | check_due)),
            Tactic.CONFIRM: 8 * check_due,
            Tactic.PRESS: 7 * ((band < self.press_below) & (view["last_act"][..., MoveKind.ASK] > 0)),
            Tactic.SHOW: 6 * self.shows,
            Tactic.ASK_AGAIN: 5,
            Tactic.ASK_TOUCHY: 2 + 2 * self.touchy_first,
            Tactic.ASK_HARMLESS: 3,
        }

    def _investigating(self, view: dict[str, Array]) -> dict[Tactic, Any]:
        """She asks only what can give a clue, and leans on whoever has denied a secret that can crack."""
        band, asks = view["band"].argmax(-1), view["asked_since_check"].sum(-1)
        harmless, touchy, doubted, shaky = jnp.moveaxis(view["promising"] > 0, -1, 0)
        evades, shows = view["withheld"][..., 0] > 0, self.shows & (view["can_show"][..., 0] > 0)
        check_due = evades | (self.confirm_every > 0) & (asks >= self.confirm_every)
        presses = (view["denied"][..., 0] > 0) & ~doubted & (band < self.press_below)
        asking = (harmless | touchy | doubted | shaky) & ~presses & ~(shows & self.shows_first)
        return {
            Tactic.PACIFY: 9 * (asking & (band >= self.pacify_from)),
            Tactic.PRESS: 8 * presses,
            Tactic.SHOW: shows * jnp.where(self.shows_first, 7, 2.5),
            Tactic.CONFIRM: (view["may_cover"][..., 0] > 0) * (asks > 0) * (1 + 5 * check_due),
            Tactic.ASK_AGAIN: 5 * doubted,
            Tactic.CROSS_CHECK: 4.8 * shaky,
            Tactic.ASK_TOUCHY: touchy * (3 + self.touchy_first),
            Tactic.ASK_HARMLESS: 3.5 * harmless,
        }


GENTLE = ScriptedDetective(pacify_from=1, confirm_every=3)
HARD = ScriptedDetective(pacify_from=5, confirm_every=4, press_below=4, shows=True, touchy_first=True)
Detective = LearnedDetective | ScriptedDetective


class Playthroughs(NamedTuple):
    moves: Move
    """Each part of shape (horizon, dialogues)."""
    real: Bool[Array, "horizon dialogues"]
    final: SceneState


def interview_for(case: Case, detective: Detective | None) -> Interview:
    """The environment with the mask that the detective learned under. In a mystery a rule has it too."""
    if isinstance(detective, LearnedDetective):
        return Interview.of(case, hurried=not detective.sampled)
    return Interview.of(case, hurried=detective is not None and bool(case.culprits))


def dialogue_seeds(seed: int, purpose: int, count: int) -> Int[np.ndarray, " count"]:
    return np.random.SeedSequence([seed, purpose]).generate_state(count)


@program
def play_out(
    env: Interview, detective: Detective, seeds: Array, opened: SceneState | None = None
) -> Playthroughs:
    """One interrogation for each seed, from its start or from the position in `opened`.

    Only the moves are kept, so that long ones fit in memory.
    """

    def advance(carry: tuple[Array, SceneState, Array, Move, Array]) -> Any:
        number, states, going, moves, real = carry
        action, _ = detective(env, jax.vmap(env.observe)(states), chance.fold(seeds[0], number + 100))
        move = jax.vmap(env.move_for)(states.notebook, action.argmax(-1))
        after, _ = jax.vmap(env.scene.make_move)(states, move)
        moves = jax.tree.map(lambda all, one: all.at[number].set(one.astype(jnp.int16)), moves, move)
        real = real.at[number].set(going)
        return (
            number + 1,
            trees.where(going, after, states),
            going & (move.act != MoveKind.CLOSE),
            moves,
            real,
        )

    blank = jnp.zeros((env.horizon, len(seeds)), jnp.int16)
    opened = jax.vmap(env.reset)(seeds) if opened is None else opened
    start = jnp.int32(0), opened, jnp.ones(len(seeds), bool), Move(blank, blank, blank), blank > 0
    _, final, _, moves, real = jax.lax.while_loop(lambda c: (c[0] < env.horizon) & c[2].any(), advance, start)
    return Playthroughs(moves, real, final)


def scores_of(env: Interview, final: SceneState) -> dict[str, Any]:
    """Means over a batch of finished interrogations."""
    book, known = jax.device_get(final.notebook), np.asarray(env.scene.known)
    missed = np.asarray(final.wrong) | (book.status == Status.OPEN)
    cost, success, named = jax.device_get(_results(env, final))
    acts = book.acts[..., : MoveKind.CLOSE].sum(1).mean(0)
    if env.scene.is_mystery:
        truths = {"solved": success.mean(), "culprit_named": named.mean()}
    else:
        truths = {"correct_rate": 1 - missed[:, ~known].mean(), "wholly_correct": success.mean()}
    return {
        "dialogues": len(missed),
        **{name: float(share) for name, share in truths.items()},
        "steps": float(acts.sum()),
        "cost": float(acts.sum() + cost.mean()),
        "lies_caught": float(book.caught.sum(-1).mean()),
        "asked_again": float(book.asked_again.mean()),
        "timed_out": float((book.steps >= env.max_steps).mean()),
        "acts": {MoveKind(act).name.lower(): float(count) for act, count in enumerate(acts)},
    }


@program
def _results(env: Interview, final: SceneState) -> tuple[Array, Array, Array | None]:
    named = jax.vmap(env.scene.verdict)(final)[0] if env.scene.is_mystery else None
    return *jax.vmap(env.result)(final), named


def _by_name(env: Interview, features: Array) -> dict[str, Array]:
    ends, suspects = np.cumsum(list(env.view_widths.values())), len(env.scene.covers)
    each = features[:, : suspects * ends[-1]].reshape(len(features), suspects, -1)
    return dict(zip(env.view_widths, jnp.split(each, ends[:-1], -1), strict=True))
