"""Choose: the likeliest reading that agrees with the table, with the typed parsers and with itself."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from rejoinder.english import cues
from rejoinder.english.tokens import content_stems
from rejoinder.talk.understanding.evidence import Evidence, fits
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
_NAMED, _OTHER_DOMAIN, _TWICE, _SPLIT = 1.0, -2.0, -3.0, -4.0
"""How well a reading agrees with itself, as logarithms of odds."""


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
        self._indexes = {key: each.index(key[1]) for each in lexicons for key in each.keys}
        self._keys = list(self._indexes)
        fields = {(each.domain.name, each.slot): each for each in task.fields}
        self._fields = {key: each for key, each in fields.items() if key in self._indexes}
        self._nouns = set().union(*(lexicon.indexes[0].name_stems for lexicon in lexicons))
        self._own_nouns = {stem for each in lexicons for stem in content_stems(each.slots[0].names[0])}
        self._spans = Spans(message, lexicons, scores, situation.asked)
        self._evidence = Evidence(message, self._spans, self._indexes, self._fields, situation, now)
        self._overrides = Overrides(message, self._spans, self._indexes, self._fields, situation)

    def reading(self) -> Reading:
        """A mention's confidence is the share of the hypotheses that agree with the best on it."""
        spans = [span for span in self._spans.find() if not cues.is_pronoun(*self._message.around(*span))]
        places = self._message.places
        hypotheses = self._search(spans)
        weights, best = shares(np.array([each.score for each in hypotheses])), hypotheses[0]
        mentions = []
        for number, (span, label) in enumerate(zip(spans, best.labels, strict=True)):
            agreeing = float(weights @ [each.labels[number] == label for each in hypotheses])
            confidence = agreeing * self._spans.chance(span)
            if self._is_only_a_name(span, label, confidence):
                continue
            is_known = span in self._spans.spelt or self._evidence.bears_out(span, label)
            label = label if confidence >= _WORTH_ACTING_ON or is_known else NOT_USED
            if self._stands_for_a_row(span, label):
                continue
            mentions.append(
                Mention(places[span.first].start(), places[span.end - 1].end(), *label, confidence)
            )
        moves = dict(zip(MOVES, chance(self._scores.moves).tolist(), strict=True))
        if not mentions and max(moves.values()) < 0.5:
            mentions = self._as_an_answer()
        does_more = any(moves[move] >= 0.5 for move in (*_BROWSING, *_ABOUT_A_BOOKING))
        mentions = with_telling_quotes(mentions, self._message.text, self._indexes, does_more)
        return Reading(best.domain, moves, mentions)

    def _as_an_answer(self) -> list[Mention]:
        """A short message that does nothing else is the detail that was asked for, if it can be."""
        text, asked = self._message.text, sorted(self._situation.asked.intersection(self._fields))
        keys = [key for key in asked if self._fields[key].detail and fits(self._fields[key], text, self._now)]
        is_short = len(self._message.words) <= _SHORT and not cues.is_question(text, 0)
        return [Mention(0, len(text), keys[0], "=", 0.5)] if keys and is_short else []

    def _is_only_a_name(self, span: Span, label: Label, confidence: float) -> bool:
        """The "hotel" of "a cheap hotel" is no value, nor the "rated" of "rated PG".

        Where a column has that very value, it takes a question or a sure reading to make it one.
        """
        index, stems = self._indexes.get(label.key), self._message.content_stems(*span)
        if label.role not in ("=", "!=", "?") or (index and index.slot.is_detail):
            return False
        if span in self._spans.spelt:
            is_meant = confidence >= _SURE or label.key in self._situation.asked or label.role == "!="
            is_meant |= cues.says_its_kind(self._message.around(*span)[0])
            return bool(stems) and self._own_nouns.issuperset(stems) and not is_meant
        if index and index.noun and stems == [index.noun]:
            return True
        names = index.name_stems if index and index.slot.kind == "text" else ()
        return bool(stems) and self._nouns.union(names).issuperset(stems)

    def _stands_for_a_row(self, span: Span, label: Label) -> bool:
        """Such a word is at most a number, and nothing to quote back."""
        index, (before, said, _) = self._indexes.get(label.key), self._message.around(*span)
        is_words = label == NOT_USED or bool(index and index.slot.kind == "text" and label.role != "ask")
        return is_words and cues.stands_for_a_row(before, said)

    def _candidates(self, span: Span) -> dict[Label, float]:
        """The network's likeliest labels and those that are proposed, each with its score."""
        scores = self._spans.label_scores(span)
        likeliest = np.argsort(-scores)[: 4 * _CANDIDATES].tolist()
        possible = [number for number in likeliest if self._is_possible(self._label(number))][:_CANDIDATES]
        numbers = [number for number in possible if scores[number] > scores[possible[0]] - _HOPELESS]
        labels = [*map(self._label, numbers), *self._evidence.proposed(span), NOT_USED]
        labels += [other for label in labels for other in self._evidence.cued(span, label)]
        found: dict[Label, float] = {}
        for label in dict.fromkeys(labels):
            meant = self._overrides.meant(span, label)
            score = scores[self._number(label)] + self._evidence.weight(span, meant)
            found[meant] = float(np.logaddexp(found.get(meant, -np.inf), score))
        return found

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

    def _search(self, spans: list[Span]) -> list[Hypothesis]:
        """The best whole readings, the best first. A beam search, span by span."""
        message, hypotheses = self._message, []
        for score, (domain, slot) in zip(self._scores.domains.tolist(), self._keys, strict=True):
            if not slot:
                is_named = not self._indexes[domain, slot].name_stems.isdisjoint(message.stems)
                hypotheses.append(Hypothesis(score + _NAMED * is_named, domain))
        last_end = 0
        for span in spans:
            labels, between = (
                self._candidates(span),
                message.text[last_end : message.places[span.first].start()],
            )
            longer = [
                Hypothesis(
                    each.score + own + self._agreement(each, label, between),
                    each.domain,
                    (*each.labels, label),
                )
                for each in hypotheses
                for label, own in labels.items()
            ]
            hypotheses, last_end = sorted(longer, reverse=True)[:_BEAM], message.places[span.end - 1].end()
        return sorted(hypotheses, reverse=True)

    def _agreement(self, so_far: Hypothesis, label: Label, between: str) -> float:
        """A message seldom strays to another domain, or gives one detail or bound twice."""
        if label.key == NO_SLOT:
            return 0
        if so_far.labels and _splits_a_pair(so_far.labels[-1], label, between):
            return _SPLIT
        is_stray = label.key[0] not in (so_far.domain, *(other.key[0] for other in so_far.labels))
        is_single = label.role in ("<", ">") or (label.role == "=" and self._fields[label.key].detail)
        is_twice = is_single and label in so_far.labels
        return _OTHER_DOMAIN * is_stray + _TWICE * (is_twice and not cues.offers_choice(self._message.text))


def _splits_a_pair(one: Label, following: Label, between: str) -> bool:
    """ "A or B" is of one slot, "not A or B" rules both out, and "from A to B" bounds one slot."""
    is_of_two_slots = one.role == following.role == "=" and one.key != following.key
    if is_of_two_slots or {one.role, following.role} == {"=", "!="}:
        return cues.joins(between)
    return (one.role, following.role) == (">", "<") and one.key != following.key and cues.is_range(between)
