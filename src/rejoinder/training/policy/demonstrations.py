"""What a dialogue policy is shown: logged dialogues, and the scripted expert's where there are none."""

import jax
import numpy as np

from rejoinder.dialogue.environment.core import DialogueEnvironment
from rejoinder.dialogue.expert import EXPERT, SCRIPT_FOR_READER
from rejoinder.dialogue.replay import replay
from rejoinder.dialogue.simulation import BATCH, Player, script_player
from rejoinder.learn import trees
from rejoinder.learn.environment import Turns
from rejoinder.learn.networks import Policy
from rejoinder.tasks.task import Domain, Task
from rejoinder.training.simulator import Simulator, demonstrate_goals, shown_in

LEAST_LOGGED = 10
"""Dialogues that must raise a domain for the logs to count as covering it."""
SCRIPTED_PER_DOMAIN = 250
SCRIPTED_BESIDE_LOGS = 20
SIGNS_OF_TROUBLE = ("poor line", "topic has a gap")


def uncovered_domains(task: Task) -> list[Domain]:
    raised = [
        {act[1] for turn in dialogue.turns for act in turn.acts} for dialogue in shown_in(task, "train")
    ]
    found = [{task.find(name) for name in names} for names in raised]
    return [domain for domain in task.domains if sum(domain in each for each in found) < LEAST_LOGGED]


def demonstration_notes(task: Task) -> list[str]:
    uncovered = uncovered_domains(task)
    if not shown_in(task, "train"):
        return ["The task has no logged dialogues, so its demonstrations are scripted."]
    names = ", ".join(domain.name for domain in uncovered)
    return [f"The logs hardly cover {names}, so scripted dialogues are added there."] * bool(uncovered)


def gather_demonstrations(
    simulator: Simulator, env: DialogueEnvironment, blank: Policy, limit: int | None
) -> Turns:
    """The same for every seed. `limit` keeps that many logged dialogues, or scripted ones if there are none.

    `blank` is any policy of the method's shapes, so that the expert shares evaluation's compiled program.
    """
    task, uncovered = simulator.task, uncovered_domains(simulator.task)
    logged = (
        replay(task, simulator.world, shown_in(task, "train")[:limit], simulator.rules, curated=True)
        if limit
        else simulator.replay("train")
    )
    parts = [logged.turns] if logged else []
    if uncovered:
        covered = len(uncovered) < len(task.domains)
        count = len(uncovered) * (SCRIPTED_BESIDE_LOGS if covered else SCRIPTED_PER_DOMAIN)
        if limit:
            count = max(1, count * limit // max(len(shown_in(task, "train")), limit)) if logged else limit
        goals = simulator.sample_goals(max(count, BATCH), 0, purpose=11, among=uncovered)
        manner = (
            EXPERT._replace(checks_under=SCRIPT_FOR_READER.checks_under) if env.errors.in_chat else EXPERT
        )
        parts += demonstrate_goals(env, script_player(blank, manner), goals, count)
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)


def with_recoveries(
    shown: Turns, simulator: Simulator, env: DialogueEnvironment, script: Player, count: int
) -> Turns:
    """Logs show no misunderstanding. This adds the script's turns after one, from so many dialogues."""
    goals = simulator.sample_goals(max(count, BATCH), 0, purpose=15)
    signs = np.isin(simulator.rules.feature_names(simulator.task), SIGNS_OF_TROUBLE)
    parts = [shown]
    for turns in demonstrate_goals(env, script, goals, count):
        parts.append(trees.take(turns, np.flatnonzero(turns.seen.features[:, signs].any(1))))
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)
