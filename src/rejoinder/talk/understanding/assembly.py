"""A reading, put together as typed acts: those of its moves, and then those of its mentions."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.dialogue.formats.wire import REFERENCE
from rejoinder.english import cues
from rejoinder.talk.context import Context
from rejoinder.talk.understanding.labels import NO_SLOT, Reading
from rejoinder.talk.understanding.lexicon import Lexicon, domains_named
from rejoinder.talk.understanding.mentions import Mentions
from rejoinder.talk.understanding.overrides import moves_meant

_MOST_ACTS = 40
_OVERRULES = {
    "no": ("yes",), "stop": ("yes", "book", "amend"), "pause": ("yes",), "free": ("book",),
    "extra": ("amend",), "amend": ("free",),
    "offtopic": ("yes", "book", "cancel"), "nearest": ("another",),
    "recall": ("book",), "cancel": ("stop", "book"), "more": ("another",), "compare": ("another",),
}  # fmt: skip
"""Where a message seems to do both, the reading that writes less stands."""
_NEVER_GUESSED = ("yes", "book", "cancel", "restart", "bye", "more", "extra", "back", "all")
_LEAST = {"thanks": 0.8, "bye": 0.7, "extra": 0.6}
"""The chances that these moves need, as they close a conversation or add a booking."""
_WORTH_A_GUESS = 0.2
_BOOKING = ("book", "extra", "back")
_ANSWERS: dict[str, Any] = {"yes": user.Affirm, "no": user.Negate}
_OF_NO_DOMAIN: dict[str, Any] = {
    "pause": user.Pause, "repeat": user.Repeat, "restart": user.Restart, "human": user.Handoff,
}  # fmt: skip
_ONLY_ALONE: dict[str, Any] = {
    "greet": user.Greet, "thanks": user.Thank, "bye": user.Bye, "help": user.Help, "offtopic": user.OffTopic,
}  # fmt: skip
"""Beside a wish or a question these are only manners."""
_OF_THE_DOMAIN: dict[str, Any] = {
    "count": user.Aggregate, "free": user.Availability, "nearest": user.Nearest, "stop": user.Decline,
}  # fmt: skip


def acts_of(reading: Reading, text: str, context: Context, lexicons: Mapping[str, Lexicon]) -> list[UserAct]:
    is_named = reading.domain in domains_named(text, lexicons.values())
    if not is_named and reading.domain == getattr(context.topic, "name", None):
        reading = replace(reading, moves=reading.moves | {"open": 0})  # it is open already
    moves = moves_meant(_moves_made(reading), reading.mentions, text)
    if asked := cues.reference_asked(text):
        others = [each for each in reading.mentions if each.end <= asked.start() or each.start >= asked.end()]
        reading = replace(reading, mentions=others)
    has_slot = any(mention.key != NO_SLOT for mention in reading.mentions)
    is_shown = is_named or has_slot or "open" in moves
    domain = reading.domain if is_shown else _usual_domain(context)
    mentions = Mentions(Reading(domain, moves, reading.mentions), text, context, lexicons)
    acts = list(_Assembly(domain, is_shown, moves, mentions).acts())
    if asked and moves.keys().isdisjoint({"recall", "book", "cancel", "amend"}):
        acts.append(user.Request(domain, REFERENCE))
    return list(dict.fromkeys(acts))[:_MOST_ACTS]


def _moves_made(reading: Reading) -> dict[str, float]:
    """Where nothing is more likely than not, the likeliest harmless move is taken."""
    moves = {move: chance for move, chance in reading.moves.items() if chance >= _LEAST.get(move, 0.5)}
    if not (moves or reading.mentions):
        return _guessed(reading.moves)
    overruled = {other for move in moves for other in _OVERRULES.get(move, ())}
    return {move: chance for move, chance in moves.items() if move not in overruled}


def _guessed(moves: Mapping[str, float]) -> dict[str, float]:
    guesses = [(chance, move) for move, chance in moves.items() if move not in _NEVER_GUESSED]
    return {move: chance for chance, move in sorted(guesses)[-1:] if chance >= _WORTH_A_GUESS}


def _usual_domain(context: Context) -> str:
    if context.topic:
        return context.topic.name
    return context.task.domains[0].name if len(context.task.domains) == 1 else ""


class _Assembly:
    def __init__(self, domain: str, is_shown: bool, moves: Mapping[str, float], mentions: Mentions) -> None:
        """`is_shown` says that the message itself tells its domain."""
        self._domain, self._is_shown, self._moves, self._mentions = domain, is_shown, moves, mentions
        self._said = mentions.acts()

    def acts(self) -> Iterator[UserAct]:
        tasks = [*self._bookings(), *self._standing(), *self._lists(), *self._choices(), *self._said]
        for move in self._among(_ANSWERS):
            yield _ANSWERS[move](confidence=round(self._moves[move], 3))
        plain = _OF_NO_DOMAIN if tasks or "open" in self._moves else _OF_NO_DOMAIN | _ONLY_ALONE
        yield from (plain[move]() for move in self._among(plain))
        if "open" in self._moves and self._domain not in [act.domain for act in tasks]:
            yield user.Open(self._domain)
        yield from tasks

    def _among(self, moves: Any) -> list[str]:
        return [move for move in moves if move in self._moves]

    def _bookings(self) -> Iterator[UserAct]:
        """One in each domain that has an entity named."""
        if asking := self._among(_BOOKING):
            confidence = round(max(self._moves[move] for move in asking), 3)
            named = list(dict.fromkeys(mention.key[0] for mention in self._mentions.names))
            for domain in named if len(named) > 1 else [self._domain]:
                yield user.Book(domain, "extra" in asking, "back" in asking, confidence=confidence)

    def _standing(self) -> Iterator[UserAct]:
        """The booking that is meant may not be the topic's, so its domain comes only from the message."""
        moves, reference = self._moves, "".join(self._mentions.words("#code")[:1])
        domain = self._domain if self._is_shown else ""
        if "cancel" in moves or self._is_bare_all():
            confidence = round(moves.get("cancel") or moves["all"], 3)
            yield user.Cancel(domain, reference, "all" in moves, confidence=confidence)
        elif "amend" in moves or (reference and user.Inform in map(type, self._said)):
            yield user.Amend(domain, reference)
        elif "recall" in moves or reference:
            yield user.Recall(domain, reference)

    def _is_bare_all(self) -> bool:
        """ "All of them" answers which booking is to be cancelled."""
        return self._moves.keys() == {"all"} and not self._said

    def _lists(self) -> Iterator[UserAct]:
        is_of_a_row = bool(self._mentions.entities) and user.Request in map(type, self._said)
        answered = {"count": is_of_a_row, "free": self._mentions.asks_only_for_facts()}
        moves = [move for move in self._among(_OF_THE_DOMAIN) if not answered.get(move)]
        yield from (_OF_THE_DOMAIN[move](self._domain) for move in moves)
        count = max(map(cues.whole_number, self._mentions.words("#top")), default=0)
        if count or self._among(("list", "more")):
            yield user.Show(self._domain, "more" in self._moves, count if count > 1 else 0)

    def _choices(self) -> Iterator[UserAct]:
        """Each move is left out where a mention already says how it is meant."""
        moves, kinds, names = self._moves, set(map(type, self._said)), self._mentions.names
        if "another" in moves and not names and kinds.isdisjoint({user.Step, user.Sort, user.Compare}):
            yield user.Another(self._domain)
        if "pick" in moves and not (names or self._mentions.words("#place")):
            yield user.Suggest(self._domain)
        is_open_comparison = "compare" in moves and kinds.isdisjoint(
            {user.Compare, user.Request, user.Verify, user.Sort, user.Step}
        )
        if "describe" in moves or is_open_comparison:
            yield user.Describe(self._domain, self._mentions.entities)
