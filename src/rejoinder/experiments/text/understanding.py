"""The reader's figures on public corpora. See docs/understanding.md."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from rejoinder.agent.agent import Agent
from rejoinder.agent.sources import open_sources
from rejoinder.dialogue.environment.scores import f1
from rejoinder.runs.dialogue import task_of
from rejoinder.talk.understanding import Understanding, default_understanding
from rejoinder.talk.understanding.encoder import Encoder, default_encoder
from rejoinder.talk.understanding.labels import Mention
from rejoinder.talk.understanding.network import Weights
from rejoinder.talk.understanding.reader import Reader
from rejoinder.tasks.corpora.multiwoz import load_multiwoz
from rejoinder.tasks.corpora.sgd import sgd_task
from rejoinder.tasks.corpora.sgd_files import Sgd, read_sgd
from rejoinder.tasks.corpus import Split
from rejoinder.training.reader.corpora import restaurant_examples, restaurant_task
from rejoinder.training.understanding import Tally


def evaluate_understanding(
    run: str | PathLike[str], *, split: Split = "test", understanding: Understanding | None = None
) -> dict[str, Any]:
    """Score the run's understanding, or another one, on the logs that the run keeps."""
    agent, tally = Agent.load(run), Tally()
    tally.add(agent.task, understanding or default_understanding(agent), task_of(agent.run).split(split))
    return tally.scores()


def reader_figures(
    sgd: Path, multiwoz: Path | None, restaurants: Path, weights: Weights | None = None
) -> dict[str, dict[str, Any]]:
    """By corpus, with the pretrained encoder and offline. SGD is its test split, or else dev."""
    corpus, task, figures = read_sgd(sgd), load_multiwoz(multiwoz), {}
    split = "test" if "test" in corpus.splits else "dev"
    seen = {name for dialogue in corpus.splits["train"] for name in dialogue.services}
    for encoder in (default_encoder(), Encoder()):
        name, tally = "pretrained" if encoder.pretrained else "offline", Tally()
        tally.add(task, Reader(task, open_sources(task), encoder, weights), task.split("test"))
        unseen = sgd_tally(corpus, split, corpus.services.keys() - seen, encoder, weights)
        figures[f"SGD {split}, unseen services, {name}"] = unseen.scores()
        figures[f"MultiWOZ test, {name}"] = tally.scores()
        figures[f"RESTAURANTS-8K, {name}"] = {"span_f1": span_f1(restaurants, encoder, weights)}
    return figures


def sgd_tally(
    corpus: Sgd,
    split: str,
    services: Collection[str],
    encoder: Encoder,
    weights: Weights | None,
    failures: int = 0,
) -> Tally:
    """The turns about these services. A dialogue's task has its own services, and the split's rows."""
    by_services, tally = defaultdict(set), Tally(failures)
    for dialogue in corpus.splits[split]:
        if any(name in services for name in dialogue.services):
            by_services[frozenset(dialogue.services)].add(f"{split}/{dialogue.dialogue_id}")
    for names, ids in by_services.items():
        related = [dialogue for dialogue in corpus.splits[split] if names.intersection(dialogue.services)]
        task = sgd_task(Sgd(corpus.services, {split: related}), sorted(names))
        dialogues = [dialogue for dialogue in task.dialogues if dialogue.id in ids]
        tally.add(task, Reader(task, open_sources(task), encoder, weights), dialogues, domains=services)
    return tally


def span_f1(path: Path, encoder: Encoder, weights: Weights | None) -> float:
    """On the held-out tenth. A span is right if its slot and both its ends are, but for a full stop."""
    task, hits, missed, extra = restaurant_task(), 0, 0, 0
    reader = Reader(task, open_sources(task), encoder, weights)

    def spans(text: str, mentions: Iterable[Mention]) -> set[Any]:
        return {(m.key, m.start, text[m.start : m.end].rstrip(". ")) for m in mentions if m.key}

    for example in restaurant_examples(path, encoder)[1]:
        found = spans(example.text, reader.read(example.text, example.lexicons, example.situation).mentions)
        right = spans(example.text, example.reading.mentions)
        hits, missed, extra = (
            hits + len(found & right),
            missed + len(right - found),
            extra + len(found - right),
        )
    return f1(hits, missed, extra)
