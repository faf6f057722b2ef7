"""Fine-tune the encoder and train the network, from the published encoder. See docs/understanding.md."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from rejoinder.files import digest
from rejoinder.talk.understanding.encoder import (
    EMBEDDINGS,
    MOST_PIECES,
    PRETRAINED,
    TUNED,
    embedded,
    open_encoder,
)
from rejoinder.talk.understanding.network import NETWORK, write_network
from rejoinder.talk.understanding.reader import Weights
from rejoinder.talk.understanding.written import businesses
from rejoinder.training.reader.calibration import temperatures
from rejoinder.training.reader.corpora import multiwoz_examples, restaurant_examples, sgd_examples
from rejoinder.training.reader.descent import Model, descend, new_network, rates
from rejoinder.training.reader.examples import Example
from rejoinder.training.reader.grammar.generator import generated_examples
from rejoinder.training.reader.lessons import MOST_SLOTS, Lesson, Shape, batches, shuffled
from rejoinder.training.reader.star import star_examples
from rejoinder.training.reader.transformer import (
    blocks_of,
    published_weights,
    write_embeddings,
    write_encoder,
)
from rejoinder.training.reader.variation import Variations, examples_of

SHARES = {"written": 0.62, "grammar": 0.18, "sgd": 0.08, "restaurants": 0.05, "star": 0.05, "multiwoz": 0.02}
"""Of the lessons."""
_SHAPES = [
    Shape(lessons, pieces, words, slots)
    for lessons, pieces, words in ((48, 20, 10), (40, 28, 16), (32, 36, 22), (24, 48, 34), (12, 88, 64))
    for slots in (22, MOST_SLOTS)
]
_ENCODER_RATE, _NETWORK_RATE = 1.5e-4, 1e-3
_MASK = 103
"""The piece that stands for any other."""
_MASKED, _BLUR = 0.04, 0.35
_GENERATED = 50_000
_REPORTED = 200
"""Steps."""


class Corpora(NamedTuple):
    """Where the public data lie."""

    sgd: Path
    restaurants: Path
    star: Path
    multiwoz: Path | None = None


def train_reader(
    corpora: Corpora, out: Path, steps: int, notify: Callable[[str], None] = lambda _: None
) -> None:
    """Write the four files of weights into `out`."""
    rng, published = random.Random(0), published_weights()
    examples = {
        "written": _written(held_out=False),
        "grammar": list(generated_examples(_GENERATED, rng)),
        "sgd": sgd_examples(corpora.sgd, rng),
        "restaurants": restaurant_examples(corpora.restaurants)[0],
        "star": star_examples(corpora.star),
        "multiwoz": multiwoz_examples(corpora.multiwoz, rng),
    }
    notify(f"Learning from {sum(map(len, examples.values())):,} messages.")
    model = Model(blocks_of(published), new_network(np.random.default_rng(0)))
    write_embeddings(out / EMBEDDINGS, published)
    write_encoder(out / PRETRAINED, model.blocks)
    write_model(out, fit(model, examples, steps, rng, notify))


def fit(
    model: Model,
    examples: Mapping[str, Sequence[Example]],
    steps: int,
    rng: random.Random,
    notify: Callable[[str], None],
) -> Model:
    """`examples` are by the names in SHARES."""
    noise = np.random.default_rng(rng.getrandbits(32))
    taken = islice(batches((_with_vectors(each, noise) for each in _lessons(examples, rng)), _SHAPES), steps)
    history = []
    for latest, losses in descend(model, taken, rates(_ENCODER_RATE, steps), rates(_NETWORK_RATE, steps)):
        model = latest
        history.append(losses.sum())
        if len(history) % _REPORTED == 0:
            notify(f"Step {len(history):,} of {steps:,}: loss {np.mean(history[-_REPORTED:]):.3f}")
    return model


def write_model(folder: Path, model: Model) -> None:
    """It is calibrated as it will run, in eight bits."""
    write_encoder(folder / TUNED, model.blocks)
    weights = Weights(open_encoder(folder / TUNED), jax.device_get(model.network), digest(folder / TUNED))
    network = weights.network._replace(temperatures=temperatures(weights, _written(held_out=True)))
    write_network(folder / NETWORK, network, weights.encoder_name)


def _written(*, held_out: bool) -> list[Example]:
    return [example for business in businesses(held_out=held_out) for example in examples_of(business)]


def _lessons(examples: Mapping[str, Sequence[Example]], rng: random.Random) -> Iterator[Lesson]:
    variations = Variations(examples["written"], rng)
    streams = {name: shuffled(examples[name], rng) for name in SHARES}
    while True:
        (name,) = rng.choices(list(SHARES), list(SHARES.values()))
        yield variations.lesson(next(streams[name]), is_written=name == "written")


def _with_vectors(lesson: Lesson, rng: np.random.Generator) -> Lesson:
    """Some pieces are masked and all are blurred, or the encoder would learn the messages by heart."""
    pieces = np.array(lesson.inputs.pieces[:MOST_PIECES])
    pieces[(rng.random(len(pieces)) < _MASKED) & (pieces > _MASK)] = _MASK
    vectors = embedded(pieces.tolist())
    vectors += _BLUR * vectors.std() * rng.standard_normal(vectors.shape, np.float32)
    return lesson._replace(inputs=lesson.inputs._replace(pieces=vectors))
