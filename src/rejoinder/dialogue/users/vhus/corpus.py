"""Logged dialogues as the learned user's examples."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Bool

from rejoinder.arrays.compilation import program
from rejoinder.dialogue.formats.reading import LogCoder
from rejoinder.dialogue.ontology import NONE
from rejoinder.dialogue.turns import Action, UserTurn, no_action, silent_system, silent_user
from rejoinder.dialogue.users.vhus.tags import Cues, Progress, Tokens, listen, no_progress, remember, tag
from rejoinder.dialogue.world import World
from rejoinder.errors import RejoinderError
from rejoinder.learn import trees
from rejoinder.tasks.corpus import Dialogue, Split
from rejoinder.tasks.goals import Goal, encode_goals
from rejoinder.tasks.task import Task


class Examples(NamedTuple):
    """The users' turns, flat and dialogue after dialogue."""

    cues: Cues
    tokens: Tokens
    first: Bool[Array, " turns"]
    last: Bool[Array, " turns"]
    """A dialogue's true last turn, and no other, is its end."""


def logs_of(task: Task, split: Split) -> list[Dialogue]:
    """The dialogues that show a user at work on a known goal."""
    logs = [d for d in task.split(split) if d.goal and any(turn.speaker == "user" for turn in d.turns)]
    if not logs:
        raise RejoinderError(
            f"{task.name}: the learned user (vhus) needs logged dialogues with goals, and the {split} split "
            "has none. Add some under `dialogues` in the task file, or use the agenda user."
        )
    return logs


def read_examples(task: Task, world: World, logs: Sequence[Dialogue], deaf: bool = False) -> Examples:
    """With `deaf`, as if the system had never said anything."""
    lengths = np.array([sum(turn.speaker == "user" for turn in dialogue.turns) for dialogue in logs])
    total, row = int(lengths.sum()), 0
    said, acts = silent_user(world, total), no_action(world, total)
    values = np.full((total, world.fields), NONE, np.int32)
    for dialogue, end in zip(logs, lengths.cumsum(), strict=True):
        coder = LogCoder(task)
        for turn in dialogue.turns:
            if turn.speaker == "user":
                coder.read_user(turn.acts, UserTurn(*(part[row, ...] for part in said)))
                row += 1
            elif row < end and not deaf:
                for each, text in coder.read_system(turn.acts, Action(*(part[row] for part in acts))):
                    # A value in words that the task does not know gets the benefit of the doubt.
                    values[row, each.number] = each.vocabulary.code(text) or NONE

    index = np.repeat(np.arange(len(logs)), lengths)
    goals = encode_goals(task, [dialogue.goal for dialogue in logs]).select(index)
    first = np.diff(index, prepend=-1) > 0
    cues, tokens = _tagged(world, goals, acts, values, said, first)
    return Examples(cues, tokens, first, np.roll(first, -1))  # type: ignore[arg-type]


@program
def _tagged(
    world: World, goals: Goal, acts: Action, values: Array, said: UserTurn, first: Array
) -> tuple[Cues, Tokens]:
    def step(progress: Progress, turn: tuple) -> tuple[Progress, tuple[Cues, Tokens]]:
        goal, acts, values, said, first = turn
        reply = silent_system(world)._replace(acts=acts, values=values)
        progress, cues = listen(world, goal, trees.where(first, no_progress(world), progress), reply)
        tokens = tag(world, goal, said)
        return remember(world, progress, tokens & cues.sayable), (cues, tokens)

    return jax.lax.scan(step, no_progress(world), (goals, acts, values, said, first))[1]
