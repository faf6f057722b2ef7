"""Choose: the likeliest reading that agrees with the table, with the typed parsers and with itself."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import numpy as np

from rejoinder.english import cues
from rejoinder.english.polarity import refuses
from rejoinder.english.tokens import without_negation
from rejoinder.english.values import read_value
from rejoinder.talk.understanding.labels import (
    MOVES,
    NO_SLOT,
    ROLES,
    SLOTLESS,
    VALUE_ROLES,
    Key,
    Mention,
    Reading,
    Situation,
)
from rejoinder.talk.understanding.lexicon import Lexicon, Message
from rejoinder.talk.understanding.network import Scores, chance, shares
from rejoinder.talk.understanding.quotes import with_telling_quotes
from rejoinder.talk.understanding.spans import Span, Spans
from rejoinder.tasks.task import Field, Task
from rejoinder.tasks.values import InvalidValueError, words_of

_ORDER_ROLES = (">", "<", "max", "min", "avg", "sum", "+", "-", "end")
_TYPED = ("number", "time", "date", "weekday", "email", "phone", "person")
_BROWSING = ("another", "list", "more", "count", "describe", "pick", "cancel", "book", "free", "yes")
_CANDIDATES, _BEAM, _HOPELESS = 5, 24, 9
_SHORT = 5
"""In words."""
_WORTH_ACTING_ON = 0.3
"""A mention with less confidence is quoted back."""
# Evidence, as logarithms of odds.
_SPELT, _IN_VALUES, _UNIT, _ASKED, _NAMED = 2.0, 2.0, 2.0, 1.0, 1.0
_MISFIT, _AGAINST_CUE, _OTHER_DOMAIN, _TWICE, _SPLIT = -2.0, -5.0, -2.0, -3.0, -4.0
_UNHERALDED, _ONLY_ANSWER, _RELATED, _POINTED_AT = -1.0, 3.0, 1.0, 5.0


class Label(NamedTuple):
    key: Key
    role: str


_NOT_USED = Label(NO_SLOT, "?")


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
        self._fields = {(each.domain.name, each.slot): each for each in task.fields}
        self._nouns = set().union(*(lexicon.indexes[0].name_stems for lexicon in lexicons))
        self._descriptions = [key for key, index in self._indexes.items() if index.slot.kind == "prose"]
        self._spans = Spans(message, lexicons, scores)

    def reading(self) -> Reading:
        """A mention's confidence is the share of the hypotheses that agree with the best on it."""
        spans, places = self._spans.find(), self._message.places
        hypotheses = self._search(spans)
        weights, best = shares(np.array([each.score for each in hypotheses])), hypotheses[0]
        mentions = []
        for number, (span, label) in enumerate(zip(spans, best.labels, strict=True)):
            if self._is_only_a_name(span, label):
                continue
            agreeing = float(weights @ [each.labels[number] == label for each in hypotheses])
            confidence = agreeing * self._spans.chance(span)
            label = label if confidence >= _WORTH_ACTING_ON or span in self._spans.spelt else _NOT_USED
            mentions.append(
                Mention(places[span.first].start(), places[span.end - 1].end(), *label, confidence)
            )
        moves = dict(zip(MOVES, chance(self._scores.moves).tolist(), strict=True))
        if not mentions and max(moves.values()) < 0.5:
            mentions = self._as_an_answer()
        does_more = any(moves[move] >= 0.5 for move in _BROWSING)
        mentions = with_telling_quotes(mentions, self._message.text, self._indexes, does_more)
        return Reading(best.domain, moves, mentions)

    def _as_an_answer(self) -> list[Mention]:
        """A short message that does nothing else is the detail that was asked for, if it can be."""
        text, asked = self._message.text, sorted(self._situation.asked.intersection(self._fields))
        keys = [
            key for key in asked if self._fields[key].detail and _fits(self._fields[key], text, self._now)
        ]
        is_short = len(self._message.words) <= _SHORT and not cues.is_question(text, 0)
        return [Mention(0, len(text), keys[0], "=", 0.5)] if keys and is_short else []

    def _is_only_a_name(self, span: Span, label: Label) -> bool:
        """The "hotel" of "a cheap hotel" is no value, nor the "rated" of "rated PG"."""
        index, stems = self._indexes.get(label.key), self._message.content_stems(*span)
        if (
            label.role not in ("=", "!=", "?")
            or span in self._spans.spelt
            or (index and index.slot.is_detail)
        ):
            return False
        names = index.name_stems if index and index.slot.kind == "text" else ()
        return bool(stems) and self._nouns.union(names).issuperset(stems)

    def _candidates(self, span: Span) -> dict[Label, float]:
        """The network's likeliest labels and those that are proposed, each with its score."""
        scores = self._spans.label_scores(span)
        likeliest = np.argsort(-scores)[: 4 * _CANDIDATES].tolist()
        possible = [number for number in likeliest if self._is_possible(self._label(number))][:_CANDIDATES]
        numbers = [number for number in possible if scores[number] > scores[possible[0]] - _HOPELESS]
        labels = [*map(self._label, numbers), *self._proposed(span), _NOT_USED]
        labels += [other for label in labels for other in self._cued(span, label)]
        return {
            label: float(scores[self._number(label)])
            + self._evidence(span, label)
            + _RELATED * self._is_spoken_of(span, label.key)
            for label in dict.fromkeys(labels)
        }

    def _proposed(self, span: Span) -> Iterator[Label]:
        keys = {*self._spans.spelt.get(span, ()), *self._situation.asked}
        keys.update(key for key in self._keys if self._holds(key, span) or self._is_feature(key, span))
        if cues.decade(self._message.said(*span)):
            keys.update(key for key, index in self._indexes.items() if index.slot.is_dated)
        yield from (Label(key, "=") for key in sorted(keys.intersection(self._fields)))
        yield from (Label(key, "ask") for key in self._descriptions if self._holds(key, span))

    def _holds(self, key: Key, span: Span) -> bool:
        """Whether the column's cells have all of these words."""
        stems = self._message.content_stems(*span)
        return bool(stems) and self._indexes[key].stems.keys() >= set(stems)

    def _is_feature(self, key: Key, span: Span) -> bool:
        """Whether the words name a yes-or-no column."""
        index, stems = self._indexes[key], self._message.content_stems(*span)
        return index.slot.kind == "yes or no" and index.is_named_by(list(map(without_negation, stems)))

    def _cued(self, span: Span, label: Label) -> list[Label]:
        """What the words before a value, or its form, say that it is in place of a plain wish."""
        if label.role not in ("=", "any"):
            return []
        before, said, after = self._message.around(*span)
        each = self._fields[label.key]
        if each.kind == "person" and cues.is_near_day(said):
            return [_NOT_USED]
        if each.kind == "yes or no":
            is_refused = refuses(before, said, after, self._indexes[label.key].name_stems)
            return [Label(label.key, "!=")] if is_refused else []
        if label.role == "any":
            return []
        if each.column.levels and cues.is_graded(said, before):
            return [Label(label.key, "max"), Label(label.key, "min")]
        is_worded = each.kind in ("text", "list", "weekday") and (each.listed or not each.detail)
        return [Label(label.key, "!=")] if is_worded and cues.is_excluded(before) else []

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

    def _evidence(self, span: Span, label: Label) -> float:
        """What is known for sure: the table's values, the slots' kinds and units, and the open question."""
        if label == _NOT_USED:
            return _MISFIT * any(self._holds(key, span) for key in self._descriptions)
        if label.role == "any":
            return _AGAINST_CUE * bool(self._cued(span, label))
        if label.key == NO_SLOT or label.role not in (*VALUE_ROLES, "ask"):
            return 0
        each = self._fields[label.key]
        if label.role == "ask":
            return _SPELT * (self._is_spelt(span, each) or self._is_feature(label.key, span))
        is_typed = each.kind in _TYPED and (each.detail or each.kind != "person")
        own = self._of_type(span, each) if is_typed else self._of_words(span, each)
        own += _UNHERALDED * self._is_unheralded(span, each)
        if label.key in self._situation.asked:
            own += _ONLY_ANSWER if each.detail and self._is_all_that_is_said(span) else _ASKED
        return own + _AGAINST_CUE * bool(self._cued(span, label))

    def _is_spoken_of(self, span: Span, key: Key) -> bool:
        """Whether a word names the slot, goes with its name or hints at one of its values."""
        if not (index := self._indexes.get(key)):
            return False
        stems = self._message.content_stems(*span)
        return any(stem in index.name_stems or stem in index.related or stem in index.hints for stem in stems)

    def _is_all_that_is_said(self, span: Span) -> bool:
        is_content = self._message.is_content
        return not any([*is_content[: span.first], *is_content[span.end :]])

    def _is_unheralded(self, span: Span, each: Field) -> bool:
        """Any words would fit a name or a free text, so a question or a cue should lead up to them."""
        is_open = each.detail and each.kind in ("text", "person") and not each.listed
        if not is_open or (each.domain.name, each.slot) in self._situation.asked:
            return False
        return not cues.introduces(self._message.text[: self._message.places[span.first].start()])

    def _of_type(self, span: Span, each: Field) -> float:
        unit = self._of_unit(span, each) if each.kind == "number" else self._of_name(span, each)
        if not _fits(each, self._message.said(*span), self._now):
            return unit + _MISFIT
        return unit + _SPELT * (span in self._spans.spelt)  # Sunday may be a name as well as a day

    def _of_name(self, span: Span, each: Field) -> float:
        """A slot's name just before a time or a day tells a check-out from a check-in."""
        before = "".join(self._message.plain[max(span.first - _SHORT, 0) : span.first])
        names = (words_of(name) for name in self._indexes[each.domain.name, each.slot].slot.names)
        telling = ("".join(word for word in name if word != each.kind) for name in names)
        return _UNIT * any(len(name) > 4 and name in before for name in telling)

    def _of_unit(self, span: Span, each: Field) -> float:
        """The word after a number may name its slot, or measure what the slot does."""
        index, following = self._indexes[each.domain.name, each.slot], slice(span.end, span.end + 1)
        if not index.name_stems.isdisjoint(self._message.stems[following]):
            return _UNIT
        said = cues.measure_of(self._message.plain[span.end - 1 : span.end + 1])
        own = cues.measure_of(words_of(" ".join(index.slot.names)))
        return 0 if not (said and own) else _UNIT if said == own else _MISFIT

    def _of_words(self, span: Span, each: Field) -> float:
        key, (before, _, after) = (each.domain.name, each.slot), self._message.around(*span)
        if each is each.domain.label and cues.points_at(before, after) and self._holds(key, span):
            return _POINTED_AT
        if self._is_spelt(span, each):
            return _SPELT
        if each.kind == "yes or no":
            return _SPELT * self._is_feature(key, span)
        if not self._message.content_stems(*span):
            return _MISFIT
        return _IN_VALUES * self._holds(key, span)

    def _is_spelt(self, span: Span, each: Field) -> bool:
        """A taxi's ends also have the names of the domains that they take."""
        spelt, takes = self._spans.spelt.get(span, set()), each.domain.schema.takes.get(each.slot, [])
        is_taken = any(key[0] in takes and self._indexes[key].slot.is_label for key in spelt)
        return is_taken or (each.domain.name, each.slot) in spelt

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
    """ "Not A or B" rules both out, and "from A to B" bounds one slot."""
    if {one.role, following.role} == {"=", "!="}:
        return cues.joins(between)
    return (one.role, following.role) == (">", "<") and one.key != following.key and cues.is_range(between)


def _fits(each: Field, said: str, now: datetime) -> bool:
    if (each.kind == "time" and cues.part_of_day(said)) or (
        each.kind in ("number", "date") and cues.decade(said)
    ):
        return True
    with suppress(InvalidValueError):
        return bool(read_value(each, said, now))
    return False
