"""Train the reader's own weights from scratch. See docs/understanding.md."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path

from safetensors.numpy import save

from rejoinder.errors import RejoinderError
from rejoinder.files import write_bytes
from rejoinder.talk.understanding.encoder import default_encoder, distil_words
from rejoinder.talk.understanding.examples import Example
from rejoinder.talk.understanding.fitting import fit, lessons_of, rates_for, temperatures
from rejoinder.talk.understanding.generator import generated_examples
from rejoinder.talk.understanding.reader import ADAPTED, write_weights
from rejoinder.training.reader.corpora import multiwoz_examples, restaurant_examples, sgd_examples

STEPS, GENERATED, FROM_SGD, HELD_OUT = 36_000, 100_000, 48_000, 2000


def train_reader(
    sgd: Path,
    multiwoz: Path | None,
    restaurants: Path,
    out: Path,
    steps: int = STEPS,
    notify: Callable[[str], None] = lambda _: None,
) -> None:
    """Write the two files of weights into `out`. Fewer steps also draw fewer examples."""
    encoder, rng, share = default_encoder(notify), random.Random(0), min(1, steps / STEPS)
    if not encoder.pretrained:
        raise RejoinderError("the reader learns from the pretrained encoder. See REJOINDER_ENCODER.")
    write_bytes(out / "words.safetensors", save({"vectors": distil_words(encoder).copy()}))
    learned, held_out = sgd_examples(sgd, encoder, rng)
    others = multiwoz_examples(multiwoz, encoder) + restaurant_examples(restaurants, encoder)[0]
    examples = varied(learned, round(FROM_SGD * share), rng) + rng.sample(others, round(len(others) * share))
    examples += generated_examples(round(GENERATED * share), encoder)
    notify(f"Encoding {len(examples):,} examples.")

    def report(step: int, losses: Sequence[float]) -> None:
        if step % 500 == 0:
            notify(f"Step {step:,} of {steps:,}: loss {sum(losses):.2f}")

    weights = fit(lessons_of(examples, encoder), rates_for(steps, 2e-3), report=report)
    weights["temperatures"] = temperatures(weights, lessons_of(varied(held_out, HELD_OUT, rng), encoder))
    write_weights(out / ADAPTED, weights)


def varied(examples: Sequence[Example], count: int, rng: random.Random) -> list[Example]:
    """Up to `count` that differ in their words. Those that say the most are the likeliest."""

    def draw(example: Example) -> float:
        return rng.random() / (1 + len(example.reading.mentions) + len(example.reading.marks)) ** 0.5

    return sorted({(e.text.lower(), e.situation.prompts): e for e in examples}.values(), key=draw)[:count]
