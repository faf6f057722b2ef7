"""The grammar's own labels, as the reader's."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from rejoinder.english.stock_replies import GREETING, PROMPTS, QUESTIONS
from rejoinder.talk.understanding.labels import NO_SLOT, SLOTLESS, Key, Mention, Reading, Situation
from rejoinder.talk.understanding.lexicon import Lexicon, Slot
from rejoinder.training.reader.examples import UNSURE, Example

MOVES = {
    "affirm": "yes", "negate": "no", "suggest": "pick", "show": "list", "availability": "free",
    "decline": "stop", "thank": "thanks", "handoff": "human", "additional": "extra",
} | {
    move: move
    for move in (
        "another", "nearest", "book", "amend", "cancel", "recall", "greet", "bye", "pause", "help", "repeat",
        "restart", "offtopic", "more", "back",
    )
}  # fmt: skip
MARKS = {
    "request": "ask", "total": "ask", "dontcare": "any", "options": "values", "yes": "=", "no": "!=",
    "sort": "min", "compare": "min", "step": "max", "descending": "",
}  # fmt: skip
"""What a message does with a slot, in words that the grammar does not point out."""
ROLES = {
    "is": "=", "is not": "!=", "at least": ">", "above": ">", "at most": "<", "below": "<", "between": "> <",
    "refer": "ref", "plus": "+", "minus": "-", "place": "#place", "code": "#code", "unknown": "?",
    "quantity": UNSURE,
}  # fmt: skip
REPLIES = {
    "told": "inform", "offered": "recommend", "listed": "list", "failed": "nooffer", "booked": "book",
    "offering": "offerbook", "reading": "confirm", "cancelling": "confirmcancel", "checking": "check",
    "closing": "reqmore",
}  # fmt: skip
"""What the agent has just done, as the intent of its act."""
_MOVES_OF_MARKS = {"step": "another", "compare": "compare", "total": "total"}
_UNLABELLED = frozenset({"all", "describe", "greet", "thanks"})
_LABELLED_OTHERWISE = re.compile(
    r"(?i)how many are|compare|difference|reference (number|code)|\bopen\b.*\bmuch\b"
)
_HOW_MANY = re.compile(r"(?i)\b(top )?(three|3|five|5|few|ten|couple|handful)\b")


@dataclass
class Drawn:
    """A message with the grammar's labels."""

    domain: str
    text: str = ""
    mentions: list[Mention] = field(default_factory=list)
    labels: dict[str, list[Key]] = field(default_factory=dict)
    """Each with the slots that were in hand."""


def example_of(drawn: Drawn, lexicons: Sequence[Lexicon], situation: Situation) -> Example | None:
    """None where the written messages would be labelled otherwise."""
    if not drawn.text or _LABELLED_OTHERWISE.search(drawn.text):
        return None
    mentions = [*_counts(drawn), *(_relabelled(mention, drawn) for mention in drawn.mentions)]
    moves = {move: 1.0 for label, move in (MOVES | _MOVES_OF_MARKS).items() if label in drawn.labels}
    reading, unplaced = Reading(drawn.domain, moves, mentions), _unplaced(drawn, mentions)
    return _with_implied_moves(
        Example(drawn.text, lexicons, situation, reading, unplaced, 1.0, _UNLABELLED), drawn
    )


def _with_implied_moves(example: Example, drawn: Drawn) -> Example:
    """The grammar says neither that a place is picked, nor that a domain is raised with no slot."""
    reading, topic = example.reading, example.situation.topic
    if not (example.slot_keys() or drawn.labels.keys() & {"names", "open"}):
        reading.domain = topic
    if reading.domain != topic and not example.slot_keys():
        reading.moves["open"] = 1.0
    if example.having("#place") and not example.unplaced and "verify" not in drawn.labels:
        reading.moves["pick"] = 1.0
    return example


def reply_of(prompts: set[str], asked: Slot | None, slot: str, value: str) -> str:
    """What the agent might have said, about a slot and a value."""
    sentences = [
        PROMPTS[intent].format(slot=slot, value=value) for name, intent in REPLIES.items() if name in prompts
    ]
    if asked:
        sentences.append(QUESTIONS.get(asked.kind, PROMPTS["request"]).format(slot=asked.name))
    return " ".join(sentences) or GREETING


def _counts(drawn: Drawn) -> list[Mention]:
    """The grammar does not label how many rows are to be shown."""
    counts = _HOW_MANY.finditer(drawn.text) if "show" in drawn.labels else []
    return [Mention(*found.span(), NO_SLOT, UNSURE) for found in counts]


def _relabelled(mention: Mention, drawn: Drawn) -> Mention:
    is_verified = "verify" in drawn.labels and mention.key in drawn.labels.get("request", [])
    role = "ask" if is_verified else ROLES[mention.role]
    if role == "> <":
        first = next(each for each in drawn.mentions if (each.key, each.role) == (mention.key, mention.role))
        role = ">" if mention == first else "<"
    if role == "=" and drawn.labels.keys() & {"cancel", "amend", "recall"}:
        role = "= was"
    return mention._replace(key=NO_SLOT if role in (*SLOTLESS, UNSURE) else mention.key, role=role)


def _unplaced(drawn: Drawn, mentions: list[Mention]) -> list[tuple[Key, str]]:
    placed = [(mention.key, mention.role) for mention in mentions]
    questions = [(NO_SLOT, "?")] if "question" in drawn.labels else []
    return [label for label in (*_marks(drawn), *questions) if label not in placed]


def _marks(drawn: Drawn) -> Iterator[tuple[Key, str]]:
    for mark, role in MARKS.items():
        for key in drawn.labels.get(mark, []) if role else []:
            is_turned = key in drawn.labels.get("descending", [])
            yield key, {"min": "max", "max": "min"}.get(role, role) if is_turned else role
