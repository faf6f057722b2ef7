"""How a method's iterations are run: as one program, or with the rollouts on other cores."""

import math
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from itertools import count, cycle
from typing import Any, NamedTuple, TypeGuard

import jax
import jax.numpy as jnp
import numpy as np
from loky import cpu_count

from rejoinder.arrays.compilation import Program, brief_program, compile_soon, program, resident
from rejoinder.arrays.packing import Packed
from rejoinder.learn import chance, rollout
from rejoinder.learn.actor import Actor
from rejoinder.learn.environment import Environment, Turns
from rejoinder.learn.method import Material, Method, Metrics
from rejoinder.learn.methods.ppo import PPO, PPOState
from rejoinder.learn.networks import NetworkPolicy
from rejoinder.learn.rollout import Flow

SHARES = 2
"""The parts of a rollout. They are fixed, so that the weights do not depend on the number of cores."""
_ANY_PROGRESS, _ANY_NUMBER = np.float32(0), np.int32(0)


class Lockstep:
    """Each iteration is one call of the method's `iterate`."""

    def __init__(self, method: Method, material: Material, started: Any, seed: np.ndarray) -> None:
        """`started` has the shapes of what `method.start` returns, and `shapes` those of later states."""
        self.method, self.material, self.seed, self.shapes = method, material, seed, started
        self._iterate = compile_soon(_iterate, method, started, material, _ANY_PROGRESS, seed, _ANY_NUMBER)

    def wait(self) -> None:
        """Return once all is compiled."""
        self._iterate.result()

    def iterate(self, state: Any, progress: np.float32, number: np.int32) -> tuple[Any, Metrics]:
        return self._iterate.result()(self.method, state, self.material, progress, self.seed, number)


class Share(NamedTuple):
    """An actor's episodes, and their latest turns, which have not been learned from yet."""

    flow: Flow
    turns: Turns


class Overlap:
    """While PPO learns from one rollout, actors play the next with the policy from before that update.

    PPO's ratios are taken against the policy that played, so they correct for the lag. The state's
    `stream` is None at first, and then a list of `Share`s.
    """

    def __init__(self, method: PPO, material: Material, started: PPOState, seed: np.ndarray) -> None:
        self.method, self.material, self.seed = method, material, seed
        env, settings = material.env, method.settings
        self._shares = math.gcd(settings.episodes, SHARES)
        lanes = settings.episodes // self._shares
        policy = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), started.policy)
        spare = Packed.of(
            jax.tree.map(lambda leaf: np.zeros((*leaf.shape[1:], 2 * lanes), leaf.dtype), material.openings)
        )
        like = env, policy, _first_flow.eval_shape(env, spare), settings.steps
        shares = [Share(*Actor(*like).shapes())] * self._shares
        self.shapes = started._replace(stream=shares)
        learned = started, material, [share.turns for share in shares]
        self._learn = compile_soon(_learn, method, *learned, _ANY_PROGRESS, seed, _ANY_NUMBER)
        drawer = _drawer(lanes, settings.steps)

        def prepare(core: int) -> Callable[..., Share]:
            pool = resident(jax.tree.map(np.transpose, Packed.of_rows(material.openings)), core)
            draw = compile_soon(drawer, pool, seed, _ANY_NUMBER, _ANY_NUMBER, core=core)
            enter = compile_soon(_first_flow, env, spare, core=core)
            actor = Actor(*like, core)

            def play(policy: NetworkPolicy, flow: Flow | None, number: np.int32, share: np.int32) -> Share:
                if flow is None:
                    flow = enter.result()(actor.env, draw.result()(pool, seed, np.int32(-1), share)[0])
                return Share(*actor.collect(policy, flow, *draw.result()(pool, seed, number, share)))

            wait([draw, enter, actor.compiled])
            return play

        # The updates keep one core busy. Shares that have no core of their own take turns.
        threads = [ThreadPoolExecutor(1, "actor") for _ in range(max(1, min(self._shares, cpu_count() - 1)))]
        self._players = [(thread, thread.submit(prepare, core)) for core, thread in enumerate(threads, 1)]

    def wait(self) -> None:
        wait([self._learn, *(player for _, player in self._players)])

    def iterate(self, state: PPOState, progress: np.float32, number: np.int32) -> tuple[PPOState, Metrics]:
        policy = jax.tree.map(np.asarray, state.policy)
        if not (shares := state.stream):
            shares = [played.result() for played in self._play(policy, [None] * self._shares, number)]
        coming = self._play(policy, [share.flow for share in shares], number + 1)
        learned = state._replace(stream=None), self.material, [share.turns for share in shares]
        state, metrics = self._learn.result()(self.method, *learned, progress, self.seed, number)
        return state._replace(stream=[played.result() for played in coming]), metrics

    def _play(self, policy: NetworkPolicy, flows: list[Any], number: np.int32) -> list[Future[Share]]:
        return [
            thread.submit(player.result(), policy, flow, number, np.int32(share))
            for share, flow, (thread, player) in zip(count(), flows, cycle(self._players))
        ]


def iterator(method: Method, material: Material, started: Any, seed: np.ndarray) -> Lockstep | Overlap:
    if _overlaps(method):
        return Overlap(method, material, started, seed)
    return Lockstep(method, material, started, seed)


def _overlaps(method: Method) -> TypeGuard[PPO]:
    """A subclass of PPO with an `iterate` of its own is run as it is written."""
    return isinstance(method, PPO) and method.settings.overlap and type(method).iterate is PPO.iterate


@program
def first_state(method: Method, material: Material, seed: chance.Seed) -> Any:
    state = method.start(material, seed)
    return state._replace(stream=None) if _overlaps(method) else state


@brief_program
def _first_flow(env: Environment, spare: Packed) -> Flow:
    first = rollout.next_openings(spare, jnp.int32(0), 1)
    lanes = jax.tree.leaves(first)[0].shape[1]
    return rollout.flow_of(env, rollout.Stream(first.unpack(), jnp.zeros(lanes, jnp.int32)))


@program
def _iterate(
    method: Method, state: Any, material: Material, progress: Any, seed: chance.Seed, number: Any
) -> tuple[Any, Metrics]:
    return method.iterate(state, material, progress, chance.fold(seed, number))


@program
def _learn(
    method: PPO,
    state: PPOState,
    material: Material,
    parts: list[Turns],
    progress: Any,
    seed: chance.Seed,
    number: Any,
) -> tuple[PPOState, Metrics]:
    turns = jax.tree.map(lambda *leaves: jnp.concatenate(leaves, 1), *parts)
    return method.learn(state, material, turns, progress, chance.fold(seed, number))


@cache
def _drawer(lanes: int, steps: int) -> Program:
    def draw(pool: Packed, seed: chance.Seed, number: Any, share: Any) -> tuple[Packed, chance.Seed]:
        """A rollout's spare openings, and its seed. `pool` has the batch first, for quick draws."""
        seed = chance.fold(chance.fold(chance.fold(seed, number), 0), share)
        return rollout.spare_openings(pool, lanes, steps, seed), seed

    return program(draw)
