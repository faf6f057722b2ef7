"""A mention's words, what stands around them, and the columns that they spell, name or hint at."""

from collections.abc import Mapping, Set
from datetime import datetime
from typing import NamedTuple

from rejoinder.english.ages import is_an_age
from rejoinder.english.tokens import content_stems, without_negation
from rejoinder.talk.understanding.encoder import pieces_of
from rejoinder.talk.understanding.labels import Key, Situation
from rejoinder.talk.understanding.lexicon import Message, SlotIndex
from rejoinder.talk.understanding.spans import Span
from rejoinder.tasks.task import Field

_HEDGES = set(content_stems("roughly approx needed required likely usual"))
"""Nobody repeats these words of a column's name."""


class Scene(NamedTuple):
    """What the mentions of one message share."""

    message: Message
    spelt: Mapping[Span, Set[Key]]
    indexes: Mapping[Key, SlotIndex]
    fields: Mapping[Key, Field]
    situation: Situation
    now: datetime

    def index_of(self, each: Field) -> SlotIndex:
        return self.indexes[key_of(each)]

    def domains_named(self) -> list[str]:
        stems = self.message.stems
        return [
            domain
            for (domain, slot), index in self.indexes.items()
            if not slot and not index.name_stems.isdisjoint(stems)
        ]


class Excerpt:
    """Each set of columns is found once, however many labels are then weighed."""

    def __init__(self, scene: Scene, span: Span) -> None:
        self.span, self._message = span, scene.message
        self.before, self.said, self.after = scene.message.around(*span)
        self.words, self.stems = scene.message.plain[slice(*span)], scene.message.content_stems(*span)
        self._stem_set, self._positive = set(self.stems), list(map(without_negation, self.stems))
        self.spelt = scene.spelt.get(span, frozenset())
        """Those that have the words as a whole value."""
        columns = [(key, scene.indexes[key]) for key in scene.fields]
        self.held = {key for key, index in columns if self.stems and index.stems.keys() >= self._stem_set}
        """Those whose cells have all of the words."""
        self.named = {key for key, index in columns if self._is_its_name(index)}
        self.features = {key for key, index in columns if self._names_a_feature(index)}
        texts = [(key, index) for key, index in columns if index.slot.kind == "text"]
        self.misspelt = {key for key, index in texts if key not in self.held and self._nearly_spells(index)}
        self.hinted = {key for key, index in texts if self._hints(index)}

    def is_an_age_in(self, index: SlotIndex) -> bool:
        """Whether the words give an age that one of the column's values covers."""
        return bool(index.bands_with(self.said)) and is_an_age(self.before, self.said, self.after)

    def _is_its_name(self, index: SlotIndex) -> bool:
        """Whether the words are the whole name of a column, or a part of it after "what" or "which"."""
        if not self.stems or index.slot.is_detail or not self._stem_set <= index.name_stems:
            return False
        is_asked_for = self.span.first > 0 and self._message.plain[self.span.first - 1] in ("what", "which")
        return is_asked_for or self._stem_set >= index.name_stems - _HEDGES

    def _names_a_feature(self, index: SlotIndex) -> bool:
        return index.slot.kind == "yes or no" and index.is_named_by(self._positive)

    def _nearly_spells(self, index: SlotIndex) -> bool:
        """Whether the one word misspells a category's value, or the words hold all those of a name."""
        words = self.words
        if index.slot.is_detail:
            return False
        if index.slot.is_label:
            return len(index.spelt_within(words)) == 1
        return len(words) == 1 and len(pieces_of(words[0])) > 1 and bool(index.respelt(words[0]))

    def _hints(self, index: SlotIndex) -> bool:
        """Whether the one word hints at a category's value, or the words give an age that one covers."""
        if index.bands_with(self.said):
            return self.is_an_age_in(index)
        return len(self.stems) == 1 and self.stems[0] in index.hints and not index.slot.is_label


def key_of(each: Field) -> Key:
    return each.domain.name, each.slot
