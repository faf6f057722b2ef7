"""Adapt the reader to a task's own logs. The encoder stays as it is, and the network above it learns."""

import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice
from os import PathLike
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from rejoinder.agent.sources import open_sources
from rejoinder.english.tokens import content_stems
from rejoinder.errors import RejoinderError
from rejoinder.runs.dialogue import task_of
from rejoinder.runs.folder import Run
from rejoinder.talk.understanding.labels import Reading
from rejoinder.talk.understanding.lexicon import Message
from rejoinder.talk.understanding.network import NETWORK, Network, write_network
from rejoinder.talk.understanding.reader import Reader, Weights, weights_in
from rejoinder.talk.understanding.written import Business, businesses
from rejoinder.tasks.corpora.logs import read_logs
from rejoinder.tasks.corpus import Dialogue
from rejoinder.tasks.problems import Problems
from rejoinder.tasks.task import Task
from rejoinder.training.reader.descent import Model, descend, rates
from rejoinder.training.reader.examples import Example, logged_examples, own_lexicons
from rejoinder.training.reader.lessons import Lesson, Shape, batches, lesson_of, narrowed, shuffled
from rejoinder.training.reader.variation import examples_of

MOST_DIALOGUES = 300
"""Of the training split, drawn at random. More would slow `train`, and teach little."""
_CORPORA = ("multiwoz", "sgd")
"""The tasks whose logs the shipped weights have learned from."""
_BUSINESSES, _FEWEST_STEPS, _MOST_STEPS = 20, 100, 300
_BATCH, _PIECES, _WORDS = 16, 88, 32
_MOST_LOOKALIKES, _LOOKALIKE_WEIGHT = 60, 8
_RATE = 5e-4


def adapt_run(run: str | PathLike[str], logs: str | PathLike[str] | None = None) -> bool:
    """Adapt a run's reader anew, to these logs or to its own. False if they had nothing to teach."""
    opened = Run.open(run)
    task = task_of(opened)
    if logs:
        problems = Problems()
        task.dialogues = read_logs(Path(logs), problems, hold_out=False).dialogues
        problems.raise_any()
    if not _has_text(task):
        source = f"{logs} has" if logs else f"{opened.path} keeps"
        raise RejoinderError(
            f'{source} no user turn with both "text" and "acts". Give such logs with --logs.'
        )
    if not (is_adapted := store_adapted_reader(task, opened.path)):
        (opened.path / NETWORK).unlink(missing_ok=True)
    return is_adapted


def store_adapted_reader(task: Task, folder: Path) -> bool:
    """Write weights into a run's folder, if the task's logs have anything to teach."""
    if task.name in _CORPORA or not _has_text(task):
        return False
    weights = weights_in()
    if network := _adapted(task, weights):
        write_network(folder / NETWORK, network, weights.encoder_name)
    return network is not None


def _has_text(task: Task) -> bool:
    turns = (turn for dialogue in task.split("train") for turn in dialogue.turns)
    return any(turn.text and turn.acts and turn.speaker == "user" for turn in turns)


def _adapted(task: Task, weights: Weights) -> Network | None:
    """Misread turns make a quarter of the lessons. Written messages keep the reader from forgetting."""
    rng, reader = random.Random(0), Reader(task, open_sources(task), weights)
    logged = logged_examples(task, _sample(task.split("train"), rng), own_lexicons(task))
    logged = [example for example in logged if len(Message(example.text).words) < _WORDS]
    misread = [each for each in logged if _is_misread(reader, each)]
    if not misread:
        return None
    everyone = businesses(held_out=False)
    written = chain.from_iterable(map(examples_of, rng.sample(everyone, _BUSINESSES)))
    logged += _lookalikes(reader, misread, everyone, rng)
    with threadpool_limits(1, "blas"):  # on products this small, more threads only spin
        kept = [_encoded(narrowed(each, rng), weights) for each in chain(logged, written)]
        taught = [_encoded(narrowed(each, rng), weights) for each in misread]
    lessons = kept + taught * max(1, len(kept) // 3 // len(taught))
    shape = Shape(_BATCH, _PIECES, _WORDS, max(len(lesson.inputs.flags) for lesson in lessons))
    steps = int(np.clip(32 * len(misread) // _BATCH, _FEWEST_STEPS, _MOST_STEPS))
    taken = islice(batches(shuffled(lessons, rng), [shape]), steps)
    *_, (model, _) = descend(Model([], weights.network), taken, rates(0, steps), rates(_RATE, steps))
    return model.network


def _lookalikes(
    reader: Reader, misread: Sequence[Example], everyone: Sequence[Business], rng: random.Random
) -> list[Example]:
    """Written messages that share a word with a misread turn, and are rightly read as fitting no column.

    Said in that turn's place, they keep a new wording from taking over each of its words.
    """
    by_stem = {stem: example for example in misread for stem in content_stems(example.text)}
    messages = chain.from_iterable(business.messages for business in everyone)
    found = []
    for text, _, reading in messages:
        if shared := sorted(by_stem.keys() & _quoted_stems(text, reading)):
            turn = by_stem[shared[0]]
            found.append(
                Example(text, turn.lexicons, turn.situation, replace(reading, domain=turn.situation.topic))
            )
    found = rng.sample(found, min(len(found), _MOST_LOOKALIKES))
    weight = min(_LOOKALIKE_WEIGHT, max(1, len(misread) // 2))  # or they would drown a few corrections
    return [example for example in found if not _is_misread(reader, example)] * weight


def _quoted_stems(text: str, reading: Reading) -> list[str]:
    """Of a message that does nothing but ask for what fits no column."""
    if reading.moves or {mention.role for mention in reading.mentions} != {"?"}:
        return []
    return content_stems(" ".join(text[mention.start : mention.end] for mention in reading.mentions))


def _sample(dialogues: Sequence[Dialogue], rng: random.Random) -> list[Dialogue]:
    """The same in whatever order they come. The server exports them in the order of their random ids."""
    dialogues = sorted(dialogues, key=lambda dialogue: [turn.text or "" for turn in dialogue.turns])
    return rng.sample(dialogues, min(len(dialogues), MOST_DIALOGUES))


def _encoded(example: Example, weights: Weights) -> Lesson:
    inputs, targets = lesson_of(example)
    return Lesson(inputs._replace(pieces=weights.states(inputs)), targets)


def _is_misread(reader: Reader, example: Example) -> bool:
    """Whether the reading lacks a label of the example, or has one that the example rules out."""
    reading = reader.read(example.text, example.lexicons, example.situation)
    moves = {move for move, chance in reading.moves.items() if chance > 0.5}
    if (moves - example.unknown_moves) - example.reading.moves.keys() or example.reading.moves.keys() - moves:
        return True
    wanted = [*((m.key, m.role) for m in example.reading.mentions), *example.unplaced]
    right = [{(key, role) for role in roles.split()} for key, roles in wanted]
    found = {(mention.key, mention.role) for mention in reading.mentions}
    return any(map(found.isdisjoint, right)) or bool(found.difference(*right))
