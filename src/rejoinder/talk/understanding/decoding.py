"""Choose: the likeliest reading that agrees with the table, with the typed parsers and with itself."""

from collections.abc import Sequence
from datetime import datetime
from itertools import islice
from typing import NamedTuple

import numpy as np

from rejoinder.english import cues
from rejoinder.english.small_talk import is_shorthand
from rejoinder.english.tokens import FUNCTION_WORDS
from rejoinder.talk.understanding.evidence import Evidence, fits
from rejoinder.talk.understanding.excerpts import Excerpt, Scene, key_of
from rejoinder.talk.understanding.labels import (
    MOVES,
    NO_SLOT,
    NOT_USED,
    ROLES,
    SLOTLESS,
    Label,
    Mention,
    Reading,
    Situation,
)
from rejoinder.talk.understanding.lexicon import Lexicon, Message
from rejoinder.talk.understanding.network import Scores, chance, shares
from rejoinder.talk.understanding.overrides import Overrides
from rejoinder.talk.understanding.quotes import with_telling_quotes
from rejoinder.talk.understanding.spans import Span, Spans
from rejoinder.tasks.task import Task

_ORDER_ROLES = (">", "<", "max", "min", "avg", "sum", "+", "-", "end")
_BROWSING = ("another", "list", "more", "count", "describe", "pick", "cancel", "book", "free", "yes")
_ABOUT_A_BOOKING = ("recall", "stop")
_CANDIDATES, _BEAM, _HOPELESS = 5, 24, 9
_SHORT = 5
"""In words."""
_WORTH_ACTING_ON = 0.3
"""A mention with less confidence is quoted back."""
_SURE = 0.8
_NAMED, _STAYS, _OTHER_DOMAIN, _TWICE, _SPLIT = 1.0, 3.0, -2.0, -3.0, -4.0
"""How well a reading agrees with itself, as logarithms of odds."""
_HAS_A_RIVAL = -5.0


class Hypothesis(NamedTuple):
    score: float
    domain: str
    labels: tuple[Label, ...] = ()
    """One for each span."""


class Decoder:
    def __init__(
        self,
        task: Task,
        message: Message,
        lexicons: Sequence[Lexicon],
        situation: Situation,
        scores: Scores,
        now: datetime,
    ) -> None:
        self._message, self._situation, self._scores, self._now = message, situation, scores, now
        self._indexes = {key: index for each in lexicons for key, index in each.by_key.items()}
        self._keys = list(self._indexes)
        self._moves = dict(zip(MOVES, chance(scores.moves).tolist(), strict=True))
        self._fields = {key: each for each in task.fields if (key := key_of(each)) in self._indexes}
        self._nouns = set().union(*(lexicon.indexes[0].name_stems for lexicon in lexicons))
        self._own_nouns = set().union(*(lexicon.noun_stems for lexicon in lexicons))
        self._spans = Spans(message, lexicons, scores, situation.asked)
        self._scene = Scene(message, self._spans.spelt, self._indexes, self._fields, situation, now)

    def reading(self) -> Reading:
        """A mention's confidence is the share of the hypotheses that agree with the best on it."""
        spans = [span for span in self._spans.find() if not self._says_nothing(span)]
        excerpts = [Excerpt(self._scene, span) for span in spans]
        hypotheses = self._search(excerpts)
        weights, best = shares(np.array([each.score for each in hypotheses])), hypotheses[0]
        mentions = []
        for number, (words, label) in enumerate(zip(excerpts, best.labels, strict=True)):
            agreeing = float(weights @ [each.labels[number] == label for each in hypotheses])
            if mention := self._mention(words, label, agreeing * self._spans.chance(words.span)):
                mentions.append(mention)
        moves = self._moves
        if not mentions and max(moves.values()) < 0.5:
            mentions = self._as_an_answer()
        does_more = any(moves[move] >= 0.5 for move in (*_BROWSING, *_ABOUT_A_BOOKING))
        mentions = with_telling_quotes(mentions, self._message.text, self._indexes, does_more)
        return Reading(best.domain, moves, mentions)

    def _mention(self, words: Excerpt, label: Label, confidence: float) -> Mention | None:
        if self._is_only_a_name(words, label, confidence):
            return None
        if confidence < _WORTH_ACTING_ON and not Evidence(self._scene, words).bears_out(label):
            label = NOT_USED
        if self._stands_for_a_row(words, label):
            return None
        return Mention(len(words.before), len(words.before + words.said), *label, confidence)

    def _says_nothing(self, span: Span) -> bool:
        before, said, after = self._message.around(*span)
        return cues.is_pronoun(before, said, after) or (is_shorthand(said) and span not in self._spans.spelt)

    def _as_an_answer(self) -> list[Mention]:
        """A short message that does nothing else is the detail that was asked for, if it can be."""
        text, asked = self._message.text, sorted(self._situation.asked.intersection(self._fields))
        keys = [key for key in asked if self._fields[key].detail and fits(self._fields[key], text, self._now)]
        is_short = len(self._message.words) <= _SHORT and not cues.is_question(text, 0)
        return [Mention(0, len(text), keys[0], "=", 0.5)] if keys and is_short else []

    def _is_only_a_name(self, words: Excerpt, label: Label, confidence: float) -> bool:
        """The "hotel" of "a cheap hotel" is no value, nor the "rated" of "rated PG".

        Where a column has that very value, it takes a question or a sure reading to make it one.
        """
        index, stems = self._indexes.get(label.key), words.stems
        if label.role not in ("=", "!=", "?") or (index and index.slot.is_detail):
            return False
        if words.spelt:
            is_meant = confidence >= _SURE or label.key in self._situation.asked or label.role == "!="
            is_meant |= cues.says_its_kind(words.before)
            return bool(stems) and self._own_nouns.issuperset(stems) and not is_meant
        if index and index.noun and stems == [index.noun]:
            return True
        names = index.name_stems if index and index.slot.kind == "text" else ()
        return bool(stems) and self._nouns.union(names).issuperset(stems)

    def _stands_for_a_row(self, words: Excerpt, label: Label) -> bool:
        """Such a word is at most a number, and nothing to quote back."""
        index = self._indexes.get(label.key)
        is_words = label == NOT_USED or bool(index and index.slot.kind == "text" and label.role != "ask")
        return is_words and cues.stands_for_a_row(words.before, words.said)

    def _candidates(self, words: Excerpt) -> dict[Label, float]:
        """The network's likeliest labels and those that are proposed, each with its score."""
        scores = self._spans.label_scores(words.span)
        evidence, overrides = Evidence(self._scene, words), Overrides(self._scene, words)
        labels = [*self._likeliest(scores), *evidence.proposed(), NOT_USED]
        labels += [rival for label in labels for rival in overrides.rivals(label)]
        found: dict[Label, float] = {}
        for label in dict.fromkeys(labels):
            meant = overrides.meant(label)
            weight = evidence.weight(meant) + _HAS_A_RIVAL * bool(overrides.rivals(meant))
            score = scores[self._number(label)] + weight
            found[meant] = float(np.logaddexp(found[meant], score) if meant in found else score)
        return found

    def _likeliest(self, scores: np.ndarray) -> list[Label]:
        labels = map(self._label, np.argsort(-scores)[: 4 * _CANDIDATES].tolist())
        possible = list(islice(filter(self._is_possible, labels), _CANDIDATES))
        own = [scores[self._number(label)] for label in possible]
        return [label for label, score in zip(possible, own, strict=True) if score > own[0] - _HOPELESS]

    def _number(self, label: Label) -> int:
        if label.key == NO_SLOT:
            return SLOTLESS.index(label.role)
        return len(SLOTLESS) + self._keys.index(label.key) * len(ROLES) + ROLES.index(label.role)

    def _label(self, number: int) -> Label:
        if number < len(SLOTLESS):
            return Label(NO_SLOT, SLOTLESS[number])
        slot, role = divmod(number - len(SLOTLESS), len(ROLES))
        return Label(self._keys[slot], ROLES[role])

    def _is_possible(self, label: Label) -> bool:
        if not (each := self._fields.get(label.key)):
            return label.key == NO_SLOT
        if label.role in ("+", "-", "end") and not each.detail:
            return False
        return label.role not in _ORDER_ROLES or each.column.has_order

    def _search(self, excerpts: list[Excerpt]) -> list[Hypothesis]:
        """The best whole readings, the best first. A beam search, mention by mention."""
        named = self._scene.domains_named()
        usual = [] if named else self._under_discussion()
        hypotheses = [
            Hypothesis(score + _NAMED * (domain in named) + _STAYS * (domain in usual), domain)
            for score, (domain, slot) in zip(self._scores.domains.tolist(), self._keys, strict=True)
            if not slot
        ]
        last_end = 0
        for words in excerpts:
            labels, between = self._candidates(words), words.before[last_end:]
            longer = [
                Hypothesis(
                    each.score + own + self._agreement(each, label, between),
                    each.domain,
                    (*each.labels, label),
                )
                for each in hypotheses
                for label, own in labels.items()
            ]
            hypotheses, last_end = sorted(longer, reverse=True)[:_BEAM], len(words.before + words.said)
        return sorted(hypotheses, reverse=True)

    def _under_discussion(self) -> list[str]:
        """The domain of the agent's question, or else the topic, unless the message seems to open another."""
        if self._moves["open"] >= 0.5:
            return []
        situation, stems = self._scene.situation, set(self._scene.message.stems) - FUNCTION_WORDS
        own = [domain for domain, _ in situation.asked] or [situation.topic]
        others = [
            index for (domain, slot), index in self._scene.indexes.items() if not slot and domain not in own
        ]
        return own if all(index.related.isdisjoint(stems) for index in others) else []

    def _agreement(self, so_far: Hypothesis, label: Label, between: str) -> float:
        """A message seldom strays to another domain, or gives one detail or bound twice."""
        if label.key == NO_SLOT:
            return 0
        if so_far.labels and _splits_a_pair(so_far.labels[-1], label, between):
            return _SPLIT
        domain = label.key[0]
        is_stray = domain != so_far.domain and all(other.key[0] != domain for other in so_far.labels)
        is_single = label.role in ("<", ">") or (label.role == "=" and self._fields[label.key].detail)
        is_twice = is_single and label in so_far.labels
        return _OTHER_DOMAIN * is_stray + _TWICE * (is_twice and not cues.offers_choice(self._message.text))


def _splits_a_pair(one: Label, following: Label, between: str) -> bool:
    """ "A or B" is of one slot, "not A or B" rules both out, and "from A to B" bounds one slot."""
    is_of_two_slots = one.role == following.role == "=" and one.key != following.key
    if is_of_two_slots or {one.role, following.role} == {"=", "!="}:
        return cues.joins(between)
    return (one.role, following.role) == (">", "<") and one.key != following.key and cues.is_range(between)
