"""Both worlds as Gymnasium environments. Importing this module registers them; see docs/integrations.md.

They wrap the very `reset`, `step` and `observe` that Rejoinder's own methods learn on.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from gymnasium.utils.seeding import np_random
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from jaxtyping import Array

from rejoinder.arrays.compilation import program, resident
from rejoinder.arrays.lanes import from_lanes, lanewise
from rejoinder.dialogue.environment.core import DialogueEnvironment
from rejoinder.dialogue.environment.errors import Noise
from rejoinder.dialogue.environment.scores import summarise
from rejoinder.dialogue.users import user_class
from rejoinder.errors import RejoinderError
from rejoinder.learn import chance, trees
from rejoinder.learn.environment import Ending, Environment, Outcome, Spec
from rejoinder.learn.observation import Observation
from rejoinder.learn.spaces import Choice
from rejoinder.story.case import DEFAULT_CASE, load_case
from rejoinder.story.detectives import scores_of
from rejoinder.story.environment import Interview
from rejoinder.tasks.loading import load_task
from rejoinder.training.simulator import Simulator

DIALOGUE = f"rejoinder/Dialogue-v{DialogueEnvironment.version}"
INTERROGATION = f"rejoinder/Interrogation-v{Interview.version}"
_GOALS = 20_000
_LANES = 8
"""Episodes are stepped in multiples of this, which cost no more than one and share a compiled program."""

Info = dict[str, Any]


class Blueprint(NamedTuple):
    """A world that has not started JAX, so that Gymnasium may still fork."""

    spec: Spec
    act_names: list[str]
    feature_names: list[str]
    build: Callable[[], Environment]
    scores: Callable[[Any, Any, np.ndarray], list[Info]]
    """From the environment and a batch of states, of the episodes with these numbers."""


def dialogue(
    task: str | Path = "town",
    data: str | Path | None = None,
    user: str = "agenda",
    noise: Noise = 0.0,
    training: bool = True,
    rules: str = "guided",
) -> Blueprint:
    """With `training` off, users also have the mixes of habits that are kept for evaluation."""
    simulator = Simulator(load_task(task, data), rules)
    user_class(user)

    def build() -> Environment:
        goals = simulator.sample_goals(_GOALS, 0, purpose=13 + training)
        return eqx.tree_at(lambda env: env.goals, simulator.environment(user, goals, training, noise), goals)

    def scores(env: Any, states: Any, numbers: np.ndarray) -> list[Info]:
        found = jax.device_get((_score(env, states), states.turn))
        return [summarise(*trees.take(found, np.s_[number : number + 1])) for number in numbers]

    names = simulator.rules.act_names(simulator.task), simulator.rules.feature_names(simulator.task)
    return Blueprint(simulator.spec, *names, build, scores)


def interrogation(case: str | Path = DEFAULT_CASE) -> Blueprint:
    loaded = load_case(case)
    env = Interview.of(loaded)

    def scores(env: Any, states: Any, numbers: np.ndarray) -> list[Info]:
        found = jax.tree.map(lambda leaf: np.moveaxis(leaf, -1, 0), jax.device_get(states))
        return [scores_of(env, trees.take(found, np.s_[number : number + 1])) for number in numbers]

    acts = [" ".join(filter(None, (tactic, suspect))) for suspect, tactic in env.action_names(loaded)]
    features = [
        f"{suspect or ''} {name} {index}".strip() for suspect, name, index in env.feature_names(loaded)
    ]
    return Blueprint(env.spec, acts, features, lambda: env, scores)


class _Episodes:
    """A batch of episodes on the device, with NumPy arrays at the edge. Each has its own stream of seeds."""

    def __init__(self, blueprint: Blueprint, count: int) -> None:
        self.blueprint, self.count, self._lanes = blueprint, count, -(-count // _LANES) * _LANES
        self._size, self.chooses = blueprint.spec.space.size, isinstance(blueprint.spec.space, Choice)
        self.observation_space = spaces.Box(0, 1, (blueprint.spec.features,), np.float32)
        self.action_space = spaces.Discrete(self._size) if self.chooses else spaces.MultiBinary(self._size)
        self._states: Any = None
        self._streams = np.random.default_rng().integers(2**32, size=self._lanes, dtype=np.uint32)

    @cached_property
    def _env(self) -> Environment:
        return resident(self.blueprint.build())

    def restart(self, which: np.ndarray | None = None, seeds: Sequence[int | None] = ()) -> None:
        """Begin anew the episodes in the mask `which`, or all."""
        self._require_started(which is None)
        which = np.ones(self.count, bool) if which is None else which
        for number, seed in enumerate(seeds):
            if seed is not None and which[number]:
                self._streams[number] = np_random(seed)[0].integers(2**32)
        fresh = _reset(self._env, self._seeds(which))
        self._states = fresh if which.all() else _select(self._padded(which), fresh, self._states)
        self._look()

    def step(self, actions: Any, which: np.ndarray) -> Outcome:
        """The episodes outside `which` are about to begin anew, and draw no seed."""
        self._require_started()
        actions = np.asarray(actions)
        shape, limit = ((self.count,), self._size) if self.chooses else ((self.count, self._size), 2)
        if actions.shape != shape or not np.isin(actions, np.arange(limit)).all():
            raise RejoinderError(f"each environment takes one action of {self.action_space}.")
        if self.chooses:  # a choice that is not allowed gives way to the first that is
            chosen = np.where(
                self.mask[np.arange(self.count), actions.astype(int)], actions, self.mask.argmax(1)
            )
            acts = chosen[:, None] == np.arange(self._size)
        else:
            acts = actions.astype(bool) & self.mask
        self._states, outcome = _step(self._env, self._states, self._padded(acts), self._seeds(which))
        self._look()
        return Outcome(*(np.where(which, part[: self.count], False) for part in jax.device_get(outcome)))  # type: ignore[arg-type]

    def scores(self, which: np.ndarray) -> dict[int, Info]:
        numbers = np.flatnonzero(which)
        found = self.blueprint.scores(self._env, self._states, numbers) if len(numbers) else []
        return {
            n: {k: v for k, v in one.items() if k != "dialogues"}
            for n, one in zip(numbers.tolist(), found, strict=True)
        }

    def action_masks(self) -> np.ndarray:
        """As sb3-contrib reads them: for each act of a set, whether it may be left out and whether said."""
        self._require_started()
        pairs = np.stack([np.ones_like(self.mask), self.mask], -1).reshape(self.count, -1)
        return self.mask.copy() if self.chooses else pairs

    def _look(self) -> None:
        features, self.mask = (np.asarray(part)[: self.count] for part in _observe(self._env, self._states))
        self.features = features.astype(np.float32)

    def _seeds(self, which: np.ndarray) -> np.ndarray:
        self._streams = self._streams + self._padded(which)
        return self._streams.copy()

    def _padded(self, array: np.ndarray) -> np.ndarray:
        return np.concatenate([array, np.zeros((self._lanes - self.count, *array.shape[1:]), array.dtype)])

    def _require_started(self, starting: bool = False) -> None:
        if self._states is None and not starting:
            raise gymnasium.error.ResetNeeded("call reset() first.")


class Single(gymnasium.Env):
    def __init__(self, plan: Callable[..., Blueprint], render_mode: None = None, **options: Any) -> None:
        blueprint = plan(**options)
        self._episodes, self.horizon = _Episodes(blueprint, 1), blueprint.spec.horizon
        self.act_names, self.feature_names = blueprint.act_names, blueprint.feature_names
        self.observation_space = self._episodes.observation_space
        self.action_space = self._episodes.action_space

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        super().reset(seed=seed)
        self._episodes.restart(seeds=[seed])
        return self._episodes.features[0], self._info()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, Info]:
        outcome = self._episodes.step([action], np.ones(1, bool))
        terminated, truncated = _endings(outcome)
        info = self._info(is_success=bool(outcome.success[0]), fault=float(outcome.fault[0]))
        info |= self._episodes.scores(terminated | truncated).get(0, {})
        return self._episodes.features[0], float(outcome.reward[0]), terminated.item(), truncated.item(), info

    def action_masks(self) -> np.ndarray:
        return self._episodes.action_masks()[0]

    def _info(self, **entries: Any) -> Info:
        return {"action_mask": self._episodes.mask[0].astype(np.int8), **entries}


class Vector(VectorEnv):
    """All episodes step in one compiled call. One that has ended begins anew at the next step."""

    metadata: ClassVar[Info] = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # type: ignore[misc]

    def __init__(
        self,
        plan: Callable[..., Blueprint],
        num_envs: int = 1,
        render_mode: None = None,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        if num_envs < 1:
            raise RejoinderError(f"num_envs is {num_envs}. Ask for at least 1.")
        blueprint = plan(**options)
        self.num_envs, self._episodes = num_envs, _Episodes(blueprint, num_envs)
        self.act_names, self.feature_names = blueprint.act_names, blueprint.feature_names
        self.horizon = blueprint.spec.horizon
        self._most_steps = self.horizon + 1 if max_episode_steps in (None, -1) else max_episode_steps
        self.single_observation_space = self._episodes.observation_space
        self.single_action_space = self._episodes.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._ended, self._steps = np.zeros(num_envs, bool), np.zeros(num_envs, int)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[np.ndarray, Info]:
        """As in Gymnasium's own vectors, one seed stands for itself and those after it."""
        if isinstance(seed, int):
            super().reset(seed=seed)
            seed = range(seed, seed + self.num_envs)
        if seed is not None and len(seed) != self.num_envs:
            raise RejoinderError(f"{len(seed)} seeds for {self.num_envs} environments. Give one each.")
        self._restart((options or {}).get("reset_mask"), () if seed is None else seed)
        return self._episodes.features, self._info()

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        outcome = self._episodes.step(actions, ~self._ended)
        self._steps += 1
        if self._ended.any():
            self._restart(self._ended.copy())
        terminated, truncated = _endings(outcome)
        truncated |= self._steps >= self._most_steps
        self._ended = terminated | truncated
        info = self._info(is_success=outcome.success, fault=outcome.fault)
        for number, scores in self._episodes.scores(self._ended).items():
            self._add_info(info, scores, number)
        return self._episodes.features, np.asarray(outcome.reward, float), terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        return self._episodes.action_masks()

    def _restart(self, which: np.ndarray | None, seeds: Sequence[int | None] = ()) -> None:
        self._episodes.restart(which, seeds)
        self._ended[... if which is None else which] = self._steps[... if which is None else which] = 0

    def _info(self, **entries: Any) -> Info:
        """Each entry comes with Gymnasium's mask of the environments that have it: all of them."""
        entries["action_mask"] = self._episodes.mask.astype(np.int8)
        return entries | {f"_{key}": np.ones(self.num_envs, bool) for key in entries}


def _endings(outcome: Outcome) -> tuple[np.ndarray, np.ndarray]:
    truncated = np.asarray(outcome.ending == Ending.TIMED_OUT)
    return np.asarray(outcome.ending != Ending.NONE) & ~truncated, truncated


@program
def _reset(env: Environment, seeds: Array) -> Any:
    return lanewise(env.reset)(chance.fold(seeds, 0))


@program
def _step(env: Environment, states: Any, acts: Array, seeds: Array) -> tuple[Any, Outcome]:
    return lanewise(env.step)(states, acts.T, chance.fold(seeds, 0))


@program
def _observe(env: Environment, states: Any) -> Observation:
    return from_lanes(lanewise(env.observe)(states))


@program
def _score(env: DialogueEnvironment, states: Any) -> Any:
    return from_lanes(lanewise(env.score)(states))


@program
def _select(which: Array, chosen: Any, other: Any) -> Any:
    return jax.tree.map(lambda a, b: jnp.where(which, a, b), chosen, other)


make_dialogue, make_dialogues = partial(Single, dialogue), partial(Vector, dialogue)
make_interrogation, make_interrogations = partial(Single, interrogation), partial(Vector, interrogation)
for _id, _maker in ((DIALOGUE, "make_dialogue"), (INTERROGATION, "make_interrogation")):
    _name, _version = _id.split("-v")
    for _known in range(1, int(_version) + 1):  # an older id gives today's world, and Gymnasium warns of it
        gymnasium.register(
            f"{_name}-v{_known}", f"{__name__}:{_maker}", vector_entry_point=f"{__name__}:{_maker}s"
        )
