"""Adapt the reader to a task's own logs."""

import random
from pathlib import Path

import numpy as np

from rejoinder.agent.sources import open_sources
from rejoinder.talk.understanding.encoder import Encoder, default_encoder
from rejoinder.talk.understanding.examples import Example, logged_examples, own_lexicons
from rejoinder.talk.understanding.fitting import BATCH, fit, lessons_of, rates_for
from rejoinder.talk.understanding.generator import generated_examples
from rejoinder.talk.understanding.labels import Reading
from rejoinder.talk.understanding.network import WORD_TABLE, Weights
from rejoinder.talk.understanding.reader import ADAPTED, Reader, write_weights
from rejoinder.tasks.task import Task

MOST_DIALOGUES = 300
"""Of the training split, drawn at random. More would slow `train`, and teach little."""
_CORPORA = ("multiwoz", "sgd")
"""The tasks whose logs the shipped weights have learned from."""
_REPLAYED, _FEWEST_STEPS, _MOST_STEPS = 1200, 120, 300


def store_adapted_reader(task: Task, folder: Path) -> None:
    """Write weights into a run's folder, if the task's logs have anything to teach.

    The weights that belong to particular words are left as they are, so that they tell nothing of the text.
    """
    has_text = any(turn.text and turn.speaker == "user" for d in task.split("train") for turn in d.turns)
    if has_text and task.name not in _CORPORA and (weights := adapted_weights(task, default_encoder())):
        write_weights(folder / ADAPTED, weights)


def adapted_weights(task: Task, encoder: Encoder) -> Weights | None:
    """Misread turns make a quarter of the lessons. Generated ones keep the reader from forgetting."""
    dialogues, reader = task.split("train"), Reader(task, open_sources(task), encoder)
    # The server exports them in the order of their random ids.
    dialogues = sorted(dialogues, key=lambda dialogue: [turn.text or "" for turn in dialogue.turns])
    dialogues = random.Random(0).sample(dialogues, min(len(dialogues), MOST_DIALOGUES))
    logged = list(logged_examples(task, dialogues, own_lexicons(task, encoder)))
    misread = [e for e in logged if _differs(reader.read(e.text, e.lexicons, e.situation), e)]
    if not misread:
        return None
    kept = lessons_of([*logged, *generated_examples(_REPLAYED, encoder)], encoder)
    taught = lessons_of(misread * max(1, len(kept) // 3 // len(misread)), encoder)
    steps = int(np.clip(32 * len(misread) // BATCH, _FEWEST_STEPS, _MOST_STEPS))
    weights = fit(
        kept + taught, rates_for(steps, 1e-3), start=reader.weights, frozen=[WORD_TABLE], lengths=(16,)
    )
    return weights | {"temperatures": reader.weights["temperatures"]}


def _differs(reading: Reading, example: Example) -> bool:
    """Whether the reading lacks a label of the example, or has one that the example rules out."""

    def labels(reading: Reading) -> set[tuple[object, str]]:
        found: set[tuple[object, str]] = {(m.key, "outside") for m in reading.mentions}
        found |= {("", move) for move, chance in reading.moves.items() if chance > 0.5}
        return found | {label for label, chance in reading.marks.items() if chance > 0.5}

    found, right = labels(reading), labels(example.reading)
    roles = {(m.key, m.role) for m in example.reading.mentions if m.role} - {m[2:4] for m in reading.mentions}
    return bool(roles or right - found) or any(example.trust.get(label, 1) for _, label in found - right)
