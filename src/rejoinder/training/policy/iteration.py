"""How a method's iterations are run: as one program, or with the rollouts on other cores."""

import math
from concurrent.futures import Future, ThreadPoolExecutor, wait
from threading import Semaphore
from typing import Any, NamedTuple, TypeGuard

import jax
import jax.numpy as jnp
import numpy as np
from loky import cpu_count

from rejoinder.arrays.compilation import brief_program, compile_soon, on_host, program, resident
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
_SAMPLE = 256
_BRIEF = 40
"""Iterations that are too few to repay the loading of a second actor."""
_ANY_PROGRESS, _ANY_NUMBER = np.float32(0), np.int32(0)


class Lockstep:
    """Each iteration is one call of the method's `iterate`."""

    def __init__(self, method: Method, material: Material, started: Any, seed: np.ndarray) -> None:
        """`started` has the shapes of what `method.start` returns, and `shapes` those of later states."""
        self.method, self.material, self.seed, self.shapes = method, material, seed, started
        self._iterate = compile_soon(_iterate, method, started, material, _ANY_PROGRESS, seed, _ANY_NUMBER)

    def wait(self) -> None:
        """Return once nothing is being compiled or played."""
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
    `stream` is None at first, and then a list of `Share`s. Each iteration must follow on from the last.
    """

    def __init__(
        self, method: PPO, material: Material, pool: Packed, started: PPOState, seed: np.ndarray
    ) -> None:
        self.method, self.material, self.seed = method, material, seed
        env, settings = material.env, method.settings
        self._parts = range(math.gcd(settings.episodes, SHARES))
        self._lanes, self._pool = settings.episodes // len(self._parts), pool
        policy = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), started.policy)
        spare, _ = self._draw(0, 0)
        like = env, policy, _first_flow.eval_shape(env, spare), settings.steps
        is_brief = settings.turns < _BRIEF * settings.episodes * settings.steps
        self._actors = [Actor(*like, core + 1) for core in self._parts[: 1 if is_brief else cpu_count()]]
        shares = [Share(*self._actors[0].shapes())] * len(self._parts)
        self.shapes = started._replace(stream=shares)
        learned = started, material, _lessons(shares)
        self._learn = compile_soon(_learn, method, *learned, _ANY_PROGRESS, seed, _ANY_NUMBER)
        self._enter = compile_soon(_first_flow, env, spare)
        self._threads = [ThreadPoolExecutor(1, "actor") for _ in self._actors]
        self._cores = Semaphore(cpu_count())
        self._flows: list[Flow] = []
        self._ahead: list[Future[Share]] = []

    def wait(self) -> None:
        wait([self._learn, self._enter, *(actor.compiled for actor in self._actors)])
        wait(self._ahead)

    def iterate(self, state: PPOState, progress: np.float32, number: np.int32) -> tuple[PPOState, Metrics]:
        """The update has first claim on a core. When it is done, the rollout after the next begins there."""
        policy, now = on_host(state.policy), int(number)
        if not self._flows:
            self._flows = [
                state.stream[part].flow if state.stream else self._start(part) for part in self._parts
            ]
        shares = state.stream or [self._play(policy, now, part).result() for part in self._parts]
        with self._cores:
            rest = self._parts[len(self._ahead) :]
            coming = self._ahead + [self._play(policy, now + 1, part) for part in rest]
            learned = state._replace(stream=None), self.material, _lessons(shares)
            state, metrics = self._learn.result()(self.method, *learned, progress, self.seed, number)
            policy = on_host(state.policy)
        self._ahead = [self._play(policy, now + 2, 0)]
        return state._replace(stream=[played.result() for played in coming]), metrics

    def _start(self, part: int) -> Flow:
        return on_host(self._enter.result()(self.material.env, self._draw(-1, part)[0]))

    def _play(self, policy: NetworkPolicy, number: int, part: int) -> Future[Share]:
        """A part always goes to the same thread, so its rollouts are played in order."""
        place = part % len(self._actors)

        def play() -> Share:
            with self._cores:
                share = Share(
                    *self._actors[place].collect(policy, self._flows[part], *self._draw(number, part))
                )
            self._flows[part] = share.flow
            return share

        return self._threads[place].submit(play)

    def _draw(self, number: int, part: int) -> tuple[Packed, np.ndarray]:
        """A rollout's spare openings, and its seed. Openings come in random order, so a stretch will do."""
        seed = chance.root(int(self.seed), SHARES * (number + 1) + part)
        return self._pool.stretch(int(seed), 2 * self._lanes), seed


def resident_material(method: Method, material: Material, pool: Packed) -> Material:
    """What the method's programs are given. Where actors play, those need only a sample of the openings."""
    openings = pool.stretch(0, _SAMPLE) if _overlaps(method) else pool
    return resident(material._replace(openings=openings.batch_first()))


def iterator(
    method: Method, material: Material, pool: Packed, started: Any, seed: np.ndarray
) -> Lockstep | Overlap:
    if _overlaps(method):
        return Overlap(method, material, pool, started, seed)
    return Lockstep(method, material, started, seed)


def _overlaps(method: Method) -> TypeGuard[PPO]:
    """A subclass of PPO with an `iterate` of its own is run as it is written."""
    return isinstance(method, PPO) and method.settings.overlap and type(method).iterate is PPO.iterate


def _lessons(shares: list[Share]) -> list[tuple[Turns, Any]]:
    """Each share's turns, and the features that follow the last."""
    return [(share.turns, share.flow.seen.features) for share in shares]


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
    lessons: list[tuple[Turns, Any]],
    progress: Any,
    seed: chance.Seed,
    number: Any,
) -> tuple[PPOState, Metrics]:
    parts, last_features = zip(*lessons, strict=True)
    turns = jax.tree.map(lambda *leaves: jnp.concatenate(leaves, 1), *parts)
    turns = rollout.link(turns, jnp.concatenate(last_features))
    return method.learn(state, material, turns, progress, chance.fold(seed, number))
