"""What is known for sure of a mention: the table's values, kinds, units, cues and the open question."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime

from rejoinder.english import cues, time_cues
from rejoinder.english.ages import is_an_age
from rejoinder.english.polarity import is_negated_earlier, is_negated_elsewhere, refuses
from rejoinder.english.slots import counts_people
from rejoinder.english.tokens import content_stems, without_negation
from rejoinder.english.values import read_value
from rejoinder.talk.understanding.encoder import pieces_of
from rejoinder.talk.understanding.labels import (
    NO_SLOT,
    NOT_USED,
    VALUE_ROLES,
    Key,
    Label,
    Situation,
)
from rejoinder.talk.understanding.lexicon import Message, SlotIndex
from rejoinder.talk.understanding.spans import Span, Spans
from rejoinder.tasks.task import Field
from rejoinder.tasks.values import InvalidValueError, words_of

_TYPED = ("number", "time", "date", "weekday", "email", "phone", "person")
_HEDGES = set(content_stems("roughly approx needed required likely usual"))
"""Nobody repeats these words of a column's name."""
_NEARBY = 5
"""In words."""
# Logarithms of odds.
_SPELT, _IN_VALUES, _UNIT, _ASKED, _ONLY_ANSWER, _RELATED, _POINTED_AT = 2.0, 2.0, 2.0, 1.0, 3.0, 1.0, 5.0
_MISFIT, _AGAINST_CUE, _UNHERALDED = -2.0, -5.0, -1.0


class Evidence:
    """Proposes labels for a message's spans, and weighs any label."""

    def __init__(
        self,
        message: Message,
        spans: Spans,
        indexes: Mapping[Key, SlotIndex],
        fields: Mapping[Key, Field],
        situation: Situation,
        now: datetime,
    ) -> None:
        self._message, self._spans, self._situation, self._now = message, spans, situation, now
        self._indexes, self._fields = indexes, fields
        self._descriptions = [key for key, index in indexes.items() if index.slot.kind == "prose"]

    def proposed(self, span: Span) -> Iterator[Label]:
        keys = {*self._spans.spelt.get(span, ()), *self._situation.asked}
        keys.update(key for key in self._indexes if self._holds(key, span) or self._is_feature(key, span))
        keys.update(key for key in self._fields if self._nearly_spells(key, span) or self._hints(key, span))
        if time_cues.decade(self._message.said(*span)):
            keys.update(key for key, index in self._indexes.items() if index.slot.is_dated)
        yield from (Label(key, "=") for key in sorted(keys.intersection(self._fields)))
        yield from (Label(key, "ask") for key in self._descriptions if self._holds(key, span))
        yield from (Label(key, "ask") for key in self._fields if self._is_its_name(key, span))

    def cued(self, span: Span, label: Label) -> list[Label]:
        """What the words before a value, or its form, say that it is in place of a plain wish."""
        if label.role in ("=", "!=", "ask") and self._says_only_its_noun(label.key, span):
            return [NOT_USED]
        if label.role in ("=", "!=") and (role := self._role_after(span, label.key)):
            return [Label(label.key, role)] * (role != label.role)
        if label.role not in ("=", "any"):
            return []
        each, (before, said, after) = self._fields[label.key], self._message.around(*span)
        if each.kind == "person" and time_cues.is_near_day(said):
            return [NOT_USED]
        if each.kind == "yes or no":
            is_refused = refuses(before, said, after, self._indexes[label.key].name_stems)
            return [Label(label.key, "!=")] if is_refused else []
        return [Label(label.key, role) for role in _cued_roles(each, said, before) if label.role == "="]

    def _role_after(self, span: Span, key: Key) -> str:
        """ "Any style but realism" rules a style out, whereas "any style but black" asks for a colour."""
        before, said, after = self._message.around(*span)
        if self._fields[key].detail:
            return ""
        if self._is_its_name(key, span) and is_negated_elsewhere(before, said, after):
            return "=" if self._fields[key].kind == "yes or no" else ""
        if span in self._spans.spelt and is_negated_earlier(before, after):
            return "="
        if cues.is_waived(before):
            return "any"
        if not (stems := content_stems(cues.any_but(before))):
            return ""
        named = [other for other in self._fields if self._indexes[other].name_stems.intersection(stems)]
        return "=" if named and key not in named else "!="

    def weight(self, span: Span, label: Label) -> float:
        if label == NOT_USED:
            is_misspelt = any(self._nearly_spells(key, span) for key in self._fields)
            return _AGAINST_CUE if is_misspelt else _MISFIT * self._is_of_the_table(span)
        if label.key == NO_SLOT:
            return 0
        weight = _RELATED * self._is_spoken_of(span, label.key) + _AGAINST_CUE * bool(self.cued(span, label))
        each = self._fields[label.key]
        if label.role == "ask":
            return weight + _SPELT * (self._is_spelt(span, each) or self._is_feature(label.key, span))
        return weight + self._of_value(span, each) if label.role in VALUE_ROLES else weight

    def bears_out(self, span: Span, label: Label) -> bool:
        """Whether the words plainly are what the label says, so that they must not be called unknown."""
        if label.role in ("ask", "values"):
            return self._is_its_name(label.key, span)
        if label.role == "was" and time_cues.MOMENT.fullmatch(self._message.said(*span)):
            return True
        if label.role == "=" and self._indexes[label.key].bands_with(self._message.said(*span)):
            return is_an_age(*self._message.around(*span))
        is_held = label.role == "=" and self._holds(label.key, span)
        return is_held and any(self._is_in_a_category(key, span) for key in self._fields)

    def _is_in_a_category(self, key: Key, span: Span) -> bool:
        """As "drill" is in Drilling. A word of a row's name may well be small talk."""
        slot = self._indexes[key].slot
        return not (slot.is_label or slot.is_detail) and self._holds(key, span)

    def _is_of_the_table(self, span: Span) -> bool:
        """Words that a column's cells hold, that name a column or that hint at a value fit somewhere."""
        return any(
            self._is_in_a_category(key, span) or self._is_its_name(key, span) or self._hints(key, span)
            for key in self._fields
        )

    def _is_its_name(self, key: Key, span: Span) -> bool:
        """Whether the words are the whole name of a column, or a part of it after "what" or "which"."""
        index, stems = self._indexes[key], set(self._message.content_stems(*span))
        if not stems or index.slot.is_detail or not stems <= index.name_stems:
            return False
        is_asked_for = span.first > 0 and self._message.plain[span.first - 1] in ("what", "which")
        return is_asked_for or stems >= index.name_stems - _HEDGES

    def _nearly_spells(self, key: Key, span: Span) -> bool:
        """Whether the one word misspells a category's value, or the words hold all those of a name."""
        index, words = self._indexes[key], self._message.plain[slice(*span)]
        if index.slot.kind != "text" or index.slot.is_detail or self._holds(key, span):
            return False
        if index.slot.is_label:
            return len(index.spelt_within(words)) == 1
        return len(words) == 1 and len(pieces_of(words[0])) > 1 and bool(index.respelt(words[0]))

    def _hints(self, key: Key, span: Span) -> bool:
        """Whether the one word hints at a category's value, or the words give an age that one covers."""
        index, stems = self._indexes[key], self._message.content_stems(*span)
        if index.bands_with(self._message.said(*span)):
            return is_an_age(*self._message.around(*span))
        return len(stems) == 1 and stems[0] in index.hints and not index.slot.is_label

    def _of_value(self, span: Span, each: Field) -> float:
        is_typed = each.kind in _TYPED and (each.detail or each.kind != "person")
        own = self._of_type(span, each) if is_typed else self._of_words(span, each)
        own += _UNHERALDED * self._is_unheralded(span, each)
        if (each.domain.name, each.slot) in self._situation.asked:
            own += _ONLY_ANSWER if each.detail and self._is_all_that_is_said(span) else _ASKED
        return own

    def _holds(self, key: Key, span: Span) -> bool:
        """Whether the column's cells have all of these words."""
        stems = self._message.content_stems(*span)
        return bool(stems) and self._indexes[key].stems.keys() >= set(stems)

    def _is_feature(self, key: Key, span: Span) -> bool:
        """Whether the words name a yes-or-no column."""
        index, stems = self._indexes[key], self._message.content_stems(*span)
        return index.slot.kind == "yes or no" and index.is_named_by(list(map(without_negation, stems)))

    def _says_only_its_noun(self, key: Key, span: Span) -> bool:
        """As "neck tattoos" does, of the column "good first tattoo"."""
        index, stems = self._indexes[key], self._message.content_stems(*span)
        return len(stems) > 1 and index.name_stems.intersection(stems) == {index.noun}

    def _is_spoken_of(self, span: Span, key: Key) -> bool:
        """Whether a word names the slot, goes with its name or hints at one of its values."""
        index, stems = self._indexes[key], self._message.content_stems(*span)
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
        if not fits(each, self._message.said(*span), self._now):
            return unit + _MISFIT
        return unit + _SPELT * (span in self._spans.spelt)  # Sunday may be a name as well as a day

    def _of_name(self, span: Span, each: Field) -> float:
        """A slot's name just before a time or a day tells a check-out from a check-in."""
        before = "".join(self._message.plain[max(span.first - _NEARBY, 0) : span.first])
        names = (words_of(name) for name in self._indexes[each.domain.name, each.slot].slot.names)
        telling = ("".join(word for word in name if word != each.kind) for name in names)
        return _UNIT * any(len(name) > 4 and name in before for name in telling)

    def _of_unit(self, span: Span, each: Field) -> float:
        """The word after a number may name its slot, or measure what the slot does."""
        index, following = self._indexes[each.domain.name, each.slot], slice(span.end, span.end + 1)
        if not index.name_stems.isdisjoint(self._message.stems[following]):
            return _UNIT
        if counts_people(each) and cues.are_people(self._message.around(*span)[2]):
            return _UNIT
        said = cues.measure_of(self._message.plain[span.end - 1 : span.end + 1])
        own = cues.measure_of(words_of(" ".join(index.slot.names)))
        return 0 if not (said and own) else _UNIT if said == own else _MISFIT

    def _of_words(self, span: Span, each: Field) -> float:
        key, (before, said, after) = (each.domain.name, each.slot), self._message.around(*span)
        if each is each.domain.label and cues.points_at(before, after) and self._holds(key, span):
            return _POINTED_AT
        if self._is_spelt(span, each):
            return _SPELT
        if each.kind == "yes or no":
            return _SPELT * self._is_feature(key, span)
        if not self._message.content_stems(*span):
            return _MISFIT
        if each is each.domain.label and self._nearly_spells(key, span):
            return _POINTED_AT
        if self._indexes[key].bands_with(said) and is_an_age(before, said, after):
            return _POINTED_AT
        return _IN_VALUES * self._holds(key, span)

    def _is_spelt(self, span: Span, each: Field) -> bool:
        """A taxi's ends also have the names of the domains that they take."""
        spelt, takes = self._spans.spelt.get(span, set()), each.domain.schema.takes.get(each.slot, [])
        is_taken = any(key[0] in takes and self._indexes[key].slot.is_label for key in spelt)
        return is_taken or (each.domain.name, each.slot) in spelt


def _cued_roles(each: Field, said: str, before: str) -> list[str]:
    if each.column.levels and cues.is_graded(said, before):
        return ["max", "min"]
    is_a_choice = each.kind in ("text", "list", "weekday", "number") and not each.detail
    is_listed = each.kind in ("text", "weekday") and bool(each.listed)
    return ["!="] if (is_a_choice or is_listed) and cues.is_excluded(before) else []


def fits(each: Field, said: str, now: datetime) -> bool:
    if time_cues.is_a_stretch(each.kind, said):
        return True
    with suppress(InvalidValueError):
        return bool(read_value(each, said, now))
    return False
