"""What the VRB paper argues from, on runs that are already trained. See docs/bare.md.

python learned_reward.py signal RUN...          What each run's estimator gives its policy to learn from.
python learned_reward.py pair PPO_RUN VRB_RUN   One goal under a hand-made and under a learned reward.
"""

import argparse

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree

from rejoinder.dialogue.controls import CoinFlips
from rejoinder.dialogue.simulation import BATCH, Played, Player
from rejoinder.learn import chance, trees
from rejoinder.learn.environment import Ending, Turns
from rejoinder.learn.networks import NetworkPolicy
from rejoinder.learn.observation import Observation
from rejoinder.learn.weights import load_tree
from rejoinder.runs.dialogue import evaluation_goals, rules_of, task_of
from rejoinder.runs.folder import ESTIMATOR, Run
from rejoinder.runs.migration import migration_of
from rejoinder.runs.models import load_policy, load_reward, method_of
from rejoinder.tasks.goals import ABSENT
from rejoinder.training.simulator import Simulator, play_goals
from rejoinder.training.transcripts import format_transcript, transcribe

TURNS = 2048
"""In each of the two batches whose gradients are compared."""


class Exploring(CoinFlips):
    """A policy that draws its acts, as it does in training."""

    policy: NetworkPolicy

    def __call__(self, seen: Observation, places: jax.Array, seeds: jax.Array) -> jax.Array:
        return jax.vmap(self.policy.explore)(seen, chance.fold(seeds, places))[0]


def play(run: Run, explores: bool) -> tuple[Simulator, NetworkPolicy, Played]:
    simulator = Simulator(task_of(run), rules_of(run))
    goals, policy = evaluation_goals(run, simulator.task), load_policy(run, simulator.spec)
    env = simulator.environment(run.record.options["user"], goals, False)
    player = Player(Exploring(policy) if explores else policy)
    return simulator, policy, next(play_goals(env, player, goals, BATCH, 0))


@jax.jit
def policy_gradient(policy: NetworkPolicy, turns: Turns, reward: jax.Array) -> jax.Array:
    """Of a turn's own reward, as a unit vector."""

    def gain(policy: NetworkPolicy) -> jax.Array:
        return ((reward - reward.mean()) * policy.log_prob(turns.seen, turns.action)).mean()

    gradient = ravel_pytree(jax.grad(gain)(policy))[0]
    return gradient / (jnp.linalg.norm(gradient) + 1e-12)


def signal(run: Run) -> dict[str, float]:
    simulator, policy, played = play(run, explores=True)
    method = method_of(run)
    blank = method.blank_estimator(simulator.spec, chance.root(0))
    if blank is None:
        raise SystemExit(f"{run.path}: {run.record.method} learns no estimator. Name a run of VRB or GDPL.")
    estimator = load_tree(run.path / ESTIMATOR, blank, migration_of(run))[0]
    turns = trees.take(played.episodes.turns, played.episodes.real)
    rows = np.random.default_rng(0).permutation(len(turns.number))
    one, other = (trees.take(turns, half[:TURNS]) for half in np.array_split(rows, 2))

    def log_d(turns: Turns, action: jax.Array) -> jax.Array:
        return method.log_d(estimator, policy, turns._replace(action=action))

    slopes = jax.grad(lambda action: log_d(one, action).sum())(one.action.astype(np.float32))
    gradients = [policy_gradient(policy, half, log_d(half, half.action)) for half in (one, other)]
    return {
        "at the floor": (log_d(one, one.action) <= method.settings.reward_floor).mean(),
        "slope": jnp.linalg.norm(slopes, axis=-1).mean(),
        "agreement": gradients[0] @ gradients[1],
    }


def pair(hand_made: Run, learned: Run) -> None:
    """The goal is the first for one domain whose first choice has no match, or else the first of all."""
    for run in (hand_made, learned):
        simulator, _, played = play(run, explores=False)
        episodes, final = played.episodes, played.episodes.final
        one_domain = (final.goal.order != ABSENT).sum(-1) == 1
        number = int(np.argmax(one_domain & (final.goal.first != final.goal.want).any(-1)))
        turns = trees.take(episodes.turns, np.s_[: final.turn[number], number])
        log_d = load_reward(learned, simulator.spec)(turns)
        print(f"{run.record.method}:\n{format_transcript(transcribe(simulator.task, played, number, log_d))}")
        print(f"hand-made return {turns.outcome.reward.sum():.1f}, mean log D {log_d.mean():.2f}")
        too_early = (final.ending == Ending.COMPLETED) & ~played.scores.success
        print(f"Of {BATCH} dialogues, {too_early.sum()} closed with the goal unmet.")
        print(f"A dialogue has {played.scores.false_alarms.mean():.2f} unrequested facts.\n")


def main(*arguments: str) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["signal", "pair"])
    parser.add_argument("runs", nargs="+", type=lambda path: Run.open(path, "dialogue"))
    given = parser.parse_args(arguments or None)
    if given.action == "signal":
        for run in given.runs:
            print(f"{run.path}:", ", ".join(f"{name} {value:.3f}" for name, value in signal(run).items()))
    elif len(given.runs) == 2 and rules_of(given.runs[0]) == rules_of(given.runs[1]):
        pair(*given.runs)
    else:
        parser.error("name two runs under the same rules.")


if __name__ == "__main__":
    main()
