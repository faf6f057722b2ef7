"""Logged dialogues run through the tracker, to become turns of the same shapes as a rollout's."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from rejoinder.arrays.compilation import brief_program, resident, setup_program
from rejoinder.arrays.lanes import from_lanes, lanewise
from rejoinder.arrays.packing import Packed, join, take
from rejoinder.dialogue.formats.reading import LogCoder
from rejoinder.dialogue.ontology import NONE
from rejoinder.dialogue.rules.registry import GUIDED, Rules
from rejoinder.dialogue.tracking.hearing import hear
from rejoinder.dialogue.tracking.tracker import Tracker, blank_tracker, note
from rejoinder.dialogue.turns import Action, UserTurn, no_action, pack, silent_user
from rejoinder.dialogue.world import World
from rejoinder.learn.environment import Ending, Outcome, Turns
from rejoinder.learn.observation import Observation
from rejoinder.tasks.corpus import Dialogue
from rejoinder.tasks.task import Task

BATCH = 256


class Replay(NamedTuple):
    """The system turns of some dialogues, flat and in order."""

    turns: Turns
    """With each action as the policy would have had to choose it."""
    said: np.ndarray
    """The acts that were logged, allowed or not."""
    trackers: Packed
    dialogue: np.ndarray
    """The index of each turn's dialogue."""


def replay(
    task: Task, world: World, dialogues: Sequence[Dialogue], rules: Rules = GUIDED, curated: bool = False
) -> Replay | None:
    """None if the dialogues hold no system turn. If `curated`, they are as a learner is shown them."""
    lengths = np.array([sum(turn.speaker == "system" for turn in d.turns) for d in dialogues], int)
    total = int(lengths.sum())
    if not total:
        return None
    heard, said = silent_user(world, total + 1), no_action(world, total + 1)
    row = 0
    for dialogue, length in zip(dialogues, lengths, strict=True):
        coder, end = LogCoder(task), row + length
        for turn in dialogue.turns:
            if turn.speaker == "system":
                coder.read_system(turn.acts, Action(*(part[row] for part in said)))
                row += 1
            elif row < end:
                coder.read_user(turn.acts, UserTurn(*(part[row, ...] for part in heard)))

    starts, device_world = lengths.cumsum() - lengths, resident(world)
    logged = Packed.of_rows((heard, said))
    by_length = np.argsort(-lengths, kind="stable")
    found, places = [], []
    for batch in np.pad(by_length, (0, -len(lengths) % BATCH), mode="edge").reshape(-1, BATCH):
        trackers = _blank_trackers(device_world)
        for number in range(lengths[batch].max()):
            real = number < lengths[batch]
            rows = np.where(real, starts[batch] + number, total)  # the last row is silent padding
            trackers, result = _replay_turns(
                rules, device_world, trackers, take(logged, rows), np.bool_(curated)
            )
            found.append(result)
            places.append(rows)
    order = np.unique(np.concatenate(places), return_index=True)[1][:total]
    seen, action, trackers = take(join(jax.device_get(found)), order)

    index = np.repeat(np.arange(len(lengths)), lengths)
    number = (np.arange(total) - starts[index]).astype(np.int32)
    ending = np.where(number == lengths[index] - 1, Ending.COMPLETED, Ending.NONE).astype(np.int32)
    zeros = np.zeros(total, np.float32)
    outcome = Outcome(ending, zeros, zeros, ending != Ending.NONE)  # type: ignore[arg-type]
    turns = Turns(seen, action, np.roll(seen.features, -1, 0), outcome, number, zeros)  # type: ignore[arg-type]
    return Replay(turns, np.asarray(pack(world, said))[:total], trackers, index)


@brief_program
def _blank_trackers(world: World) -> Packed:
    return Packed.of(jax.tree.map(lambda leaf: jnp.repeat(leaf[..., None], BATCH, -1), blank_tracker(world)))


@setup_program
def _replay_turns(
    rules: Rules, world: World, trackers: Packed, turns: Packed, curated: jax.Array
) -> tuple[Packed, tuple[Observation, jax.Array, Packed]]:
    def one(tracker: Tracker, heard: UserTurn, said: Action) -> tuple[Tracker, tuple]:
        # The log shows the desk's answer only through the system's NoBook.
        tracker = hear(world, tracker, heard)._replace(full=said.no_booking & world.bookable)
        seen, action = rules.observe(world, tracker), rules.imitate(world, tracker, said)
        if rules.curate:
            action = jnp.where(curated, rules.curate(world, tracker, action), action)
        reply = rules.ground(world, tracker, action)
        # People also book when the labels have missed a detail, and that booking stands.
        books = said.book & world.bookable & (tracker.focus != NONE)
        reply = reply._replace(acts=reply.acts._replace(book=books))
        return note(world, tracker, reply), (seen, action, tracker)

    after, (seen, action, before) = lanewise(one)(trackers.unpack(), *turns.unpack())
    return Packed.of(after), (from_lanes(seen), action.T, Packed.of(before))
