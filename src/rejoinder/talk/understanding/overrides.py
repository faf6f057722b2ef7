"""Where a message's words leave no doubt, they overrule the network. All such rules of the reader are here.

Those that need the conversation are in `talk/repairs`, and hold for any reader.
"""

from collections.abc import Sequence
from functools import cached_property

from rejoinder.agent.flows.constraints import LOWER
from rejoinder.english import cues, time_cues
from rejoinder.english.journeys import end_after, journey_ends, journey_times, moment_before, moment_ranked
from rejoinder.english.polarity import is_negated_earlier, is_negated_elsewhere, refuses
from rejoinder.english.rates import is_the_period, periods_said
from rejoinder.english.slots import is_price, party_limits, rates_beside
from rejoinder.english.tokens import content_stems
from rejoinder.talk.understanding.excerpts import Excerpt, Scene, key_of
from rejoinder.talk.understanding.labels import NOT_USED, VALUE_ROLES, Key, Label, Mention
from rejoinder.talk.understanding.lexicon import value_key
from rejoinder.tasks.task import Domain, Field

_AMOUNTS = "=", ">", "<"
_NEARBY = 3
"""In words."""
_USUAL_PERIODS = "day", "night"


def moves_meant(moves: dict[str, float], mentions: Sequence[Mention], text: str) -> dict[str, float]:
    if cues.only_asks(text):
        moves.pop("yes", None)
    if cues.asks_for_a_list(text) and moves.keys().isdisjoint({"recall", "more", "free"}):
        moves["list"] = 1.0
    means_another_time = "free" in moves and "another" not in text.lower()
    if ("extra" in moves or means_another_time) and not cues.asks_for_another_row(text):
        moves.pop("another", None)
    only_wishes = {mention.role for mention in mentions} in ({"="}, {"!="}, {"=", "!="})
    if only_wishes and cues.asks_which_ones(text) and moves.keys() <= {"yes", "no", "open", "pause", "greet"}:
        moves["list"] = 1.0
    if cues.asks_for_others(text) and moves.keys().isdisjoint({"recall", "more", "list", "free"}):
        moves["another"] = 1.0
    return moves


class Overrides:
    """Of one mention's labels."""

    def __init__(self, scene: Scene, excerpt: Excerpt) -> None:
        self._scene, self._excerpt, self._message = scene, excerpt, scene.message
        self._rivals: dict[Label, list[Label]] = {}

    def rivals(self, label: Label) -> list[Label]:
        """What the words before a value, or its form, say that it is in place of a plain wish.

        They compete on their own chances, and the label loses most of its own.
        """
        if label not in self._rivals:
            self._rivals[label] = self._find_rivals(label) if label.role in ("=", "!=", "ask", "any") else []
        return self._rivals[label]

    def meant(self, label: Label) -> Label:
        """The label that gets all of this one's chance."""
        if not (each := self._scene.fields.get(label.key)):
            return self._as_a_ranking() if label == NOT_USED else label
        if self._wants_none(each):
            return NOT_USED
        role = label.role
        if role == "ask" and each.column.has_order:
            role = cues.extreme_after(self._excerpt.after) or role
        if time := self._journey_time(each, role):
            each, role = time, self._role_of_amount(time, role) if role in _AMOUNTS else role
        elif role in ("ask", "any", "max", "min"):
            each = self._named(self._at_home(each) if role == "ask" else each, role)
        elif role in ("=", "!=", "ref") and (end := self._journey_end(each)):
            each, role = end, "=" if role == "!=" else role
        elif role in _AMOUNTS and each.column.has_order and not each.detail:
            role = self._role_of_amount(each, role)
            each = self._time_meant(each, role)
        return self._among_siblings(each, role)

    # Rivals

    def _find_rivals(self, label: Label) -> list[Label]:
        (key, role), words = label, self._excerpt
        each, index = self._scene.fields[key], self._scene.indexes[key]
        is_only_its_noun = len(words.stems) > 1 and index.name_stems & set(words.stems) == {index.noun}
        if role != "any" and is_only_its_noun:  # as "neck tattoos" does, of the column "good first tattoo"
            return [NOT_USED]
        if role in ("=", "!=") and not each.detail and (cued := self._role_after_cue(key)):
            return [] if cued == role else [Label(key, cued)]
        return self._rivals_of_a_wish(each, role) if role in ("=", "any") else []

    def _role_after_cue(self, key: Key) -> str:
        """ "Any style but realism" rules a style out, whereas "any style but black" asks for a colour."""
        scene, words = self._scene, self._excerpt
        if key in words.named and is_negated_elsewhere(words.before, words.said, words.after):
            return "=" if scene.fields[key].kind == "yes or no" else ""
        if words.spelt and is_negated_earlier(words.before, words.after):
            return "="
        if cues.is_waived(words.before):
            return "any"
        if not (stems := content_stems(cues.any_but(words.before))):
            return ""
        named = [other for other in scene.fields if scene.indexes[other].name_stems.intersection(stems)]
        return "=" if named and key not in named else "!="

    def _rivals_of_a_wish(self, each: Field, role: str) -> list[Label]:
        key, words = key_of(each), self._excerpt
        if each.kind == "person" and time_cues.is_near_day(words.said):
            return [NOT_USED]
        if each.kind == "yes or no":
            is_refused = refuses(words.before, words.said, words.after, self._scene.index_of(each).name_stems)
            return [Label(key, "!=")] if is_refused else []
        if role == "any":
            return []
        if each.column.levels and cues.is_graded(words.said, words.before):
            return [Label(key, "max"), Label(key, "min")]
        return [Label(key, "!=")] if _can_be_ruled_out(each) and self._is_excluded else []

    @cached_property
    def _is_excluded(self) -> bool:
        return cues.is_excluded(self._excerpt.before)

    # Another column, or another role

    def _wants_none(self, each: Field) -> bool:
        """ "No special needs" cannot be searched for, and does not say that any will do."""
        index, words = self._scene.index_of(each), self._excerpt
        if each.detail or index.slot.kind != "text" or words.spelt:
            return False
        lead = self._message.plain[max(words.span.first - 1, 0) : words.span.first + 1]
        return set(words.stems) - {"without"} == index.name_stems and not {"no", "without"}.isdisjoint(lead)

    @cached_property
    def _home(self) -> Domain | None:
        """The one domain that the message names, or else the topic."""
        homes = self._scene.domains_named() or [self._scene.situation.topic]
        domains = (each.domain for each in self._scene.fields.values())
        return next((domain for domain in domains if homes == [domain.name]), None)

    @cached_property
    def _end_led_up_to(self) -> str | None:
        return end_after(self._excerpt.before)

    def _journey_end(self, each: Field) -> Field | None:
        """ "Out of Ely" is an origin. While a taxi is the topic, so is "out of the Gonville Hotel"."""
        own = journey_ends(each.domain)
        if not (each in own.values() or each is each.domain.label) or not (end := self._end_led_up_to):
            return None
        if each in own.values():
            return own[end]
        taker = journey_ends(self._home).get(end) if self._home else None
        return taker if taker and each.domain.name in taker.domain.schema.takes.get(taker.slot, []) else None

    def _journey_time(self, each: Field, role: str) -> Field | None:
        """In "arriving no later than 9" the verb tells which time it is, as in "the lowest arrival time"."""
        times, words = journey_times(each.domain), self._excerpt
        if not times:
            return None
        if role in ("max", "min"):
            is_of_time = each in times.values() or "time" in words.words or moment_before(words.said)
            return times.get(self._moment_ranked) if is_of_time or cues.extreme_in(words.words[0]) else None
        if role in (*_AMOUNTS, "any") and each in times.values():
            return times.get(moment_before(words.before + words.said if role == "any" else words.before))
        return None

    @cached_property
    def _moment_ranked(self) -> str:
        return moment_ranked(self._excerpt.before, self._excerpt.said, self._excerpt.after)

    def _as_a_ranking(self) -> Label:
        """In "the one whose leaving time is highest", the last word is no unknown wish."""
        if not ((role := cues.extreme_in(self._excerpt.said)) and self._home):
            return NOT_USED
        time = journey_times(self._home).get(self._moment_ranked)
        return Label(key_of(time), role) if time and time.searched else NOT_USED

    def _role_of_amount(self, each: Field, role: str) -> str:
        """ "Not before 9" is a lower bound, and "any rating but 3" is none."""
        before, after = self._excerpt.before, self._excerpt.after
        if cue := cues.bound_cue(before, after, self._scene.index_of(each).slot.is_dated):
            if cue.operator == "is" or not (cue.is_certain or cues.is_bound_turned(before)):
                return role
            return ">" if (cue.operator in LOWER) == cue.is_certain else "<"
        is_a_grade = each.kind == "number" and not (each.ordered or is_price(each))
        return "!=" if is_a_grade and self._is_excluded else role

    def _time_meant(self, each: Field, role: str) -> Field:
        """Of a timetable's times, the one just named. Otherwise "after 9" is of the departure."""
        times = [other for other in each.domain.searched if other.kind == "time"]
        if each not in times:
            return each
        first = self._excerpt.span.first
        near = set(self._message.content_stems(max(first - _NEARBY, 0), first)) - {"time"}
        named = [other for other in times if near & self._scene.index_of(other).name_stems]
        if not named and role == ">" and not self._is_asked_or_spoken_of(each):
            named = [other for other in times if each.domain.schema.compare.get(other.slot) in LOWER]
        return named[0] if len(named) == 1 else each

    def _is_asked_or_spoken_of(self, each: Field) -> bool:
        index, is_asked = self._scene.index_of(each), key_of(each) in self._scene.situation.asked
        return is_asked or not (index.name_stems | index.related).isdisjoint(self._message.stems)

    def _at_home(self, each: Field) -> Field:
        """A question stays with the topic if that has such a slot, and nothing speaks of another domain."""
        if not self._home or each.domain is self._home or self._is_hinted_at(each.domain):
            return each
        own = [other for other in self._fields_of(self._home) if not other.detail]
        said, index_of = value_key(self._excerpt.said), self._scene.index_of
        alike = [other for other in own if said in index_of(other).name_keys or other.slot == each.slot]
        alike += [other for other in own if is_price(other) and is_price(each)]
        return alike[0] if alike else each

    def _is_hinted_at(self, domain: Domain) -> bool:
        has_value = any(key[0] == domain.name for keys in self._scene.spelt.values() for key in keys)
        return has_value or not self._scene.indexes[domain.name, ""].related.isdisjoint(self._message.stems)

    def _named(self, each: Field, role: str) -> Field:
        """The column whose name of several words is there in full, as in "the latest departure time"."""
        is_ranked, span = role in ("max", "min"), self._excerpt.span
        reach = span.end + is_ranked
        said = {
            key
            for first, end, key in self._message.phrases
            if end - first > 1 and first < reach and end >= span.end
        }
        able = [other for other in self._fields_of(each.domain) if other.column.has_order or not is_ranked]
        named = [other for other in able if not said.isdisjoint(self._scene.index_of(other).name_keys)]
        return named[0] if len(named) == 1 else each

    def _fields_of(self, domain: Domain) -> list[Field]:
        return [each for each in self._scene.fields.values() if each.domain is domain]

    # Columns that the network cannot tell apart

    def _among_siblings(self, each: Field, role: str) -> Label:
        if rates := rates_beside(each):
            return self._of_the_rate(each, role, rates)
        limits = party_limits(each.domain) if role in _AMOUNTS else None
        if limits and each in limits and not cues.names_a_limit(self._message.text):
            return Label(key_of(limits[1]), "=")  # `Mentions` adds the lower limit
        return Label(key_of(each), role)

    def _of_the_rate(self, each: Field, role: str, rates: dict[str, Field]) -> Label:
        """That of the period which the message names, or else the one asked for, or the usual one."""
        said, keys = self._excerpt.said, {period: key_of(rate) for period, rate in rates.items()}
        named = periods_said(said).intersection(keys) or periods_said(self._message.text).intersection(keys)
        if len(named) > 1:
            return Label(key_of(each), role)
        open_periods = [period for period, key in keys.items() if key in self._scene.situation.asked]
        period = next(period for period in (*named, *open_periods, *_USUAL_PERIODS, *keys) if period in keys)
        return Label(keys[period], "ask" if role in VALUE_ROLES and is_the_period(said, period) else role)


def _can_be_ruled_out(each: Field) -> bool:
    is_a_choice = each.kind in ("text", "list", "weekday", "number") and not each.detail
    return is_a_choice or (each.kind in ("text", "weekday") and bool(each.listed))
