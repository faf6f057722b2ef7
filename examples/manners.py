"""Does the learned reward teach a manner? python manners.py HOUSE [SEEDS [LOGS...]] [--sgd DATA]

HOUSE is `asks` or `lists`, a script whose logs on the town are learned from, or with --sgd a list of SGD's
services. A learner is measured on its own dialogues: by the share of its turns that would have to change
their form for its forms to be as frequent as in the house's held-out logs. See docs/methods.md.
"""

import argparse
import tempfile
from collections import Counter
from copy import copy

import numpy as np

import rejoinder
from rejoinder.dialogue.controls import Echo
from rejoinder.dialogue.expert import EXPERT
from rejoinder.dialogue.replay import replay
from rejoinder.dialogue.simulation import BATCH, Player
from rejoinder.dialogue.turns import Action, no_action, pack
from rejoinder.dialogue.world import World
from rejoinder.runs.models import load_policy
from rejoinder.tasks.corpus import Dialogue, Turn
from rejoinder.tasks.task import Task
from rejoinder.training.simulator import Simulator, play_goals
from rejoinder.training.transcripts import transcribe

HOUSES = {
    "asks": EXPERT._replace(many=1, questions=1, least_wishes=2, counts=0),
    "lists": EXPERT._replace(many=8, questions=2, lists_up_to=8, counts=1),
}
SIDES = "user", "system"
PURE = {"recipe": "pure", "turns": 150_000, "guard": False, "policy_rate": 1e-3}
LEARNERS = {
    "cloning": ("bc", {"width": 64, "cloning_steps": 2000, "cloning_rate": 5e-3}),
    "no estimator": ("vrb", PURE | {"reward": "constant"}),
    "VRB": ("vrb", PURE),
}


def play(simulator: Simulator, player: Player, purpose: int) -> tuple[list[Dialogue], float]:
    """Five hundred dialogues as logs, and their strict success."""
    goals = simulator.sample_goals(BATCH, 0, purpose)
    env = simulator.environment("agenda", goals, training=False)
    played = next(play_goals(env, player, goals, 500, purpose))
    transcripts = (transcribe(simulator.task, played, number)["turns"] for number in range(500))
    logs = [Dialogue([Turn(side, turn[side]) for turn in each for side in SIDES]) for each in transcripts]
    return logs, played.scores.strict_success.mean()


def script(simulator: Simulator, house: str) -> Player:
    return Player(Echo(simulator.spec), np.True_, np.float32(HOUSES[house]))


def with_logs_of(house: str) -> Task:
    """The town with the house's logs. The held-out ones are played with users fitted to the others."""
    town = Simulator(rejoinder.load_task("town"))
    task = copy(town.task)
    task.dialogues = play(town, script(town, house), purpose=20)[0]
    held_out = play(Simulator(task), script(town, house), purpose=21)[0]
    task.dialogues += [Dialogue(dialogue.turns, split="test") for dialogue in held_out]
    return task


def forms(world: World, said: np.ndarray) -> dict[tuple, float]:
    """How often each form of turn is said. A form is how many acts of each kind there are, up to three."""
    kinds = pack(world, Action(*(np.full(len(part), n) for n, part in enumerate(no_action(world)))))
    counts = said @ np.eye(len(Action._fields), dtype=int)[kinds]
    return {form: n / len(said) for form, n in Counter(map(tuple, counts.clip(max=3))).items()}


def measure(simulator: Simulator, player: Player, purpose: int = 22) -> tuple[float, float]:
    """The distance in total variation from the held-out logs, and strict success."""
    world, (logs, success) = simulator.world, play(simulator, player, purpose)
    own = forms(world, replay(simulator.task, world, logs).said)
    logged = forms(world, simulator.replay("test").said)
    return 1 - sum(min(share, logged.get(form, 0)) for form, share in own.items()), success


def learn(simulator: Simulator, method: str, settings: dict, logs: int, seed: int) -> Player:
    with tempfile.TemporaryDirectory() as out:
        options = {"user": "agenda", "noise": 0, "demonstrations": logs, "seed": seed}
        run = rejoinder.train(simulator, method=method, settings=settings, out=out, **options)
        return Player(load_policy(run, simulator.spec))


def show(name: str, results: list[tuple[float, float]]) -> None:
    distances, successes = zip(*results, strict=True)
    each = " ".join(f"{distance:.3f}" for distance in distances)
    print(f"{name:<26}distance {each}  strict success {np.mean(successes):.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("house")
    parser.add_argument("seeds", type=int, nargs="?", default=3)
    parser.add_argument("logs", type=int, nargs="*", default=[30, 500])
    parser.add_argument("--sgd")
    given = parser.parse_args()
    task = rejoinder.load_task(f"sgd:{given.house}", given.sgd) if given.sgd else with_logs_of(given.house)
    if not task.split("test"):
        parser.error("no held-out dialogue is about these services. Name some that dev/ has too.")
    simulator = Simulator(task)
    for house in () if given.sgd else HOUSES:
        show(f"the script that {house}", [measure(simulator, script(simulator, house))])
    for logs in given.logs:
        for name, learner in LEARNERS.items():
            players = (learn(simulator, *learner, logs, seed) for seed in range(given.seeds))
            show(f"{name}, {logs} logs", [measure(simulator, player) for player in players])


if __name__ == "__main__":
    main()
