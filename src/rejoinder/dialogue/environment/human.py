"""The scores of logged dialogues themselves, by the same function that scores a policy's."""

from collections.abc import Sequence

import jax
import numpy as np

from rejoinder.arrays.compilation import brief_program
from rejoinder.arrays.lanes import over_batch
from rejoinder.dialogue.environment.scores import Score, score, summarise
from rejoinder.dialogue.formats.reading import LogCoder
from rejoinder.dialogue.ontology import NONE
from rejoinder.dialogue.tracking.tracker import Tracker, blank_tracker
from rejoinder.dialogue.turns import UserTurn, no_action, silent_user
from rejoinder.dialogue.world import World
from rejoinder.learn import trees
from rejoinder.tasks.corpus import Dialogue
from rejoinder.tasks.goals import ABSENT, Goal, encode_goals
from rejoinder.tasks.task import Domain, Task
from rejoinder.tasks.values import UNSET, is_blank

_UNREADABLE = 2**30


def score_logs(task: Task, dialogues: Sequence[Dialogue]) -> dict[str, float]:
    turns = np.array([sum(turn.speaker == "system" for turn in dialogue.turns) for dialogue in dialogues])
    return summarise(score_each(task, dialogues), turns)


def score_each(task: Task, dialogues: Sequence[Dialogue]) -> Score:
    """Strict success is a lower bound here: a value in words that the table does not use counts as false."""
    world, goals = World.of(task), encode_goals(task, [dialogue.goal for dialogue in dialogues])
    blank = jax.device_get(brief_program(blank_tracker)(world))
    records = jax.tree.map(lambda leaf: np.repeat(leaf[None], len(dialogues), 0), blank)
    for number, dialogue in enumerate(dialogues):
        _record(task, world, dialogue, goals.select(number), trees.take(records, number))

    @brief_program
    def score_all(world: World, goals: Goal, records: Tracker) -> object:
        return over_batch(lambda goal, record: score(world, goal, record, np.True_))(goals, records)  # type: ignore[arg-type]

    return jax.device_get(score_all(world, goals, records))


def _record(task: Task, world: World, dialogue: Dialogue, goal: Goal, record: Tracker) -> None:
    """Fill `record`, of NumPy arrays, with what the system told and booked."""
    coder, heard, said = LogCoder(task), silent_user(world), no_action(world)
    for turn in dialogue.turns:
        if turn.speaker == "user":
            coder.read_user(turn.acts, heard)
            continue
        for each, text in coder.read_system(turn.acts, said):
            record.told[each.number] = UNSET if is_blank(text) else each.vocabulary.code(text) or _UNREADABLE
    booked = {task.find(name): label for name, label in dialogue.booked.items()}
    for domain in task.domains:
        _record_entity(domain, booked.get(domain), goal, record, heard)


def _record_entity(domain: Domain, booked: str | None, goal: Goal, record: Tracker, heard: UserTurn) -> None:
    """Take the row that suits the goal best, and then what was told, among those that could be meant."""
    columns = [each for each in domain.fields.values() if not each.detail]
    told = [each for each in columns if record.told[each.number] != NONE]
    if goal.order[domain.number] == ABSENT or not (told or booked):
        return
    merit = np.zeros(domain.table.rows)
    for each in told:
        if not domain.has_table:  # the logged desk's answers cannot be checked against ours
            record.told[each.number] = each.cells[0]
        merit += each.cells == record.told[each.number]
    for each in domain.searched:
        want = goal.want[each.number]
        merit += len(columns) * (each.cells >= want if each.ordered else each.cells == want) * (want > UNSET)
    record.spoken[domain.number] = merit.argmax()
    if (
        booked
        and domain.label
        and (named := domain.label.cells == domain.label.vocabulary.code(booked)).any()
    ):
        record.booked[domain.number] = np.where(named, merit, -1).argmax()
    elif not domain.has_table:
        record.booked[domain.number] = 0
    for each in domain.details:
        record.booked_with[each.number] = heard.values[each.number]
