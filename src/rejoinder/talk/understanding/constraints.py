"""The mentions of one slot's values, as constraints."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from rejoinder.agent.flows.constraints import LOWER, UPPER
from rejoinder.dialogue.formats.wire import LONGEST_STRING, MOST_VALUES
from rejoinder.english import cues, time_cues
from rejoinder.english.clock import PARTS_OF_THE_DAY
from rejoinder.english.rates import is_the_period, period_in
from rejoinder.english.slots import is_price
from rejoinder.english.tokens import content_stems
from rejoinder.english.values import amount_of
from rejoinder.talk.context import Context
from rejoinder.talk.understanding.labels import VALUE_ROLES, Mention
from rejoinder.talk.understanding.lexicon import Lexicon, Slot, SlotIndex
from rejoinder.talk.understanding.spelling import Spelling, spelling_of
from rejoinder.talk.understanding.wholes import meaning, whole_value
from rejoinder.tasks.constraints import Operator
from rejoinder.tasks.task import Field
from rejoinder.tasks.values import number_text, parse_time

_SIDES: dict[str, tuple[Operator, ...]] = {">": LOWER, "<": UPPER}
_LIKELY, _SURE_NAME = 0.55, 0.8
_ROUGH, _ROUGH_YEARS = 0.1, 2
"""How far "about" reaches on either side: a share of an amount, or years."""
_confidence = attrgetter("confidence")


class Wish(NamedTuple):
    operator: Operator | None
    values: tuple[str, ...]
    confidence: float


class Values:
    """Reads the values of one message's mentions."""

    def __init__(
        self, text: str, mentions: Sequence[Mention], context: Context, lexicons: Mapping[str, Lexicon]
    ) -> None:
        self._text, self._context, self._lexicons = text, context, lexicons
        self._said = {mention: text[mention.start : mention.end] for mention in mentions}
        ends = {mention: mention.end for mention in mentions}  # with the words that each has claimed
        for mention in sorted(each for each in mentions if each.role in VALUE_ROLES):
            start = max((ends[other] for other in mentions if other.end <= mention.start), default=0)
            end = min((other.start for other in mentions if other.start >= mention.end), default=len(text))
            parts = text[start : mention.start], self._said[mention], text[mention.end : end]
            self._said[mention] = whole_value(self.field(mention), *parts)
            if text.startswith(self._said[mention], mention.start):
                ends[mention] = mention.start + len(self._said[mention])
            if self.field(mention).kind == "number":  # "one day from the 2nd" begins on the 2nd
                ends[mention] += len(time_cues.unit_of_time(text[ends[mention] :]))

    def field(self, mention: Mention) -> Field:
        return self._context.task.require(mention.key[0], "reading").fields[mention.key[1]]

    def slot(self, mention: Mention) -> Slot:
        return self._index(mention).slot

    def said(self, mention: Mention) -> str:
        return self._said[mention][:LONGEST_STRING]

    def spelling(self, mention: Mention) -> Spelling:
        index, said = self._index(mention), self.said(mention)
        for taken in self._taken(self.field(mention)):
            if (spelling := spelling_of(said, taken)).is_known and spelling.confidence > 0.9:
                return spelling
        if not (index.slot.is_detail or index.value(said)):
            days = [value for day in time_cues.part_of_week(said) if (value := index.value(day))]
            if days:
                return Spelling(days[0], others=tuple(days[1:]))
        if index.slot.values and index.slot.kind != "weekday":
            return spelling_of(said, index, frozenset(self._lexicons[mention.key[0]].indexes[0].name_stems))
        return Spelling(said, is_known=False)

    def is_a_value(self, mention: Mention) -> bool:
        """As "cheap" is in "is it cheap?", whereas "price" only names its column."""
        index, said = self._index(mention), self.said(mention)
        if index.slot.is_detail or cues.asks_degree(self._text[: mention.start] + said):
            return False
        if is_the_period(said, period_in(index.slot.name)):
            return False
        if index.slot.kind != "text":
            return self.field(mention).column.has_order and any(map(str.isdigit, said))
        spelling, stems = self.spelling(mention), content_stems(said)
        names_slot = index.is_named_by(stems) or not index.name_stems.isdisjoint(stems)
        # "Any medication?" is not a question about Thyroid medication alone.
        is_wider = not index.slot.is_label and stems == content_stems(spelling.value)[1:]
        return spelling.is_known and spelling.confidence > 0.5 and not (names_slot or is_wider)

    def strays(self, mentions: Sequence[Mention]) -> list[Mention]:
        """Those that cannot be meant, or not beside the others of their slot. They are quoted back."""
        wanted = [mention for mention in mentions if mention.role == "="]
        if len(wanted) < 2:
            return [*self._overruled_bounds(mentions), *filter(self._is_far_fetched, mentions)]
        if self.slot(wanted[0]).kind == "person":
            return self._other_people(wanted)
        unfit = [mention for mention in wanted if not self._fits(mention)]
        return unfit if len(unfit) < len(wanted) or all(map(self._is_far_fetched, unfit)) else []

    def _is_far_fetched(self, mention: Mention) -> bool:
        """A value that its column lacks, and that may well not be meant for that column at all."""
        slot = self.slot(mention)
        is_a_name = slot.is_label and not self.said(mention).islower()
        is_category = slot.kind == "text" and not (slot.is_detail or is_a_name)
        is_unlikely = mention.confidence < _LIKELY or cues.is_only_a_negation(self.said(mention))
        return is_category and is_unlikely and not self.spelling(mention).is_known

    def _overruled_bounds(self, mentions: Sequence[Mention]) -> list[Mention]:
        """Of two unlike bounds on one side the later holds. Unless it corrects the earlier, that is stray."""
        return [
            one
            for one, other in pairwise(mentions)
            if one.role == other.role in _SIDES
            and self.said(one) != self.said(other)
            and not cues.corrects(self._text[one.end : other.start])
        ]

    def _fits(self, mention: Mention) -> bool:
        """An unknown value may still be one of a choice."""
        each, said = self.field(mention), self.said(mention)
        if self.slot(mention).kind == "text":
            is_a_choice = cues.offers_choice(self._text) and not self._is_far_fetched(mention)
            return is_a_choice or self.spelling(mention).is_known
        return meaning(each, said) is not None or time_cues.is_a_stretch(each.kind, said)

    def _other_people(self, names: list[Mention]) -> list[Mention]:
        """Names that are neither parts of one nor a correction. The speaker's own wins, or the surest."""
        gaps = [self._text[one.end : other.start] for one, other in pairwise(names)]
        if not any(map(str.strip, gaps)) or (cues.corrects(gaps[-1]) and names[-1].confidence > _SURE_NAME):
            return []
        meant = max(names, key=lambda name: (cues.is_own_name(self._text[: name.start]), name.confidence))
        return [name for name in names if name != meant]

    def wishes(self, mentions: Sequence[Mention]) -> Iterator[Wish]:
        """Of mentions that share their slot."""
        if not mentions:
            return
        if self.slot(mentions[0]).kind == "yes or no":
            surest = max(mentions, key=_confidence)
            yield Wish(None, ("no" if surest.role == "!=" else "yes",), surest.confidence)
            return
        groups: dict[Operator | None, list[Mention]] = defaultdict(list)
        for mention in mentions:
            groups[self._operator(mention)].append(mention)
        wanted, unwanted = self._without_epithets(groups.pop(None, [])), groups.pop("is not", [])
        yield from self._bounds({operator: group[-1] for operator, group in groups.items()})
        if wanted:
            yield from self._wanted(wanted)
        if unwanted and not (wanted and self._holds_one_value(wanted[0])):
            yield self._wish("is not", unwanted)

    def _without_epithets(self, wanted: list[Mention]) -> list[Mention]:
        """A "bouncy castle" is a Castle, though "bouncy" resembles another of the column's values."""
        epithets = [
            one
            for one, other in pairwise(wanted)
            if self._text[one.end : other.start] == " "
            and self._index(one).value(self.said(other))
            and not self._index(one).value(self.said(one))
        ]
        return [mention for mention in wanted if mention not in epithets]

    def _holds_one_value(self, wanted: Mention) -> bool:
        """Then "oil, not watercolour" says no more than "oil"."""
        slot, each = self.slot(wanted), self.field(wanted)
        is_whole = self._index(wanted).value(self.spelling(wanted).value) is not None
        return slot.is_detail or (each.kind == "text" and is_whole)

    def _index(self, mention: Mention) -> SlotIndex:
        return self._lexicons[mention.key[0]].index(mention.key[1])

    def _taken(self, each: Field) -> list[SlotIndex]:
        """The names that a taxi's ends may be."""
        lexicons = [self._lexicons[name] for name in each.domain.schema.takes.get(each.slot, [])]
        return [index for lexicon in lexicons for index in lexicon.indexes if index.slot.is_label]

    def _bounds(self, bounds: Mapping[Operator | None, Mention]) -> list[Wish]:
        lower, upper = (
            [bounds[operator] for operator in side if operator in bounds] for side in (LOWER, UPPER)
        )
        if len(bounds) == 2 and lower and upper:
            return [self._wish("between", [*lower, *upper])]
        return [self._wish(operator, [mention]) for operator, mention in bounds.items()]

    def _wanted(self, group: list[Mention]) -> list[Wish]:
        each = self.field(group[0])
        if each.kind == "time":  # "tonight at 7" is "7 tonight"
            group = sorted(group, key=lambda mention: bool(time_cues.part_of_day(self.said(mention))))
        wish = self._wish(None, group)
        if each.kind == "time" and (part := time_cues.part_of_day(wish.values[-1])):
            return [self._in_part_of_day(each, part, wish)]
        if each.kind in ("number", "date") and (years := time_cues.decade(wish.values[-1])):
            return [Wish("between", years, wish.confidence)]
        if len(wish.values) == 1:
            return [self._widened(group[0], wish)]
        return self._several(group, wish) if group[1:] else [wish._replace(operator="any of")]

    def _is_rough(self, mention: Mention) -> bool:
        """A budget stays a bound, and so does a column that must be large enough."""
        each, before = self.field(mention), self._text[: mention.start]
        is_bound = is_price(each) or each.domain.schema.compare.get(each.slot) == "at least"
        if each.detail or each.kind != "number" or is_bound:
            return False
        return cues.is_rough(before, self._text[mention.start : mention.end], self._text[mention.end :])

    def _widened(self, mention: Mention, wish: Wish) -> Wish:
        """ "About 13 inches" also means 13.3."""
        each = self.field(mention)
        amount = self._is_rough(mention) and amount_of(each, meaning(each, self.said(mention)) or "")
        if not amount:
            return wish
        margin = _ROUGH_YEARS if self.slot(mention).has_years else abs(amount) * _ROUGH
        ends = (number_text(round(end, 2)) for end in (amount - margin, amount + margin))
        return Wish("between", tuple(ends), wish.confidence)

    def _several(self, group: list[Mention], wish: Wish) -> list[Wish]:
        """Either will do, unless a cell can hold both, they are one detail, or one name gives way."""
        each, slot = self.field(group[0]), self.slot(group[0])
        between = self._text[group[-2].end : group[-1].start]
        if each.detail:
            return [self._detail(each, group, between)]
        if slot.is_label and not cues.lists(between):  # "the Hilton was full, so try the Hyatt"
            return [self._wish(None, group[-1:])]
        if not cues.offers_choice(self._text) and (each.kind == "list" or slot.kind == "prose"):
            return [self._wish(None, [mention]) for mention in group]
        return [wish._replace(operator="any of")]

    def _detail(self, each: Field, group: list[Mention], between: str) -> Wish:
        """One that is said twice: a correction, a range, a name or free text in parts, or a choice."""
        if cues.corrects(between):
            return self._wish(None, group[-1:])
        if each.kind in ("person", "text") and not each.listed:
            return self._of_parts(each, group)
        group = self._definite(group)
        if len(group) == 2 and each.kind != "number" and cues.is_range(between):
            return self._wish("between", group)
        return self._wish("any of" if len(group) > 1 else None, group)

    def _definite(self, group: list[Mention]) -> list[Mention]:
        """A time of the clock wins over "as soon as possible"."""
        return [mention for mention in group if not time_cues.is_vague_time(self.said(mention))] or group[-1:]

    def _of_parts(self, each: Field, group: list[Mention]) -> Wish:
        """The parts of a name or a place stand side by side. Otherwise the surest is meant."""
        if each.kind == "text" and each.slot not in each.domain.schema.takes:
            parts = list(filter(self._is_telling, group)) or [max(group, key=_confidence)]
            whole = ", ".join(map(self.said, parts))
        elif all(not self._text[one.end : other.start].strip() for one, other in pairwise(group)):
            parts, whole = group, self._text[group[0].start : group[-1].end]
        else:
            return self._wish(None, [max(group, key=_confidence)])
        return Wish(None, (whole[:LONGEST_STRING],), min(map(_confidence, parts)))

    def _is_telling(self, part: Mention) -> bool:
        """Whether a part of a free text is surely one, and says more than the slot's name."""
        said = self.said(part)
        is_idle = self._index(part).name_stems.issuperset(content_stems(said)) or time_cues.is_vague_time(
            said
        )
        return part.confidence > 0.7 and not is_idle

    def _in_part_of_day(self, each: Field, part: str, wish: Wish) -> Wish:
        """A part of the day places the hour that goes with it, or the one that the agent has just said."""
        system = self._context.system if each.detail else ()
        stated = (parse_time(act[3]) for act in system if self._context.field_of(act) is each)
        hours = [
            *wish.values[:-1],
            *(f"{at // 60 % 12 or 12}:{at % 60:02}" for at in stated if at is not None),
        ]
        if hours:
            return wish._replace(values=(time_cues.in_part_of_day(hours[0], part),))
        return Wish("between", PARTS_OF_THE_DAY[part], wish.confidence)

    def _wish(self, operator: Operator | None, group: list[Mention]) -> Wish:
        spellings = list(map(self.spelling, group))
        confidence = min(m.confidence * s.confidence for m, s in zip(group, spellings, strict=True))
        values = [value for spelling in spellings for value in (spelling.value, *spelling.others)]
        values = values if operator == "between" else list(dict.fromkeys(values))
        return Wish(operator, tuple(values[:MOST_VALUES]), confidence)

    def _operator(self, mention: Mention) -> Operator | None:
        """Words that leave no doubt settle a bound's direction, and whether it includes its amount."""
        each, before, side = self.field(mention), self._text[: mention.start], _SIDES.get(mention.role)
        if mention.role == "!=":
            return "is not"
        if not each.column.has_order or (each.detail and not side):
            return None
        cue = cues.bound_cue(before, self._text[mention.end :], self.slot(mention).is_dated)
        if cue and cue.is_certain:
            return "at least" if (cue.operator, each.kind) == ("above", "time") else cue.operator
        return side[cues.is_strict(before)] if side and (cue or not self._is_rough(mention)) else None
