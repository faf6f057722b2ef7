"""Examples to learn from, and how logged turns become such."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from rejoinder.dialogue import acts as user
from rejoinder.dialogue.formats.wire import REFERENCE, read_acts
from rejoinder.english.values import read_value
from rejoinder.talk.context import Context, logged_turns
from rejoinder.talk.understanding.encoder import Encoder, find_words
from rejoinder.talk.understanding.features import situation_of
from rejoinder.talk.understanding.labels import MARKS, MOVES, PLAIN_MOVES, Mention, Reading, Situation
from rejoinder.talk.understanding.lexicon import MOST_VALUES, Lexicon, lexicon_of
from rejoinder.tasks.corpus import Dialogue
from rejoinder.tasks.task import Field, Task
from rejoinder.tasks.values import InvalidValueError, loose, parse_truth, spaced, words_of

_OFTEN_UNLABELLED = ("affirm", "negate", "book", "another", "suggest", "decline", "reference", "nearest")
_COURTESIES = ("greet", "thank", "bye")
_BOUNDS = re.compile(
    r"(?i)\b(least|most|after|before|by|than|under|over|or (more|better|higher|above|less|later))\b"
)
_RIDERS = re.compile(
    r"(?i) ?([ap]\.?m\b|o'?clock)"
    r"| (people|persons?|adults?|guests?|diners|passengers?|travell?ers?|riders?)\b"
)
"""Words that belong to the number before them."""
_ANY_DAY = datetime(2027, 1, 1)


class Example(NamedTuple):
    text: str
    lexicons: Sequence[Lexicon]
    situation: Situation
    reading: Reading
    trust: Mapping[str, float] = {}
    """How far the absence of a move or mark is believed; and of a mention, as `outside` and `no slot`."""


def mention_of(text: str, start: int, end: int, key: Any, role: str) -> Mention:
    """Corpora differ on whether "4 people" or "4" is the mention. Here it is always the longer."""
    rider = _RIDERS.match(text, end)
    return Mention(start, rider.end() if rider else end, key, role)


def own_lexicons(task: Task, encoder: Encoder) -> list[Lexicon]:
    """From the tables that the task was loaded with."""
    return [
        lexicon_of(task, d, lambda each: each.column.commonest[:MOST_VALUES], encoder) for d in task.domains
    ]


def logged_examples(
    task: Task, dialogues: Sequence[Dialogue], lexicons: Sequence[Lexicon]
) -> Iterator[Example]:
    """Logs never label everything, so what none of them has is not held against the reader."""
    by_domain = {lexicon.domain: lexicon for lexicon in lexicons}
    examples = [
        _example(turn.text, read_acts(task, turn.acts)[0], context, by_domain)
        for dialogue in dialogues
        for turn, context in logged_turns(task, dialogue)
        if turn.acts
    ]
    seen = {label for e in examples for label in (*e.reading.moves, *(mark for _, mark in e.reading.marks))}
    trust = {
        label: 0.25 * (label not in _OFTEN_UNLABELLED) for label in (*MOVES, *MARKS) if label not in seen
    }
    has_one_courtesy = sum({"thank", "bye"} <= e.reading.moves.keys() for e in examples) < len(examples) / 200
    for example in examples:
        reading = example.reading
        says_more = reading.mentions or reading.marks or reading.moves.keys() - _COURTESIES
        does_more = (
            reading.mentions or reading.marks or reading.moves.keys() - {*_COURTESIES, "affirm", "negate"}
        )
        unsure = [*["open"] * bool(does_more), *_COURTESIES * bool(has_one_courtesy and says_more)]
        unsure += ["thank"] * (has_one_courtesy and "bye" in reading.moves)
        yield example._replace(trust={**trust, **example.trust, **dict.fromkeys(unsure, 0)})


def _example(text: str, acts: Sequence[Any], context: Context, lexicons: Mapping[str, Lexicon]) -> Example:
    reading, trust = Reading(), dict[str, float]()
    for act in acts:
        name, domain = type(act).__name__.lower(), context.task.find(act.domain) or context.topic
        each = domain.find(getattr(act, "slot", "")) if domain else None
        reading.domain = act.domain or reading.domain
        flags = [flag for flag in ("more", "additional", "back", "question") if getattr(act, flag, False)]
        flags += [name] * (name in (*PLAIN_MOVES, "verify")) + ["reference"] * (
            getattr(act, "slot", "") == REFERENCE
        )
        reading.moves |= dict.fromkeys(flags, 1.0)
        if isinstance(act, user.Refer | user.Adjust | user.Select | user.Total | user.Unmatched):
            trust |= {"outside": 0.0, "no slot": 0.0}
        if not each:
            continue
        key, values = (each.domain.name, each.slot), getattr(act, "values", ())
        marks = ["request" if name == "verify" else name, *["descending"] * getattr(act, "descending", False)]
        if each.kind == "yes or no" and name == "inform":
            marks, values = ["no" if parse_truth(value) == 0 else "yes" for value in values], ()
        reading.marks |= {(key, mark): 1.0 for mark in marks if mark in MARKS}
        if name == "request" and each.searched:  # "is it cheap?" has a mention that a corpus leaves out
            trust |= {"outside": 0.1, "no slot": 0.0, "verify": 0.0}
        named = [
            (label, n) for n in getattr(act, "of", ()) if isinstance(n, str) and (label := each.domain.label)
        ]
        for field, value in [*((each, value) for value in values), *named]:
            role = (getattr(act, "operator", None) if field is each else "is") or _plain_role(text, field)
            if place := _locate(text, field, value, lexicons[key[0]], reading.mentions):
                role = "is" if role in ("any of", "contains") else role
                reading.mentions.append(mention_of(text, *place, (key[0], field.slot), role))
            else:
                trust |= {"outside": 0.0, "no slot": 0.0}
    return Example(text, list(lexicons.values()), situation_of(context), reading, trust)


def _plain_role(text: str, each: Field) -> str:
    """A corpus without operators labels "after nine" as it does "at nine"."""
    return "" if each.kind in ("number", "time") and not each.detail and _BOUNDS.search(text) else "is"


def _locate(
    text: str, each: Field, value: str, lexicon: Lexicon, taken: list[Mention]
) -> tuple[int, int] | None:
    """Where a value is said: in its own spelling or a synonym, or else in words that amount to it."""
    words = find_words(text)
    runs = [
        (first.start(), last.end())
        for size in range(9)
        for first, last in zip(words, words[size:], strict=False)
        if (first[0][0].isalnum() or first[0] in "$£€+") and last[0][0].isalnum()
        if not any(m.start < last.end() and first.start() < m.end for m in taken)
    ]
    key, spelling = loose(value), lexicon.spelling(each.slot, value)
    found = [run for run in runs if loose(text[slice(*run)]) == key]
    found = found or [
        run for run in runs if spelling and lexicon.spelling(each.slot, text[slice(*run)]) == spelling
    ]
    if not found and each.kind in ("number", "time", "date") and (meant := _amount(each, value)):
        short = [
            run for run in runs[: 3 * len(words)] if text[slice(*run)].lower() not in ("a", "an", "i", "me")
        ]
        found = [run for run in short if _amount(each, text[slice(*run)]) == meant]
        found = [run for run in found if " " not in text[slice(*run)]] or found
    found = [
        run
        for run in found
        if not any(run != other and run[0] <= other[0] <= other[1] <= run[1] for other in found)
    ]
    if len(found) > 1:  # "2 people for 2 nights"
        names = {
            word[:4]
            for word in words_of(
                spaced(" ".join([each.slot, *each.domain.schema.aliases.get(each.slot, [])]))
            )
        }
        found = [run for run in found if names & {word[:4] for word in words_of(text[run[1] :])[:1]}]
    return found[0] if len(found) == 1 else None


def _amount(each: Field, text: str) -> str | None:
    with suppress(InvalidValueError):
        return read_value(each, text, _ANY_DAY)
    return None
