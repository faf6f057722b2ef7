"""The rates inside one process: the simulator alone, a live turn, and the machine's arithmetic.

Run as `python -m rejoinder.experiments.benchmark.inner RUN`; prints one JSON object.
"""

import json
import multiprocessing
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from threading import Barrier
from time import perf_counter, process_time
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from loky import cpu_count

from rejoinder.agent.agent import Agent
from rejoinder.arrays.compilation import program, resident
from rejoinder.arrays.lanes import lanewise
from rejoinder.dialogue.environment.core import DialogueEnvironment, DialogueState
from rejoinder.dialogue.expert import expert_action
from rejoinder.learn import chance, rollout
from rejoinder.learn.environment import Ending, Spec
from rejoinder.learn.settings import AdversarialSettings
from rejoinder.runs.dialogue import evaluation_goals, task_of
from rejoinder.runs.folder import Run
from rejoinder.talk.chat import TextAgent
from rejoinder.training.evaluation.policies import evaluate
from rejoinder.training.simulator import Simulator, openings

_LANES, _STEPS = 128, 1000


def simulator_rate(run: Run) -> float:
    """Scored turns a second between the agenda user and the scripted expert, with one process a core."""
    context, cores = multiprocessing.get_context("spawn"), cpu_count()
    with context.Manager() as manager, ProcessPoolExecutor(cores, context) as pool:
        return sum(pool.map(_rate_on_one_core, [run.path] * cores, [manager.Barrier(cores)] * cores))


def _rate_on_one_core(path: Path, together: Barrier) -> float:
    run = Run.open(path)
    simulator = Simulator(task_of(run))
    goals = evaluation_goals(run, simulator.task)
    env = simulator.environment("agenda", goals, training=False)
    opened = openings(env, goals, 0, 0)

    def stream() -> None:
        jax.block_until_ready(_simulate(env, opened, chance.root(0)))

    stream()
    together.wait(timeout=600)
    return _LANES * _STEPS / _median_seconds(stream)


def respond_seconds(run: Run) -> float:
    """The mean processor time of `Agent.respond`, over what simulated users said in 1,000 dialogues.

    An agent remembers some results, so it starts afresh and hears each dialogue once.
    """
    agent, dialogues = Agent.load(run), evaluate(run, user="agenda", samples=1000)["samples"]
    began = process_time()
    for dialogue in dialogues:
        agent.reset()
        for turn in dialogue["turns"]:
            agent.respond(turn["user"])
    return (process_time() - began) / sum(len(dialogue["turns"]) for dialogue in dialogues)


def say_seconds(run: Run) -> float:
    """The median processor time of a turn of text, over what people typed in 100 test dialogues."""
    agent, times = TextAgent.load(run), []
    for dialogue in task_of(run).split("test")[:100]:
        chat = agent.chat()
        for text in (turn.text for turn in dialogue.turns if turn.speaker == "user"):
            began = process_time()
            chat.say(text)
            times.append(process_time() - began)
    return median(times)


def multiply_rate() -> float:
    """Floating-point operations a second of a large matrix product, on the one core that a program uses."""
    size, multiply = 1024, program(jnp.matmul)
    matrix = resident(np.ones((size, size), np.float32))
    return 2 * size**3 / _median_seconds(lambda: multiply(matrix, matrix).block_until_ready(), process_time)


def operations_per_turn(spec: Spec, settings: AdversarialSettings) -> float:
    """Those of the matrix products that VRB spends on one turn. The simulator's are not counted."""
    features, acts = spec.features, spec.space.size

    def passes(*sizes: int) -> tuple[int, int]:
        """A forward pass, and one with gradients, which the first layer needs for its weights alone."""
        layers = 2 * np.multiply(sizes[:-1], sizes[1:])
        return layers.sum(), 3 * layers.sum() - layers[0]

    policy = passes(features, settings.width, settings.width, acts)
    value = passes(features, settings.value_width, settings.value_width, 1)
    g, h = (
        passes(n, settings.estimator_width, 2 * settings.latent_width) for n in (features + acts, features)
    )
    turns = settings.episodes * settings.steps
    cloned = settings.batches * settings.cloning_batch / turns
    judged = 2 * settings.estimator_updates * settings.estimator_batch / turns
    updates = settings.epochs * ((1 + cloned) * policy[1] + value[1]) + judged * (g[1] + 2 * h[1])
    rewarded = sum(passes(n, settings.estimator_width, 1)[0] for n in (features + acts, features))
    return float(policy[0] + value[0] + rewarded + updates)


@program
def _simulate(env: DialogueEnvironment, opened: DialogueState, seed: chance.Seed) -> jax.Array:
    def turn(
        state: DialogueState, fresh: DialogueState, seed: chance.Seed
    ) -> tuple[DialogueState, jax.Array]:
        state, outcome = env.step(state, expert_action(env.world, state.tracker), seed)
        over = outcome.ending != Ending.NONE
        return jax.tree.map(lambda new, old: jnp.where(over, new, old), fresh, state), outcome.success

    def advance(states: DialogueState, seed: chance.Seed) -> tuple[DialogueState, jax.Array]:
        return lanewise(turn)(states, first, chance.split(seed, _LANES))

    first = rollout.open_stream(opened, _LANES, seed).states
    return jax.lax.scan(advance, first, chance.split(seed, _STEPS))[1].sum()


def _median_seconds(work: Callable[[], Any], clock: Callable[[], float] = perf_counter) -> float:
    times = []
    for _ in range(7):
        began = clock()
        work()
        times.append(clock() - began)
    return median(times)


if __name__ == "__main__":
    measured = Run.open(sys.argv[1])
    shapes = Simulator(task_of(measured, with_dialogues=False)).spec
    figures = {
        "cores": cpu_count(),
        "simulator_rate": simulator_rate(measured),
        "respond_seconds": respond_seconds(measured),
        "say_seconds": say_seconds(measured),
        "multiply_rate": multiply_rate(),
        "operations_per_turn": operations_per_turn(shapes, AdversarialSettings(**measured.record.settings)),
    }
    print(json.dumps(figures))
