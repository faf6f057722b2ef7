"""The contract that every simulated user meets."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

import equinox as eqx
from jaxtyping import Array, Bool

from rejoinder.dialogue.turns import SystemTurn, UserTurn
from rejoinder.dialogue.world import World
from rejoinder.learn.chance import Seed
from rejoinder.tasks.goals import Goal
from rejoinder.tasks.task import Task


class User(eqx.Module):
    version: ClassVar[int] = 1
    """Changes whenever the user's behaviour does."""

    @classmethod
    @abstractmethod
    def of(cls, task: Task, training: bool) -> Self:
        """The user for a task. It may learn from the training split, and hold some behaviour out."""

    def adapt(self, world: World, goal: Goal, seed: Seed) -> Goal:
        """What this user makes of `goal`, and is scored by. `start` gets the same seed."""
        return goal

    @abstractmethod
    def start(self, world: World, goal: Goal, noisy: Bool[Array, ""], seed: Seed) -> Any:
        """The user's state, a tree of arrays whose types and shapes `respond` keeps.

        `noisy` says whether they may be misheard.
        """

    @abstractmethod
    def respond(
        self, world: World, goal: Goal, state: Any, reply: SystemTurn, seed: Seed
    ) -> tuple[Any, UserTurn, Bool[Array, ""]]:
        """The next state, the user's turn, and whether they hang up in its place.

        The opening turn responds to a silent system. A turn that `closes` is the user's last.
        """

    def expects_read_back(self, state: Any) -> Any:
        """Whether bookings should await this user's yes to `SystemTurn.proposed`, or be made at once."""
        return False

    def traits(self, state: Any) -> dict[str, Bool[Array, "*batch"]]:
        """Named properties of the dialogues' users, which evaluation reports scores by."""
        return {}
