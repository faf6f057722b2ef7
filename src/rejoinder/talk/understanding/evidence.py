"""What speaks for a mention's label: the table's values, kinds, units and the open question."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from rejoinder.english import cues, time_cues
from rejoinder.english.slots import counts_people
from rejoinder.english.values import read_value
from rejoinder.talk.understanding.excerpts import Excerpt, Scene, key_of
from rejoinder.talk.understanding.labels import NO_SLOT, NOT_USED, VALUE_ROLES, Key, Label
from rejoinder.tasks.task import Field
from rejoinder.tasks.values import InvalidValueError, words_of

_TYPED = ("number", "time", "date", "weekday", "email", "phone", "person")
_NEARBY = 5
"""In words."""
# Logarithms of odds.
_SPELT, _IN_VALUES, _UNIT, _ASKED, _ONLY_ANSWER, _RELATED, _POINTED_AT = 2.0, 2.0, 2.0, 1.0, 3.0, 1.0, 5.0
_MISFIT, _MISSPELT, _UNHERALDED = -2.0, -5.0, -1.0


class Evidence:
    """Proposes labels for one mention, and weighs any label."""

    def __init__(self, scene: Scene, excerpt: Excerpt) -> None:
        self._scene, self._excerpt, self._message = scene, excerpt, scene.message

    def proposed(self) -> Iterator[Label]:
        scene, words = self._scene, self._excerpt
        keys = words.held.union(words.spelt, words.features, words.misspelt, words.hinted)
        keys.update(scene.situation.asked)
        if time_cues.decade(words.said):
            keys.update(key for key, index in scene.indexes.items() if index.slot.is_dated)
        yield from (Label(key, "=") for key in sorted(keys.intersection(scene.fields)))
        descriptions = {key for key in words.held if scene.indexes[key].slot.kind == "prose"}
        yield from (Label(key, "ask") for key in sorted(descriptions | words.named))

    def weight(self, label: Label) -> float:
        words = self._excerpt
        if label == NOT_USED:  # words that name a column, or that hint at a value, fit somewhere
            is_of_the_table = bool(words.named or words.hinted) or self._is_in_a_category()
            return _MISSPELT if words.misspelt else _MISFIT * is_of_the_table
        if label.key == NO_SLOT:
            return 0
        weight, each = _RELATED * self._is_spoken_of(label.key), self._scene.fields[label.key]
        if label.role == "ask":
            return weight + _SPELT * (self._is_spelt(each) or label.key in words.features)
        return weight + self._of_value(each) if label.role in VALUE_ROLES else weight

    def bears_out(self, label: Label) -> bool:
        """Whether the words plainly are what the label says, so that they must not be called unknown."""
        words = self._excerpt
        if words.spelt:
            return True
        if label.role in ("ask", "values"):
            return label.key in words.named
        if label.role != "=":
            return label.role == "was" and bool(time_cues.MOMENT.fullmatch(words.said))
        if (index := self._scene.indexes[label.key]).bands_with(words.said):
            return words.is_an_age_in(index)
        return label.key in words.held and self._is_in_a_category()

    def _is_in_a_category(self) -> bool:
        """As "drill" is in Drilling. A word of a row's name may well be small talk."""
        slots = (self._scene.indexes[key].slot for key in self._excerpt.held)
        return any(not (slot.is_label or slot.is_detail) for slot in slots)

    def _is_spoken_of(self, key: Key) -> bool:
        """Whether a word names the slot, goes with its name or hints at one of its values."""
        index, stems = self._scene.indexes[key], self._excerpt.stems
        return any(stem in index.name_stems or stem in index.related or stem in index.hints for stem in stems)

    def _of_value(self, each: Field) -> float:
        is_typed = each.kind in _TYPED and (each.detail or each.kind != "person")
        own = self._of_type(each) if is_typed else self._of_words(each)
        if key_of(each) in self._scene.situation.asked:
            return own + (_ONLY_ANSWER if each.detail and self._is_all_that_is_said() else _ASKED)
        return own + _UNHERALDED * self._is_unheralded(each)

    def _is_all_that_is_said(self) -> bool:
        (first, end), is_content = self._excerpt.span, self._message.is_content
        return not any([*is_content[:first], *is_content[end:]])

    def _is_unheralded(self, each: Field) -> bool:
        """Any words would fit a name or a free text, so a question or a cue should lead up to them."""
        is_open = each.detail and each.kind in ("text", "person") and not each.listed
        return is_open and not cues.introduces(self._excerpt.before)

    def _of_type(self, each: Field) -> float:
        unit = self._of_unit(each) if each.kind == "number" else self._of_name(each)
        if not fits(each, self._excerpt.said, self._scene.now):
            return unit + _MISFIT
        return unit + _SPELT * bool(self._excerpt.spelt)  # Sunday may be a name as well as a day

    def _of_name(self, each: Field) -> float:
        """A slot's name just before a time or a day tells a check-out from a check-in."""
        first = self._excerpt.span.first
        before = "".join(self._message.plain[max(first - _NEARBY, 0) : first])
        names = map(words_of, self._scene.index_of(each).slot.names)
        telling = ("".join(word for word in name if word != each.kind) for name in names)
        return _UNIT * any(len(name) > 4 and name in before for name in telling)

    def _of_unit(self, each: Field) -> float:
        """The word after a number may name its slot, or measure what the slot does."""
        index, end = self._scene.index_of(each), self._excerpt.span.end
        if not index.name_stems.isdisjoint(self._message.stems[end : end + 1]):
            return _UNIT
        if counts_people(each) and cues.are_people(self._excerpt.after):
            return _UNIT
        said = cues.measure_of(self._message.plain[end - 1 : end + 1])
        own = said and cues.measure_of(words_of(" ".join(index.slot.names)))
        return 0 if not own else _UNIT if said == own else _MISFIT

    def _of_words(self, each: Field) -> float:
        key, words, is_label = key_of(each), self._excerpt, each is each.domain.label
        if is_label and key in words.held and cues.points_at(words.before, words.after):
            return _POINTED_AT
        if self._is_spelt(each):
            return _SPELT
        if each.kind == "yes or no":
            return _SPELT * (key in words.features)
        if not words.stems:
            return _MISFIT
        if (is_label and key in words.misspelt) or words.is_an_age_in(self._scene.indexes[key]):
            return _POINTED_AT
        return _IN_VALUES * (key in words.held)

    def _is_spelt(self, each: Field) -> bool:
        """A taxi's ends also have the names of the domains that they take."""
        spelt, takes = self._excerpt.spelt, each.domain.schema.takes.get(each.slot, [])
        is_taken = any(key[0] in takes and self._scene.indexes[key].slot.is_label for key in spelt)
        return is_taken or key_of(each) in spelt


def fits(each: Field, said: str, now: datetime) -> bool:
    if time_cues.is_a_stretch(each.kind, said):
        return True
    with suppress(InvalidValueError):
        return bool(read_value(each, said, now))
    return False
