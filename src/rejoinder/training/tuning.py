"""Tuning the script, so that the control is as strong as its choices allow."""

import numpy as np

from rejoinder.dialogue.expert import SCRIPT, Manner
from rejoinder.dialogue.simulation import Player
from rejoinder.learn.networks import Policy
from rejoinder.training.evaluation.policies import evaluate_policy
from rejoinder.training.simulator import Simulator

CHOICES = Manner(
    many=(1, 4, 16, 64, 10**9),
    questions=(1, 2, 3, 9),
    least_wishes=(0, 1, 2, 3, 9),
    least_on_poor_line=(0, 1, 2, 3, 9),
    patience=(1, 2, 3, 5, 40),
    checks_under=(0, 0.6, 0.8, 0.95),
    lists_up_to=(0, 3, 16, 10**9),
    counts=(0, 1),
    relaxes=(0, 1),
    asks_again=(0, 1, 2, 9),
)


def tune_script(
    simulator: Simulator, beside: Policy, user: str = "shopper", noise: float = 0.3, dialogues: int = 3000
) -> Manner:
    """Change one choice at a time while that raises strict success on the selection goals, or ties sooner."""
    goals = simulator.selection_goals
    env, merits = simulator.environment(user, goals, False, noise), dict[Manner, tuple[float, float]]()

    def merit(manner: Manner) -> tuple[float, float]:
        if manner not in merits:
            player = Player(beside, np.True_, np.array(manner, np.float32))
            scores = evaluate_policy(simulator, env, player, goals, dialogues)
            merits[manner] = scores["strict_success"], -scores["turns"]
        return merits[manner]

    best, before = SCRIPT, None
    while best != before:
        before = best
        for name, values in CHOICES._asdict().items():
            best = max([best, *(best._replace(**{name: value}) for value in values)], key=merit)
    return best
