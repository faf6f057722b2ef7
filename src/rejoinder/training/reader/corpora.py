"""The public corpora that the reader learns from, as examples."""

import gzip
import random
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from rejoinder.english.stock_replies import GREETING
from rejoinder.files import parse_json, read_bytes
from rejoinder.talk.understanding.labels import MOVES, NO_SLOT, Mention, Reading, Situation
from rejoinder.talk.understanding.lexicon import Lexicon
from rejoinder.talk.understanding.written import slots_of
from rejoinder.tasks.corpora.multiwoz import load_multiwoz
from rejoinder.tasks.corpora.sgd import sgd_task
from rejoinder.tasks.corpora.sgd_files import Sgd, read_sgd
from rejoinder.tasks.task import Task
from rejoinder.tasks.values import spaced
from rejoinder.training.reader.examples import UNSURE, Example, logged_examples, own_lexicons

HELD_OUT_SERVICES = ("Buses_2", "Hotels_3", "Services_3")
"""Of SGD's training split. They stand in for new tasks, to choose settings."""
PEOPLE = re.compile(r"(?i)(?<=\w) (people|persons?|adults?|guests?|diners)\b")
"""RESTAURANTS-8K takes this noun into a party's span, and the written messages leave it out."""
_FROM_A_SERVICE = 1000
"""Turns."""
_UNLIKE_OURS = frozenset({"stop", "pick", "amend", "open"})
"""Moves that a corpus labels by other rules than the written messages do."""
_SGD_MOVES = ("yes", "no", "book", "another")
_ASKS_WHETHER = re.compile(r"(?i)confirm|correct|right\?|(would you like|do you want|shall i|should i).*\?")
_OF_A_STANDING_BOOKING = re.compile(r"(?i)cancel|chang|move|booked|\b(my|our|have a) (book|reserv)")
_PROPER_NAME = re.compile(r"(?<=[a-z] )[A-Z][a-z][\w'-]*(?: [A-Z][\w'-]+)*")
_NAMES = ("first_name", "last_name")
_QUESTIONS = {"date": "On which day?", "time": "At what time?", "people": "For how many people?"}


def sgd_examples(path: Path, rng: random.Random) -> list[Example]:
    """A varied sample of the training split. A third of its dialogues have their slots described."""
    task, examples = _sgd_as_said(path), []
    described = own_lexicons(task)
    for domain in task.domains:
        domain.schema.description, domain.schema.descriptions = "", {}
    bare = own_lexicons(task)
    for dialogue in rng.sample(task.dialogues, len(task.dialogues) // 2):
        lexicons = [each for each in rng.choice([described, bare, bare]) if each.domain in dialogue.goal]
        examples += logged_examples(task, [dialogue], lexicons, _SGD_MOVES)
    by_service = defaultdict(list)
    for example in _usable(examples):
        by_service[example.reading.domain].append(example)
    return [
        each for domain in task.domains for each in _varied(by_service[domain.name], _FROM_A_SERVICE, rng)
    ]


def _sgd_as_said(path: Path) -> Task:
    """The training split, less the held-out services, with users' values as they said them."""
    corpus = read_sgd(path)
    dialogues = [each for each in corpus.splits["train"] if set(each.services).isdisjoint(HELD_OUT_SERVICES)]
    turns = chain.from_iterable(dialogue.turns for dialogue in dialogues)
    for frame in chain.from_iterable(turn.frames for turn in turns if turn.speaker == "USER"):
        for act in frame.actions:
            if act.act != "INFORM_INTENT":
                act.canonical_values = act.values
    return sgd_task(Sgd(corpus.services, {"train": dialogues}))


def multiwoz_examples(folder: Path | None, rng: random.Random) -> list[Example]:
    task = load_multiwoz(folder)
    dialogues = task.split("train")[:900]
    for turn in (turn for dialogue in dialogues for turn in dialogue.turns):
        turn.text = re.sub(r" (?=[.,?!]|'\w|n't)", "", turn.text)  # the corpus sets these apart
    examples = _usable(logged_examples(task, dialogues, own_lexicons(task)))
    # Its labels leave out many a value, and every reference.
    examples = [each._replace(trust=0.15) for each in examples if each.reading.mentions or each.unplaced]
    return _varied(examples, 3000, rng)


def _usable(examples: Iterable[Example]) -> list[Example]:
    """Those whose values were found in their words, with only such moves as mean what ours do."""
    usable = []
    for example in examples:
        if all(
            role in ("ask", "any") or example.slot(key).kind == "yes or no" for key, role in example.unplaced
        ):
            may_book = re.search(r"(?i)book|reserv|buy|purchase|schedule", example.text)
            unknown = _UNLIKE_OURS | ({"book"} if may_book else set())
            if not _ASKS_WHETHER.search(example.situation.reply):  # "that sounds good" may be no yes
                example.reading.moves.pop("yes", None)
                unknown |= {"yes"}
            usable.append(example._replace(unknown_moves=example.unknown_moves | unknown))
    return usable


def _varied(examples: Sequence[Example], count: int, rng: random.Random) -> list[Example]:
    """Up to `count` that differ in their words. Those that say the most are the likeliest."""

    def draw(example: Example) -> float:
        return rng.random() / (0.4 + len(example.reading.mentions) + len(example.unplaced))

    return sorted({example.text.lower(): example for example in examples}.values(), key=draw)[:count]


def restaurant_examples(path: Path) -> tuple[list[Example], list[Example]]:
    """RESTAURANTS-8K: nine tenths to learn from, and a tenth as it was labelled, to test on."""
    data = read_bytes(path)
    items = parse_json(gzip.decompress(data) if path.suffix == ".gz" else data, path)
    split, joined = (_restaurant_lexicon(names) for names in (_NAMES, ["name"]))
    learned, held_out = [], []
    for number, item in enumerate(items):
        example = _restaurant_example(item, split)
        if number % 10 == 9:
            held_out.append(example)
        elif example.text.strip():
            learned += _for_learning(example, joined)
    return learned, held_out


def _restaurant_example(item: dict[str, Any], lexicon: Lexicon) -> Example:
    asked = item.get("context", {}).get("requestedSlots", [])
    spans = ((label["valueSpan"], ("restaurant", label["slot"])) for label in item.get("labels", []))
    mentions = sorted(Mention(span.get("startIndex", 0), span["endIndex"], key, "=") for span, key in spans)
    reply = " ".join(_QUESTIONS.get(slot, f"What is your {spaced(slot)}?") for slot in asked) or GREETING
    situation = Situation("restaurant", reply, frozenset(("restaurant", slot) for slot in asked))
    return Example(item["userInput"]["text"], [lexicon], situation, Reading("restaurant", {}, mentions))


def _restaurant_lexicon(names: Sequence[str]) -> Lexicon:
    details = {"date": "date", "time": "time", "people": "number 1 20"} | dict.fromkeys(names, "person")
    return Lexicon.of(slots_of("restaurant", {"book": details}))


def _for_learning(example: Example, joined: Lexicon) -> list[Example]:
    """The corpus labels only the details of a booking, whether they are new or of one that stands."""
    text = example.text
    role = "= was" if _OF_A_STANDING_BOOKING.search(text) else "="
    mentions = [_trimmed(mention, text)._replace(role=role) for mention in example.reading.mentions]
    mentions = mentions or _of_no_detail(text)
    example = example.with_mentions(mentions)._replace(trust=0.6, unknown_moves=frozenset(MOVES))
    if any(mention.key[1] in _NAMES for mention in mentions):
        return [example, _with_whole_name(example, joined)]
    return [example] if mentions else []


def _of_no_detail(text: str) -> list[Mention]:
    """Such a message may ask about anything. But its numbers are no details, and its names no customer's."""
    names = [Mention(*found.span(), NO_SLOT, "?") for found in _PROPER_NAME.finditer(text)]
    if not (names or re.search(r"\d", text)):
        return []
    return [Mention(*word.span(), NO_SLOT, UNSURE) for word in re.finditer(r"[^\W\d]{3,}", text)] + names


def _trimmed(mention: Mention, text: str) -> Mention:
    """Without a full stop, or the noun of "4 people"."""
    said = text[mention.start : mention.end].rstrip(". ")
    noun = PEOPLE.search(said)
    if noun and noun.end() == len(said) and said.count(" ") == 1:
        said = said[: noun.start()]
    return mention._replace(end=mention.start + len(said))


def _with_whole_name(example: Example, lexicon: Lexicon) -> Example:
    """The example again, for a task with one slot for a name."""
    mentions: list[Mention] = []
    for mention in example.reading.mentions:
        if mention.key[1] in _NAMES:
            mention = mention._replace(key=("restaurant", "name"))
            if mentions and mentions[-1].key == mention.key and mention.start - mentions[-1].end <= 1:
                mention = mention._replace(start=mentions.pop().start)
        mentions.append(mention)
    is_asked = any(slot in _NAMES for _, slot in example.situation.asked)
    asking = Situation("restaurant", "In whose name?", frozenset({("restaurant", "name")}))
    situation = asking if is_asked else example.situation
    return example._replace(
        lexicons=[lexicon], situation=situation, reading=Reading("restaurant", {}, mentions)
    )
