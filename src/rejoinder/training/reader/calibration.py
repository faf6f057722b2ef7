"""The temperatures at which the network's chances are right, on businesses that it did not learn from."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from rejoinder.talk.understanding.reader import Weights
from rejoinder.training.reader.examples import Example
from rejoinder.training.reader.lessons import lesson_of


def temperatures(weights: Weights, examples: Sequence[Example]) -> np.ndarray:
    """For each part of `Scores`, the one that makes the labels likeliest."""
    mentioned, begins, labels, moves, domains = [], [], [], [], []
    for inputs, targets in map(lesson_of, examples):
        scores = weights.network(inputs, weights.states(inputs))
        is_inside = ~targets.allowed[:, 0]
        mentioned.append((scores.mentioned[1:], is_inside[1:]))
        begins.append((scores.begins[is_inside], targets.begins[is_inside]))
        labels.append((scores.labels[is_inside], targets.allowed[is_inside, 1:]))
        moves.append((scores.moves, targets.moves))
        domains.append((scores.domains, targets.domain))
    return np.array([_binary(mentioned), _binary(begins), _choice(labels), _binary(moves), _choice(domains)])


def _binary(pairs: list[tuple[np.ndarray, np.ndarray]]) -> float:
    logits, truths = map(np.concatenate, zip(*pairs, strict=True))
    return _least(lambda by: (np.logaddexp(0, logits / by) - truths * logits / by).sum())


def _choice(pairs: list[tuple[np.ndarray, np.ndarray]]) -> float:
    return _least(
        lambda by: -sum(log_softmax(logits / by, -1)[right].sum() for logits, right in pairs if logits.size)
    )


def _least(loss: Callable[[float], float]) -> float:
    return float(minimize_scalar(loss, bounds=(0.5, 4), options={"xatol": 0.02}).x)
