"""Where the words leave no doubt between two labels, the chance of the one goes to the other."""

from collections.abc import Mapping

from rejoinder.agent.flows.constraints import LOWER
from rejoinder.english import cues
from rejoinder.english.journeys import end_after, journey_ends
from rejoinder.english.slots import is_price
from rejoinder.talk.understanding.labels import NOT_USED, Key, Label, Situation
from rejoinder.talk.understanding.lexicon import Message, SlotIndex, value_key
from rejoinder.talk.understanding.siblings import as_meant
from rejoinder.talk.understanding.spans import Span, Spans
from rejoinder.tasks.task import Domain, Field

_NEARBY = 3
"""In words."""


class Overrides:
    def __init__(
        self,
        message: Message,
        spans: Spans,
        indexes: Mapping[Key, SlotIndex],
        fields: Mapping[Key, Field],
        situation: Situation,
    ) -> None:
        self._message, self._spans, self._indexes, self._fields = message, spans, indexes, fields
        self._asked = situation.asked
        domains = {each.domain.name: each.domain for each in fields.values()}
        named = [name for name in domains if not indexes[name, ""].name_stems.isdisjoint(message.stems)]
        homes = named or [situation.topic]
        self._home = domains.get(homes[0]) if len(homes) == 1 else None
        """The one domain that the message names, or else the topic."""

    def meant(self, span: Span, label: Label) -> Label:
        if not (each := self._fields.get(label.key)):
            return label
        if self._wants_none(span, each):
            return NOT_USED
        role = label.role
        if role in ("ask", "any", "max", "min"):
            each = self._named(span, self._at_home(span, each) if role == "ask" else each, role)
        elif role in ("=", "!=", "ref") and (end := self._journey_end(span, each)):
            each, role = end, "=" if role == "!=" else role
        elif role in ("=", ">", "<") and each.column.has_order and not each.detail:
            role = self._role_of_amount(span, each, role)
            each = self._time_meant(span, each, role)
        said = self._message.said(*span)
        return as_meant(Label(_key(each), role), each, said, self._message.text, self._asked)

    def _wants_none(self, span: Span, each: Field) -> bool:
        """ "No special needs" cannot be searched for, and does not say that any will do."""
        index, stems = self._indexes[_key(each)], set(self._message.content_stems(*span))
        if each.detail or index.slot.kind != "text" or span in self._spans.spelt:
            return False
        lead = self._message.plain[max(span.first - 1, 0) : span.first + 1]
        return stems - {"without"} == index.name_stems and not {"no", "without"}.isdisjoint(lead)

    def _journey_end(self, span: Span, each: Field) -> Field | None:
        """ "Out of Ely" is an origin. While a taxi is the topic, so is "out of the Gonville Hotel"."""
        if not (end := end_after(self._message.around(*span)[0])):
            return None
        if each in (own := journey_ends(each.domain)).values():
            return own[end]
        taker = journey_ends(self._home).get(end) if self._home and each is each.domain.label else None
        return taker if taker and each.domain.name in taker.domain.schema.takes.get(taker.slot, []) else None

    def _role_of_amount(self, span: Span, each: Field, role: str) -> str:
        """ "Not before 9" is a lower bound, and "any rating but 3" is none."""
        before, _, after = self._message.around(*span)
        if cue := cues.bound_cue(before, after, self._indexes[_key(each)].slot.is_dated):
            if cue.operator == "is" or not (cue.is_certain or cues.is_bound_turned(before)):
                return role
            return ">" if (cue.operator in LOWER) == cue.is_certain else "<"
        is_a_grade = each.kind == "number" and not (each.ordered or is_price(each))
        return "!=" if is_a_grade and cues.is_excluded(before) else role

    def _time_meant(self, span: Span, each: Field, role: str) -> Field:
        """Of a timetable's times, the one just named. Otherwise "after 9" is of the departure."""
        times = [other for other in each.domain.searched if other.kind == "time"]
        if each not in times:
            return each
        near = set(self._message.content_stems(max(span.first - _NEARBY, 0), span.first)) - {"time"}
        named = [other for other in times if near & self._indexes[_key(other)].name_stems]
        if not named and role == ">" and _key(each) not in self._asked and not self._is_spoken_of(each):
            named = [other for other in times if each.domain.schema.compare.get(other.slot) in LOWER]
        return named[0] if len(named) == 1 else each

    def _is_spoken_of(self, each: Field) -> bool:
        index = self._indexes[_key(each)]
        return not (index.name_stems | index.related).isdisjoint(self._message.stems)

    def _at_home(self, span: Span, each: Field) -> Field:
        """A question stays with the topic if that has such a slot, and nothing speaks of another domain."""
        if not self._home or each.domain is self._home or self._is_hinted_at(each.domain):
            return each
        own = [other for other in self._fields_of(self._home) if not other.detail]
        said = value_key(self._message.said(*span))
        alike = [other for other in own if said in self._names(other) or other.slot == each.slot]
        alike += [other for other in own if is_price(other) and is_price(each)]
        return alike[0] if alike else each

    def _is_hinted_at(self, domain: Domain) -> bool:
        has_value = any(key[0] == domain.name for keys in self._spans.spelt.values() for key in keys)
        return has_value or not self._indexes[domain.name, ""].related.isdisjoint(self._message.stems)

    def _named(self, span: Span, each: Field, role: str) -> Field:
        """The column whose name of several words is there in full, as in "the latest departure time"."""
        is_ranked = role in ("max", "min")
        reach = span.end + is_ranked
        said = {
            key
            for first, end, key in self._message.phrases
            if end - first > 1 and first < reach and end >= span.end
        }
        able = [other for other in self._fields_of(each.domain) if other.column.has_order or not is_ranked]
        named = [other for other in able if not said.isdisjoint(self._names(other))]
        return named[0] if len(named) == 1 else each

    def _fields_of(self, domain: Domain) -> list[Field]:
        return [each for each in self._fields.values() if each.domain is domain]

    def _names(self, each: Field) -> set[str]:
        return set(map(value_key, self._indexes[_key(each)].slot.names))


def _key(each: Field) -> Key:
    return each.domain.name, each.slot
