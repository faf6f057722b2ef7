"""The public corpora that the reader learns from, as examples."""

import gzip
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from rejoinder.files import parse_json, read_bytes
from rejoinder.talk.understanding.encoder import Encoder
from rejoinder.talk.understanding.examples import Example, logged_examples, mention_of, own_lexicons
from rejoinder.talk.understanding.labels import MARKS, MOVES, Mention, Reading, Situation
from rejoinder.talk.understanding.lexicon import Lexicon
from rejoinder.tasks.corpora.multiwoz import load_multiwoz
from rejoinder.tasks.corpora.sgd import sgd_task
from rejoinder.tasks.corpora.sgd_files import Sgd, read_sgd
from rejoinder.tasks.schema.definition import TaskSchema
from rejoinder.tasks.task import Task

HELD_OUT_SERVICES = ("Buses_2", "Hotels_3", "Services_3")
"""Of SGD's training split. They stand in for new tasks, to choose settings and to calibrate."""
_NAMES = ("first_name", "last_name")


def sgd_examples(path: Path, encoder: Encoder, rng: random.Random) -> tuple[list[Example], list[Example]]:
    """Those to learn from, and those of the held-out services. All are of the training split."""
    corpus = read_sgd(path)
    corpus = Sgd(corpus.services, {"train": corpus.splits["train"]})
    for turn in (
        turn for dialogue in corpus.splits["train"] for turn in dialogue.turns if turn.speaker == "USER"
    ):
        for act in (act for frame in turn.frames for act in frame.actions if act.act != "INFORM_INTENT"):
            act.canonical_values = act.values
    task = sgd_task(corpus)
    described = own_lexicons(task, encoder)
    for domain in task.domains:
        domain.schema.description, domain.schema.descriptions = "", {}
    bare, kinds = own_lexicons(task, encoder), defaultdict(list)
    for number, domain in enumerate(task.domains):
        kinds[domain.name.partition("_")[0]].append(number)
    held_out = {number for number, domain in enumerate(task.domains) if domain.name in HELD_OUT_SERVICES}

    parts: tuple[list[Example], list[Example]] = [], []
    for example in logged_examples(task, task.dialogues, described):
        reading = example.reading
        keys = [*(key for key, _ in reading.marks), *(m.key for m in reading.mentions if m.key)]
        names = {reading.domain, example.situation.topic, *(name for name, _ in keys)}
        own = {number for number, domain in enumerate(task.domains) if domain.name in names}
        others = [rng.choice(kind) for kind in kinds.values() if own.isdisjoint(kind)]
        shown = own | set(rng.sample([n for n in others if n not in held_out], rng.choice([not own, 1, 2])))
        lexicons = rng.choice([described, bare])
        parts[bool(own & held_out)].append(example._replace(lexicons=[lexicons[n] for n in sorted(shown)]))
    return parts


def multiwoz_examples(folder: Path | None, encoder: Encoder) -> list[Example]:
    task = load_multiwoz(folder)
    for turn in (turn for dialogue in task.split("train")[::2] for turn in dialogue.turns):
        turn.text = re.sub(
            r" (?=[.,?!]|'\w|n't)", "", turn.text
        )  # the corpus sets these apart, as nobody types
    return list(logged_examples(task, task.split("train"), own_lexicons(task, encoder)))


def restaurant_task(names: Sequence[str] = _NAMES) -> Task:
    """The booking that RESTAURANTS-8K's messages are about."""
    details = {"date": "date", "time": "time", "people": "number"} | dict.fromkeys(names, "person")
    desk = {"book": details, "answers": {"table": ["window"]}}
    return Task(TaskSchema.model_validate({"name": "restaurants", "domains": {"restaurant": desk}}), {})


def restaurant_examples(path: Path, encoder: Encoder) -> tuple[list[Example], list[Example]]:
    """RESTAURANTS-8K: nine tenths to learn from, and a tenth as it was labelled, to test on."""
    data = read_bytes(path)
    items = parse_json(gzip.decompress(data) if path.suffix == ".gz" else data, path)
    (split,), (joined,) = (own_lexicons(restaurant_task(names), encoder) for names in (_NAMES, ["name"]))
    learned, held_out = [], []
    for number, item in enumerate(items):
        text = item["userInput"]["text"]
        asked = frozenset(("restaurant", slot) for slot in item.get("context", {}).get("requestedSlots", []))
        spans = ((label["valueSpan"], ("restaurant", label["slot"])) for label in item.get("labels", []))
        mentions = sorted(
            Mention(span.get("startIndex", 0), span["endIndex"], key, "is") for span, key in spans
        )
        situation = Situation("restaurant", frozenset(["asking"] if asked else []), asked)
        example = Example(text, [split], situation, Reading("restaurant", mentions=mentions))
        if number % 10 == 9:
            held_out.append(example)
        else:
            learned += [_for_learning(example), *_with_whole_name(example, joined)]
    return learned, held_out


def _for_learning(example: Example) -> Example:
    """The corpus labels the details of a booking and nothing else."""
    text = example.text
    mentions = [
        mention_of(text, m.start, m.start + len(text[m.start : m.end].rstrip(". ")), m.key, m.role)
        for m in example.reading.mentions
    ]
    trust = dict.fromkeys((*MOVES, *MARKS), 0.0) | {"outside": 1.0 if mentions else 0.05, "no slot": 3.0}
    trust |= dict.fromkeys(("offtopic", "pause", "help", "restart", "bye"), 0.5 * bool(mentions))
    return example._replace(reading=Reading("restaurant", mentions=mentions), trust=trust)


def _with_whole_name(example: Example, lexicon: Lexicon) -> Iterator[Example]:
    """The example again, for a task with one slot for a name."""

    def whole(key: Sequence[str]) -> tuple[str, str]:
        return key[0], re.sub(".*_", "", key[1])

    example = _for_learning(example)
    mentions = [m._replace(key=whole(m.key)) for m in example.reading.mentions if m.key]
    if mentions != example.reading.mentions:
        situation = example.situation._replace(asked=frozenset(map(whole, example.situation.asked)))
        yield example._replace(
            lexicons=[lexicon], situation=situation, reading=Reading("restaurant", mentions=mentions)
        )
