"""Fitting the learned user to a task's logs, keeping it in the cache, and scoring it on held-out logs."""

import hashlib
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import msgspec
import numpy as np
import optax
from jaxtyping import Array

from rejoinder.arrays.compilation import program
from rejoinder.dialogue.environment.scores import f1
from rejoinder.dialogue.turns import silent_system
from rejoinder.dialogue.users.vhus.corpus import Examples, logs_of, read_examples
from rejoinder.dialogue.users.vhus.network import Intent, Network, State
from rejoinder.dialogue.users.vhus.tags import Tokens, listen, no_progress
from rejoinder.dialogue.world import World
from rejoinder.errors import RejoinderError
from rejoinder.files import cache_folder
from rejoinder.learn import chance, trees
from rejoinder.learn.descent import descend, new_moments
from rejoinder.learn.weights import load_tree, save_tree
from rejoinder.tasks.corpus import Split
from rejoinder.tasks.goals import Goal, blank_goals
from rejoinder.tasks.task import Task

VERSION = 1
"""Changes whenever the tags, the network or its training do."""
_STRETCHES, _LEAST_STRETCH = 6, 24
"""An update takes that many stretches of consecutive turns, each from the start of a dialogue."""


class Sizes(NamedTuple):
    width: int = 32
    latent: int = 8
    cue_width: int = 16


class Recipe(NamedTuple):
    sizes: Sizes = Sizes()
    steps: int = 1000
    rate: float = 1e-2
    weight_decay: float = 0.5
    dropout: float = 0.6
    """Of the tags of the goal and of the system's turn."""
    kl_weight: float = 0.01


RECIPE = Recipe()


def fitted_network(task: Task, recipe: Recipe = RECIPE, deaf: bool = False) -> Network:
    """From the cache, or else trained on the training split and put there. See `read_examples` for `deaf`."""
    logs, world = logs_of(task, "train"), World.of(task)
    tables = [domain.table.columns for domain in task.domains]
    made_from = msgspec.json.encode([VERSION, recipe, deaf, task.schema.model_dump(), tables, logs])
    path = cache_folder() / "vhus" / f"{hashlib.sha256(made_from).hexdigest()[:32]}.safetensors"
    goal, seed = blank_goals(task, 1).select(0), chance.root(0)
    with suppress(RejoinderError):  # missing or damaged
        return load_tree(path, _blank.eval_shape(world, goal, recipe.sizes, seed))[0]
    examples = read_examples(task, world, logs, deaf)
    starts = np.flatnonzero(examples.first)
    rows = starts[:, None] + np.arange(max(_LEAST_STRETCH, np.diff(starts, append=len(examples.first)).max()))
    network = _blank(world, goal, recipe.sizes, seed)
    network = jax.device_get(_fit(network, world, examples, rows % len(examples.first), recipe))
    save_tree(path, network)
    return network


def score_vhus(task: Task, split: Split = "test", recipe: Recipe = RECIPE) -> dict[str, dict[str, float]]:
    """How well VHUS predicts held-out users, beside the same network trained without the system's turns.

    Each turn is predicted from the logged turns before it. Act F1 is pooled over tagged acts, and an act
    that the goal cannot fill is a miss.
    """
    logs, world, scores = logs_of(task, split), World.of(task), {}
    for name, deaf in (("vhus", False), ("without_system", True)):
        examples = read_examples(task, world, logs, deaf)
        said, ends = jax.device_get(_predict(fitted_network(task, recipe, deaf), world, examples))
        scores[name] = {
            "turns": len(ends),
            "act_f1": _pooled_f1(said, np.asarray(examples.tokens)),
            "ending_accuracy": float((ends == examples.last).mean()),
            "ending_f1": _pooled_f1(ends, np.asarray(examples.last)),
        }
    return scores


def _pooled_f1(found: np.ndarray, true: np.ndarray) -> float:
    return f1((found & true).sum(), (~found & true).sum(), (found & ~true).sum())


@partial(jax.jit, static_argnames="sizes")
def _blank(world: World, goal: Goal, sizes: Sizes, seed: chance.Seed) -> Network:
    return Network(listen(world, goal, no_progress(world), silent_system(world))[1], *sizes, seed)


def _follow(network: Network, world: World, examples: Examples, seed: chance.Seed) -> tuple[Intent, Array]:
    """Run over turns that lie along the first axis. Gives each one's intent and KL term."""

    def step(context: State, turn: tuple[Array, Array, Array]) -> tuple[State, tuple[State, State]]:
        first, from_goal, encoded = turn
        before = trees.where(first, from_goal, context)
        context = network.turns(before, encoded)
        return context, (before, context)

    from_goal, encoded = network.first_context(examples.cues), network.encode(examples.cues)
    before, context = jax.lax.scan(step, from_goal[0], (examples.first, from_goal, encoded))[1]
    return network.intend(world.domain_of, context, examples.cues, seed), network.divergence(before, context)


@program
def _predict(network: Network, world: World, examples: Examples) -> tuple[Tokens, Array]:
    return network.decode(_follow(network, world, examples, jnp.asarray(chance.root(0, 1)))[0])


@program
def _fit(network: Network, world: World, examples: Examples, stretches: Array, recipe: Recipe) -> Network:
    def update(step: Array, carry: tuple[Network, Any]) -> tuple[Network, Any]:
        seeds = chance.split(chance.fold(chance.root(0, 2), step), 4)
        batch = trees.take(examples, trees.draw(stretches, _STRETCHES, seeds[0]).T)

        def thinned(tags: Array, seed: chance.Seed) -> Array:
            return (tags & ~chance.bernoulli(seed, recipe.dropout, tags.shape)) / (1 - recipe.dropout)

        cues = batch.cues
        cues = cues._replace(goal=thinned(cues.goal, seeds[1]), reply=thinned(cues.reply, seeds[2]))

        def loss(network: Network) -> tuple[Array, None]:
            intent, kl = _follow(network, world, batch._replace(cues=cues), seeds[3])
            ending = optax.sigmoid_binary_cross_entropy(intent.ending, batch.last)
            acts = network.log_likelihood(intent, batch.tokens & cues.sayable)
            return (ending - acts + recipe.kl_weight * kl).mean(), None

        rate = recipe.rate * (1 - step / recipe.steps)
        network, moments, _ = descend(loss, *carry, rate)
        return jax.tree.map(lambda weight: weight * (1 - rate * recipe.weight_decay), network), moments

    return jax.lax.fori_loop(0, recipe.steps, update, (network, new_moments(network)))[0]
