"""A task made ready for simulated dialogues: where policies are trained and judged."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from typing import TypeVar

import numpy as np

from rejoinder.arrays.compilation import resident
from rejoinder.dialogue.environment.core import DialogueEnvironment, DialogueState
from rejoinder.dialogue.environment.errors import Noise, errors_of
from rejoinder.dialogue.replay import Replay, replay
from rejoinder.dialogue.rules.registry import rules_named
from rejoinder.dialogue.simulation import BATCH, Dialogues, Played, Player
from rejoinder.dialogue.users import user_class
from rejoinder.dialogue.world import World
from rejoinder.learn import chance
from rejoinder.learn.environment import Turns
from rejoinder.learn.rollout import Flow
from rejoinder.tasks.corpora.privacy import without_private_logs
from rejoinder.tasks.corpus import Dialogue, Split
from rejoinder.tasks.goals import Goal, playable_goals
from rejoinder.tasks.sampling import ENOUGH_GOALS, sample_goals
from rejoinder.tasks.task import Domain, Task

_SELECTION_SEED = 1
Result = TypeVar("Result")


class Simulator:
    def __init__(self, task: Task, rules: str = "guided") -> None:
        self.logged = task
        """With its logs' text and private values, which `task` lacks and a run must not keep."""
        self.task = without_private_logs(task)
        self.world = World.of(self.task)
        self.rules = rules_named(rules)
        self.spec = self.world.spec(self.rules)
        self.user = cache(lambda name, training: user_class(name).of(self.task, training))
        self._replays: dict[Split, Replay | None] = {}
        self._siblings = {rules: self}

    def under(self, rules: str) -> "Simulator":
        """The same task's simulator under these rules."""
        if rules not in self._siblings:
            self._siblings[rules] = Simulator(self.logged, rules)
        return self._siblings[rules]

    def environment(
        self,
        user: str,
        goals: Goal,
        training: bool,
        noise: Noise = 0,
        noisy_share: float = 1,
        read_back: bool | None = None,
    ) -> DialogueEnvironment:
        errors = errors_of(self.task, noise, training)
        goals = goals.select(np.arange(BATCH) % len(goals.want))  # one size means one compilation
        return resident(
            DialogueEnvironment.of(
                self.world, self.user(user, training), goals, errors, noisy_share, self.rules, read_back
            )
        )

    def sample_goals(self, count: int, seed: int, purpose: int, among: Sequence[Domain] = ()) -> Goal:
        """Goals to learn from. Purposes give independent samples."""
        return sample_goals(self.task, count, int(chance.root(seed, purpose)), among, curious=True)

    @cached_property
    def selection_goals(self) -> Goal:
        logged = playable_goals(self.task, [dialogue.goal for dialogue in self.task.split("selection")])
        return logged if len(logged.want) >= ENOUGH_GOALS else sample_goals(self.task, BATCH, _SELECTION_SEED)

    def replay(self, split: Split) -> Replay | None:
        if split not in self._replays:
            shown = shown_in(self.task, split)
            self._replays[split] = replay(self.task, self.world, shown, self.rules, curated=split == "train")
        return self._replays[split]


def shown_in(task: Task, split: Split) -> list[Dialogue]:
    """The dialogues that show what an agent does. Some corpora label the user's acts alone."""
    return [dialogue for dialogue in task.split(split) if dialogue.demonstrates]


def openings(env: DialogueEnvironment, goals: Goal, batch: int, seed: int) -> DialogueState:
    """One batch of the dialogues that `play_goals` opens, as NumPy arrays."""
    return Dialogues(env).open(goals, batch, seed).states.batch_first()


def play_goals(
    env: DialogueEnvironment, player: Player, goals: Goal, count: int, seed: int
) -> Iterator[Played]:
    """So many dialogues, a batch at a time."""
    return _by_batch(Dialogues.play, env, player, goals, count, seed)


def demonstrate_goals(env: DialogueEnvironment, player: Player, goals: Goal, count: int) -> Iterator[Turns]:
    """The turns that `play_goals` has with the seed 0."""
    return _by_batch(Dialogues.demonstrate, env, player, goals, count, 0)


def _by_batch(
    play: Callable[[Dialogues, Player, Flow, np.ndarray], Result],
    env: DialogueEnvironment,
    player: Player,
    goals: Goal,
    count: int,
    seed: int,
) -> Iterator[Result]:
    dialogues = Dialogues(env, player.policy)
    dialogues.prepare(player)
    for batch, first in enumerate(range(0, count, BATCH)):
        opened = dialogues.open(goals, batch, seed, min(BATCH, count - first))
        yield play(dialogues, player, opened, chance.root(seed, 10**6 + batch))
