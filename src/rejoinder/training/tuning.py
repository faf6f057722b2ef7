"""Tuning the script, so that the control is as strong as its choices allow."""

from functools import cache

import numpy as np

from rejoinder.dialogue.environment.errors import READER, Noise
from rejoinder.dialogue.expert import Manner, script_for
from rejoinder.dialogue.simulation import Dialogues, script_player
from rejoinder.dialogue.turns import DOUBTS
from rejoinder.learn import chance
from rejoinder.learn.networks import Policy
from rejoinder.training.simulator import Simulator

CHOICES = Manner(
    many=(1, 4, 16, 64, 10**9),
    questions=(1, 2, 3, 9),
    least_wishes=(0, 1, 2, 3, 9),
    least_on_poor_line=(0, 1, 2, 3, 9),
    patience=(1, 2, 3, 5, 40),
    checks_under=(0, 0.6, 0.8, 0.95, 1),
    lists_up_to=(0, 3, 16, 10**9),
    counts=(0, 1),
    relaxes=(0, 1),
    asks_again=(0, 1, 2, 9),
    least_after_gap=(0, 1, 2, 3, 9),
    most_burden=(7, 11, 15, 20, 99),
    halving_first=(0, 1),
    names=(0, 1),
    asks_for_name=(0, 1),
)


def tune_script(
    simulator: Simulator, beside: Policy, user: str = "shopper", noise: Noise = 0.3, batches: int = 3
) -> Manner:
    """Change one choice at a time while that raises strict success on the selection goals, or ties sooner.

    A batch is 1,000 dialogues. With the reader's errors, the script checks only the most doubtful wishes,
    as more would put a needless check into over one plain conversation in ten.
    """
    goals = simulator.selection_goals
    dialogues = Dialogues(simulator.environment(user, goals, False, noise), beside)
    opened = [dialogues.open(goals, batch, 0) for batch in range(batches)]

    @cache
    def merit(manner: Manner) -> tuple[float, float]:
        player = script_player(beside, manner)
        played = [dialogues.play(player, one, chance.root(0, n), False) for n, one in enumerate(opened)]
        successes = np.sum([each.scores.strict_success for each in played])
        return successes, -np.sum([each.episodes.final.turn for each in played])

    choices = CHOICES
    if noise == READER:
        choices = choices._replace(checks_under=[each for each in choices.checks_under if each <= DOUBTS[0]])
    best, before = script_for(noise), None
    while best != before:
        before = best
        for name, values in choices._asdict().items():
            best = max([best, *(best._replace(**{name: value}) for value in values)], key=merit)
    return best
