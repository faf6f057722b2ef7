"""The acts that a message's mentions make."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import Entity, UserAct
from rejoinder.dialogue.formats.wire import MOST_VALUES
from rejoinder.english import cues, time_cues
from rejoinder.english.rates import is_the_period, period_in, periods_said
from rejoinder.english.slots import counts_nights, dimensions_beside, is_price, party_limits
from rejoinder.english.small_talk import says_something
from rejoinder.english.tokens import content_stems
from rejoinder.talk.context import Context
from rejoinder.talk.understanding.constraints import Values
from rejoinder.talk.understanding.labels import STATISTICS, Key, Mention, Reading
from rejoinder.talk.understanding.lexicon import Lexicon, domains_named

_WISHES = ("=", "!=", ">", "<")
_UNITS = {"time": "minute", "date": "day", "weekday": "day"}


class Mentions:
    def __init__(
        self, reading: Reading, text: str, context: Context, lexicons: Mapping[str, Lexicon]
    ) -> None:
        """The reading has only the moves that were made."""
        self._domain, self._moves, self._text, self._lexicons = reading.domain, reading.moves, text, lexicons
        self._values = Values(text, reading.mentions, context, lexicons)
        self._task, self._mentions = context.task, reading.mentions
        self.names = [mention for mention in self._having("=") if self._values.slot(mention).is_label]
        self._subjects = self._asked_about()
        self.entities = tuple(filter(None, map(self._entity, self._subjects)))[:MOST_VALUES]
        """Those that a question is about."""
        self._quantity = self._priced() if self._asks_a_total() else None

    def acts(self) -> list[UserAct]:
        makers = {
            "ref": self._reference, "max": self._order, "min": self._order, "ask": self._question,
            "+": self._adjustment, "-": self._adjustment, "was": self._identity, "end": self._end,
            "any": self._indifference, "values": self._options, "?": self._unmatched, "#place": self._place,
        } | dict.fromkeys(STATISTICS, self._figure)  # fmt: skip
        others = [each for each in self._having(*makers) if each not in self._subjects]
        others = [each for each in others if not (self._only_says_which_rate(each) or self._is_kept(each))]
        made = (act for each in others for act in self._on_every_side(each, makers[each.role](each)))
        return [each for act in (*self._wishes(), *made) for each in self._within_both_limits(act)]

    def words(self, role: str) -> list[str]:
        return list(map(self._values.said, self._having(role)))

    def asks_only_for_facts(self) -> bool:
        """As "what days is he free?" does, where a column says so. It names no day and no time."""
        asked = [self._values.field(mention) for mention in self._having("ask")]
        has_moment = any(self._values.slot(mention).kind in _UNITS for mention in self._having(*_WISHES))
        return bool(asked) and not (has_moment or any(each.detail or is_price(each) for each in asked))

    def _having(self, *roles: str) -> list[Mention]:
        return [mention for mention in self._mentions if mention.role in roles]

    def _within_both_limits(self, act: UserAct) -> list[UserAct]:
        """Two people cannot play a game that takes from three to six."""
        if not isinstance(act, user.Inform | user.Verify) or cues.names_a_limit(self._text):
            return [act]
        limits = party_limits(self._task.require(act.domain, "reading"))
        if not limits or act.slot != limits[1].slot or act.operator or not limits[1].ordered:
            return [act]
        return [replace(act, slot=limits[0].slot, operator="at most"), act]

    def _is_kept(self, mention: Mention) -> bool:
        """ "Same budget" does not say that any price will do."""
        before = self._text[: mention.start]
        return mention.role == "any" and cues.keeps_as_it_is(before, self._values.said(mention))

    def _only_says_which_rate(self, mention: Mention) -> bool:
        """As "half a day" does in "up to £70 for half a day"."""
        is_bounded = any(other.key == mention.key for other in self._having(*_WISHES))
        return (
            mention.role == "ask"
            and is_bounded
            and is_the_period(self._values.said(mention), period_in(mention.key[1]))
        )

    def _on_every_side(self, mention: Mention, act: UserAct) -> list[UserAct]:
        """ "How big is it?" asks for the width and the height, and "the largest" goes by both."""
        if not (isinstance(act, user.Request | user.Sort) and cues.is_size(self._values.said(mention))):
            return [act]
        return [replace(act, slot=side.slot) for side in dimensions_beside(self._values.field(mention))]

    def _asked_about(self) -> list[Mention]:
        """The names and places in a question. Where the message does more with just one, it is a wish."""
        named = sorted([*self.names, *filter(self._entity, self._having("#place"))])
        if "compare" in self._moves:
            return named
        if not (self._having("ask") or "describe" in self._moves):
            return []
        has_wishes = "total" not in self._moves and set(self._having(*_WISHES)).difference(named)
        chooses = has_wishes or self._moves.keys() & {"book", "amend", "cancel", "free", "pick"}
        return [] if chooses and len(named) == 1 else named

    def _entity(self, mention: Mention) -> Entity | None:
        if mention.role == "#place":
            return cues.place_of(self._values.said(mention))
        return self._values.spelling(mention).value

    def _asks_a_total(self) -> bool:
        """As "how much is it for a week?" does, of a row that has a weekly rate."""
        asked = [self._values.field(mention) for mention in self._having("ask")]
        is_for_a_period = any(period_in(each.slot) in periods_said(self._text) for each in asked)
        return bool(asked) and ("total" in self._moves or (is_for_a_period and "book" not in self._moves))

    def _priced(self) -> Mention | None:
        """The number that a price is multiplied by: a length of stay before any other."""
        fields = {mention: self._values.field(mention) for mention in self._having("=")}
        numbers = [mention for mention, each in fields.items() if each.detail and each.kind == "number"]
        return max(numbers, key=lambda mention: counts_nights(fields[mention]), default=None)

    def _wishes(self) -> Iterator[UserAct]:
        groups: dict[Key, list[Mention]] = defaultdict(list)
        for mention in self._having(*_WISHES):
            if self._names_a_domain(mention):
                yield self._reference(mention)
            elif mention not in self._subjects:
                groups[mention.key].append(mention)
        for key, group in groups.items():
            usual = self._values.field(group[0]).domain.schema.compare.get(key[1])
            strays = self._values.strays(group)
            yield from map(self._unmatched, strays)
            meant = [mention for mention in group if mention not in strays]
            unused = (self._values.spelling(mention).unused for mention in meant)
            yield from (user.Unmatched(key[0], words) for words in unused if says_something(words))
            for operator, values, confidence in self._values.wishes(meant):
                stated = None if operator == usual else operator
                yield user.Inform(*key, values, stated, confidence=round(confidence, 3))

    def _names_a_domain(self, mention: Mention) -> bool:
        """A taxi "to the hotel"."""
        each, stems = self._values.field(mention), set(content_stems(self._values.said(mention)))
        takes = each.domain.schema.takes.get(each.slot, [])
        return bool(stems) and any(stems <= self._lexicons[name].indexes[0].name_stems for name in takes)

    def _reference(self, mention: Mention) -> UserAct:
        named = domains_named(self._values.said(mention), self._lexicons.values())
        return user.Refer(*mention.key, next((name for name in named if name != mention.key[0]), ""))

    def _order(self, mention: Mention) -> UserAct:
        said, before = self._values.said(mention), self._text[: mention.start]
        leans_high = cues.leans_high(said, before, self._values.slot(mention).is_dated)
        wants_high = mention.role == "max" if leans_high is None else leans_high
        if cues.is_runner_up(said, before):
            return user.Step(*mention.key, descending=wants_high)
        if self._compares(mention):
            return user.Compare(*mention.key, wants_high, self.entities)
        if wish := self._leaning_as_a_wish(mention):
            return wish
        if "another" in self._moves and not cues.is_superlative(said, before):
            return user.Step(*mention.key, descending=not wants_high)
        return user.Sort(*mention.key, descending=wants_high)

    def _compares(self, mention: Mention) -> bool:
        """Whether a ranking is of rows that are named or in view, and not of all the matches."""
        if "compare" in self._moves and (self.entities or not cues.is_of_all(self._text)):
            return True
        is_in_view = cues.is_one_of_two(self._values.said(mention), self._text[: mention.start])
        return is_in_view and not self._values.slot(mention).is_detail

    def _leaning_as_a_wish(self, mention: Mention) -> UserAct | None:
        """ "Free" is one, and so is a plain "cheap" where the column has that word."""
        said, before = self._values.said(mention), self._text[: mention.start]
        each, confidence = self._values.field(mention), round(mention.confidence, 3)
        if each.kind == "number" and cues.is_free(said):
            return user.Inform(*mention.key, ("0",), "at most", confidence=confidence)
        if not each.column.levels or cues.is_graded(said, before) or cues.is_turned(before + said):
            return None
        spelling = self._values.spelling(mention)
        is_spelt = spelling.is_known and spelling.confidence == 1
        return user.Inform(*mention.key, (spelling.value,), confidence=confidence) if is_spelt else None

    def _question(self, mention: Mention) -> UserAct:
        is_a_total = "total" in self._moves or (self._quantity and is_price(self._values.field(mention)))
        if is_a_total and self._values.slot(mention).kind == "number":
            quantity = cues.whole_number(self._values.said(self._quantity)) if self._quantity else 1
            return user.Total(*mention.key, quantity, self.entities)
        if len(self.entities) == 1 and self._is_set_against_it(mention):
            return user.Compare(*mention.key, False, self.entities)
        if not self.entities and self._is_given(mention):  # "what does Bex teach?"
            return user.Show(mention.key[0])
        if not self._values.is_a_value(mention):
            return user.Request(*mention.key, self.entities)
        wish = next(self._values.wishes([mention]))
        if self._values.slot(mention).is_label and not cues.is_question(self._text, mention.start):
            return user.Inform(*mention.key, wish.values, confidence=round(wish.confidence, 3))
        return user.Verify(*mention.key, wish.values, wish.operator, self.entities)

    def _is_set_against_it(self, question: Mention) -> bool:
        """As the row in view is in "how much is that one compared to the Gangster?"."""
        is_ordered = self._values.field(question).column.has_order
        return is_ordered and cues.sets_against(self._text[: self._subjects[0].start])

    def _is_given(self, question: Mention) -> bool:
        """Whether the message itself gives the category that it seems to ask for."""
        each = self._values.field(question)
        is_category = each.kind == "text" and each.searched and each is not each.domain.label
        return is_category and any(mention.key == question.key for mention in self._having("="))

    def _adjustment(self, mention: Mention) -> UserAct:
        each = self._values.field(mention)
        unit = _UNITS.get(each.kind, "day" if counts_nights(each) else "")
        by = cues.whole_number(self._values.said(mention), unit)
        is_earlier = time_cues.is_earlier(self._text) if each.kind in _UNITS else None
        is_less = mention.role == "-" if is_earlier is None else is_earlier
        return user.Adjust(*mention.key, -by if is_less else by)

    def _identity(self, mention: Mention) -> UserAct:
        return user.Identify(*mention.key, self._values.spelling(mention).value)

    def _end(self, mention: Mention) -> UserAct:
        return user.Until(*mention.key, self._values.said(mention))

    def _indifference(self, mention: Mention) -> UserAct:
        return user.DontCare(*mention.key)

    def _options(self, mention: Mention) -> UserAct:
        is_of_one = self.entities or cues.speaks_of_one(self._text)
        return user.Request(*mention.key, self.entities) if is_of_one else user.Options(*mention.key)

    def _figure(self, mention: Mention) -> UserAct:
        return user.Aggregate(*mention.key, STATISTICS[mention.role])

    def _place(self, mention: Mention) -> UserAct:
        place = cues.place_of(self._values.said(mention))
        return user.Select(self._domain, place) if place else self._unmatched(mention)

    def _unmatched(self, mention: Mention) -> UserAct:
        """Within a search it is a wish, even if that is put as a question."""
        slots = map(self._values.slot, self._having(*_WISHES, "max", "min"))
        searches = "open" in self._moves or not all(slot.is_detail for slot in slots)
        asks = cues.is_question(self._text, mention.start) and bool(self.names or not searches)
        return user.Unmatched(self._domain, self._values.said(mention).rstrip(" ,"), asks)
