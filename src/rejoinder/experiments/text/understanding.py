"""The reader's figures on public corpora. See docs/understanding.md."""

import re
from collections import defaultdict
from collections.abc import Collection
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

from rejoinder.agent.agent import Agent
from rejoinder.agent.sources import open_sources
from rejoinder.dialogue.environment.scores import f1
from rejoinder.runs.dialogue import task_of
from rejoinder.talk.understanding import Understanding, default_understanding
from rejoinder.talk.understanding.labels import VALUE_ROLES, Mention
from rejoinder.talk.understanding.reader import Reader, Weights
from rejoinder.talk.understanding.written import Business, businesses
from rejoinder.tasks.corpora.multiwoz import load_multiwoz
from rejoinder.tasks.corpora.sgd import sgd_task
from rejoinder.tasks.corpora.sgd_files import Sgd, read_sgd
from rejoinder.tasks.corpus import Split
from rejoinder.training.reader.corpora import PEOPLE, restaurant_examples
from rejoinder.training.reader.scoring import business_task, outcomes, scores_of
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
    """By corpus. SGD is its test split, or else dev."""
    corpus, task, tally = read_sgd(sgd), load_multiwoz(multiwoz), Tally()
    split = "test" if "test" in corpus.splits else "dev"
    seen = {name for dialogue in corpus.splits["train"] for name in dialogue.services}
    tally.add(task, Reader(task, open_sources(task), weights), task.split("test"))
    written = (outcomes(business_task(each), each.messages, weights) for each in businesses(held_out=True))
    return {
        "Written messages, held-out businesses": scores_of(chain.from_iterable(written)),
        f"SGD {split}, unseen services": sgd_tally(
            corpus, split, corpus.services.keys() - seen, weights
        ).scores(),
        "MultiWOZ test": tally.scores(),
        "RESTAURANTS-8K": {"span_f1": span_f1(restaurants, weights)},
    }


def sgd_tally(
    corpus: Sgd,
    split: str,
    services: Collection[str],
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
        tally.add(task, Reader(task, open_sources(task), weights), dialogues, domains=services)
    return tally


def span_f1(path: Path, weights: Weights | None) -> float:
    """On the held-out tenth. A span is right if its slot and both its ends are, but for a full stop."""
    examples, hits, missed, extra = restaurant_examples(path)[1], 0, 0, 0
    task = business_task(Business("restaurants", {"restaurant": examples[0].lexicons[0].slots}, []))
    reader = Reader(task, open_sources(task), weights)

    def span(text: str, mention: Mention) -> tuple[str, str]:
        """The corpus takes "people" into a party's span, and leaves "the" out of "the 9th"."""
        noun = PEOPLE.match(text, mention.end) if mention.key[1] == "people" else None
        said = text[mention.start : noun.end() if noun else mention.end].strip(". ")
        return mention.key[1], re.sub(r"^the (?=\d)", "", said)

    for example in examples:
        heard = reader.read(example.text, example.lexicons, example.situation).mentions
        found = {span(example.text, m) for m in heard if m.role in VALUE_ROLES and m.confidence >= 0.5}
        right = {(m.key[1], example.text[m.start : m.end].strip(". ")) for m in example.reading.mentions}
        hits += len(found & right)
        missed += len(right - found)
        extra += len(found - right)
    return f1(hits, missed, extra)
