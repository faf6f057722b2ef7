"""What the network can say of a message. messages/FORMAT.md explains each label."""

from dataclasses import dataclass, field
from math import prod
from typing import NamedTuple

from rejoinder.dialogue.acts import Statistic

ROLES = (
    "=", "!=", ">", "<", "max", "min", "any", "ask", "values", "avg", "sum", "mode", "ref", "+", "-", "was",
    "end",
)  # fmt: skip
"""What a mention does with its slot."""
VALUE_ROLES = ("=", "!=", ">", "<", "was", "end")
"""Their words are a value of their slot."""
STATISTICS: dict[str, Statistic] = {"avg": "average", "sum": "total", "mode": "commonest"}
SLOTLESS = ("?", "#place", "#top", "#code")
"""The roles of mentions that have no slot."""
MOVES = (
    "yes", "no", "book", "extra", "back", "amend", "cancel", "recall", "all", "list", "more", "another",
    "pick", "nearest", "describe", "count", "compare", "total", "free", "pause", "stop", "repeat", "restart",
    "help", "human", "offtopic", "greet", "thanks", "bye", "open",
)  # fmt: skip
_MANNERS = ("greet", "thanks", "bye")

Key = tuple[str, str]
"""A domain and one of its slots. With an empty slot, the domain itself."""
NO_SLOT: Key = ("", "")


class Label(NamedTuple):
    key: Key
    role: str


NOT_USED = Label(NO_SLOT, "?")


class Mention(NamedTuple):
    start: int
    end: int
    """Places in the text."""
    key: Key
    role: str
    confidence: float = 1.0


@dataclass
class Reading:
    domain: str = ""
    """The one that the message is about first."""
    moves: dict[str, float] = field(default_factory=dict)
    """With their confidences."""
    mentions: list[Mention] = field(default_factory=list)

    @property
    def confidence(self) -> float:
        """That every mention is right, and every move but manners is rightly made or left out."""
        moves = [max(chance, 1 - chance) for move, chance in self.moves.items() if move not in _MANNERS]
        return prod(moves) * prod(mention.confidence for mention in self.mentions)


class Situation(NamedTuple):
    topic: str = ""
    reply: str = ""
    """The agent's last words."""
    asked: frozenset[Key] = frozenset()
