"""Put the network's reading of a message together as typed acts."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import Entity, UserAct
from rejoinder.dialogue.formats.wire import LONGEST_STRING, MOST_VALUES, REFERENCE
from rejoinder.english.clock import PARTS_OF_THE_DAY
from rejoinder.english.quantities import in_digits, read_number
from rejoinder.talk.context import Context
from rejoinder.talk.understanding.labels import OPERATORS, PLAIN_MOVES, Key, Mention, Reading
from rejoinder.talk.understanding.lexicon import Lexicon
from rejoinder.tasks.task import Field
from rejoinder.tasks.values import InvalidValueError, loose, parse_time, spaced, words_of

_MOST_ACTS = 40
_OVERRULES = {
    "negate": ("affirm",), "decline": ("affirm", "book", "amend"), "pause": ("affirm",),
    "availability": ("book", "amend"), "additional": ("amend",), "offtopic": ("affirm", "book", "cancel"),
    "question": ("cancel",), "nearest": ("another",), "recall": ("book", "reference"),
}  # fmt: skip
"""Where a message seems to do both, the reading that writes less stands."""
_NEVER_GUESSED = ("affirm", "book", "cancel", "restart", "bye", "verify", "more", "additional", "back")
_OF_NO_DOMAIN = (
    "affirm",
    "negate",
    "greet",
    "thank",
    "bye",
    "pause",
    "repeat",
    "restart",
    "handoff",
    "offtopic",
)
_OF_ANY_DOMAIN = ("cancel", "recall", "amend", "help")
"""These take a domain only from the message, as the booking that is meant may not be the topic's."""
_FLAGS = {"show": ("more",), "book": ("additional", "back")}
_ORDERS: dict[str, Any] = {"sort": user.Sort, "step": user.Step, "compare": user.Compare}
_PLACES = {"last": -1, "final": -1, "latter": -1, "bottom": -1, "top": 1, "former": 1}
_DECADE = re.compile(r"(?:the )?'?(19|20)?(\d)0'?s")
_ABOUT_IT = re.compile(
    r"(?i)\b(is (it|this|that)|are they|does it|do they) (?!possible|ok|able|have any)[^.?!,]*$"
)
_OTHER = re.compile(r"(?i)other|else|different|more|next|alternative")
_HALVES = {"am": "morning", "pm": "evening", "tonight": "evening"}


def acts_of(reading: Reading, text: str, context: Context, lexicons: Mapping[str, Lexicon]) -> list[UserAct]:
    """Where nothing is more likely than not, the likeliest harmless move or mark is taken."""
    guesses = [chance for move, chance in reading.moves.items() if move not in (*_NEVER_GUESSED, "open")]
    guesses += [chance for (_, mark), chance in reading.marks.items() if mark != "descending"]
    acts = _Assembly(reading, text, context, lexicons, 0.5).acts()
    if all(isinstance(act, user.Open) for act in acts):
        return _Assembly(reading, text, context, lexicons, min(0.5, max([0.25, *guesses]))).acts() or acts
    return acts


class _Assembly:
    def __init__(
        self, reading: Reading, text: str, context: Context, lexicons: Mapping[str, Lexicon], least: float
    ) -> None:
        self.reading, self.text, self.context, self.lexicons = reading, text, context, lexicons
        moves = {m: p for m, p in reading.moves.items() if p >= (0.5 if m in _NEVER_GUESSED else least)}
        overruled = {other for move in moves for other in _OVERRULES.get(move, ())}
        self.moves = {move: chance for move, chance in moves.items() if move not in overruled}
        self.marks = {label: chance for label, chance in reading.marks.items() if chance >= least}
        self._offers_choice = bool(re.search(r"(?i)\bor\b|/", text))
        is_aside = any(moves.get(move, 0) > 0.8 for move in ("offtopic", "pause"))
        self.mentions = [mention for mention in reading.mentions if not is_aside or mention.confidence > 0.9]

    def acts(self) -> list[UserAct]:
        """A name is a wish, unless the message only asks about it."""
        names = [m for m in self.mentions if m.role == "place" or (m.role == "is" and self._is_label(m.key))]
        others = [mention for mention in self.mentions if mention not in names]
        entities = tuple(filter(None, map(self._entity, names)))[:MOST_VALUES]
        wishes = list(self._wishes(others, entities))
        asks = any(mark in ("request", "compare") for _, mark in self.marks) or {"verify", "question"} & {
            *self.moves
        }
        chooses = {"book", "amend", "cancel", "availability"} & {*self.moves}
        if len(names) > 1 or not (chooses or any(isinstance(act, user.Inform) for act in wishes)):
            names, entities = ([], entities) if asks else (names, ())
        else:
            entities = ()
        wishes = [*self._wishes(names, ()), *wishes]
        acts = [*wishes, *self._marked(wishes, entities)]
        acts += self._unmatched(bool(acts))
        return list(dict.fromkeys([*self._moved(acts), *acts]))[:_MOST_ACTS]

    def _moved(self, others: list[UserAct]) -> Iterator[UserAct]:
        domain = self.reading.domain
        tasks = {*self.moves} & {*PLAIN_MOVES, "reference"} - {*_OF_NO_DOMAIN, "open"}
        keys = [mention.key for mention in self.mentions if mention.key and mention.role == "is"]
        only_details = keys and all(self._field(key).detail for key in keys) and not _OTHER.search(self.text)
        keeps_row = only_details or any(map(self._is_label, keys))
        for move, kind in PLAIN_MOVES.items():
            is_idle = {
                "open": not domain or tasks or any(act.domain == domain for act in others),
                "another": (others and not self.context.system) or keeps_row or "more" in self.moves,
                "show": "another" in self.moves and "more" not in self.moves,
                "thank": tasks or others or "open" in self.moves,
            }.get(move, move in ("greet", "bye", "offtopic", "help") and (others or "open" in self.moves))
            if move not in self.moves or is_idle:
                continue
            parts: dict[str, Any] = {flag: flag in self.moves for flag in _FLAGS.get(move, ())}
            if "confidence" in kind.__struct_fields__:
                parts["confidence"] = round(self.moves[move], 3)
            if "reference" in kind.__struct_fields__:
                parts["reference"] = "".join(self._all("code")[:1])
            is_free = move in _OF_NO_DOMAIN or (move in _OF_ANY_DOMAIN and not (self.reading.named or others))
            yield kind("" if is_free else domain, **parts)
        if "reference" in self.moves:
            yield user.Request(domain, REFERENCE)

    def _wishes(self, mentions: list[Mention], entities: tuple[Entity, ...]) -> Iterator[UserAct]:
        groups: dict[tuple[Key, str], list[Mention]] = defaultdict(list)
        for mention in mentions:
            if mention.key:
                groups[mention.key, mention.role].append(mention)
            elif mention.role == "place" and isinstance(place := self._entity(mention), int):
                yield user.Select(self.reading.domain, place)
        for (key, role), group in groups.items():
            each, said = self._field(key), [self._said(mention) for mention in group]
            if role == "refer":
                yield user.Refer(*key, self._other_domain(each, said))
            elif role in ("plus", "minus") and each.detail and each.kind in ("number", "time", "date"):
                by = _whole_number(said[0], {"time": "minute", "date": "day"}.get(each.kind, ""))
                yield user.Adjust(*key, by if role == "plus" else -by)
            elif not (role == "is not" and each.detail and (key, "is") in groups):
                operator, values, sureness = self._constraint(each, role, said[:MOST_VALUES])
                confidence = round(sureness * min(mention.confidence for mention in group), 3)
                is_about_it = self.context.system and _ABOUT_IT.search(self.text[: group[0].start])
                if ("verify" in self.moves or is_about_it) and not each.detail and not self._is_label(key):
                    yield user.Verify(*key, values, operator, entities)
                elif each.kind == "list" and operator == "any of" and not self._offers_choice:
                    yield from (user.Inform(*key, (value,), confidence=confidence) for value in values)
                else:
                    yield user.Inform(*key, values, operator, confidence=confidence)

    def _constraint(self, each: Field, role: str, said: list[str]) -> tuple[Any, tuple[str, ...], float]:
        """An operator, its values, and how sure their spelling is."""
        lexicon, sureness = self.lexicons[each.domain.name], 1.0
        if each.kind in ("text", "list"):
            found = dict(lexicon.closest(each.slot, text) for text in said)
            said, sureness = list(found), min(found.values())
        if each.kind == "time" and (part := _part_of_day(said[-1])):
            if not each.detail and role == "is":
                return "between", PARTS_OF_THE_DAY[part], sureness
            said = [self._time_within(each, part, said)]
        if each.kind == "number" and role == "is" and (decade := _DECADE.fullmatch(said[-1])):
            start = (decade[1] or ("20" if decade[2] in "012" else "19")) + decade[2]
            return "between", (start + "0", start + "9"), sureness
        if role == "is not":
            return role, tuple(said), sureness
        if role == "between" and len(said) == 2 and not each.detail:
            return role, _both_ends(*said), sureness
        if role in OPERATORS[2:6] and each.column.has_order and not each.detail:
            return None if role == each.domain.schema.compare.get(each.slot) else role, (said[-1],), sureness
        if len(said := list(dict.fromkeys(said))) > 1 and (not each.detail or self._offers_choice):
            return "any of", tuple(said), sureness
        return None, (said[-1],), sureness

    def _time_within(self, each: Field, part: str, said: list[str]) -> str:
        """A part of the day places the hour that goes with it, or the one that the agent has just said."""
        stated = (parse_time(act[3]) for act in self.context.system if self.context.field_of(act) is each)
        hours = [*said[:-1], *(f"{at // 60 % 12 or 12}:{at % 60:02}" for at in stated if at is not None)]
        return f"{hours[0]} in the {part}" if hours else said[-1]

    def _marked(self, wishes: list[UserAct], entities: tuple[Entity, ...]) -> Iterator[UserAct]:
        given = {(act.domain, getattr(act, "slot", "")) for act in wishes}
        orders = {label: chance for label, chance in self.marks.items() if label[1] in _ORDERS}
        for key, mark in sorted(orders, key=orders.__getitem__)[-1:]:
            descending = self.reading.marks.get((key, "descending"), 0) > 0.5
            yield _ORDERS[mark](*key, descending, *[entities] * (mark == "compare"))
        for key, mark in self.marks:
            each = self._field(key)
            if key in given:
                continue
            if mark == "total":
                yield user.Total(*key, _whole_number("".join(self._all("quantity")[:1])))
            elif (
                mark == "request" and (key, "total") not in self.marks and (key, "compare") not in self.marks
            ):
                yield user.Request(*key, entities)
            elif mark == "options":
                yield user.Options(*key)
            elif mark in ("yes", "no", "dontcare") and (each.searched or each.detail or mark != "dontcare"):
                chances = {other: self.marks.get((key, other), 0) for other in ("yes", "no", "dontcare")}
                if mark == "dontcare" == max(chances, key=chances.__getitem__):
                    yield user.DontCare(*key)
                elif each.kind == "yes or no" and mark == max(chances, key=chances.__getitem__):
                    yield user.Inform(*key, (mark,), confidence=round(chances[mark], 3))

    def _unmatched(self, has_others: bool) -> list[UserAct]:
        marked = {word for (_, slot), _ in self.marks for word in words_of(spaced(slot))}
        stated = {loose(act[3]) for act in self.context.system}
        words = [
            t for t in self._all("unknown") if not (marked.issuperset(words_of(t)) or loose(t) in stated)
        ]
        asks = "question" in self.moves
        whole = [self.text.strip(" ?.!")[:200]] * (asks and not has_others)
        return [user.Unmatched(self.reading.domain, text, asks) for text in words or whole]

    def _entity(self, mention: Mention) -> Entity | None:
        said = self._said(mention)
        if mention.key:
            return self.lexicons[mention.key[0]].closest(mention.key[1], said)[0]
        number = re.search(r"\d{1,4}", in_digits(said))
        return int(number[0]) if number else next(filter(None, map(_PLACES.get, words_of(said))), None)

    def _other_domain(self, each: Field, said: list[str]) -> str:
        words = {word.removesuffix("s") for text in said for word in words_of(text)}
        others = (lexicon.slots[0] for name, lexicon in self.lexicons.items() if name != each.domain.name)
        return next(
            (other.name for other in others if words & {n.removesuffix("s") for n in other.names}), ""
        )

    def _all(self, role: str) -> list[str]:
        return [self._said(mention) for mention in self.mentions if mention.role == role]

    def _said(self, mention: Mention) -> str:
        return self.text[mention.start : mention.end][:LONGEST_STRING]

    def _field(self, key: Key) -> Field:
        return self.context.task.require(key[0], "reading").fields[key[1]]

    def _is_label(self, key: Key | None) -> bool:
        return key is not None and (each := self._field(key)) is each.domain.label


def _part_of_day(text: str) -> str | None:
    word = re.sub(r"^(in|at|this) |the |\.", "", text.lower())
    return word if word in PARTS_OF_THE_DAY else _HALVES.get(word)


def _both_ends(low: str, high: str) -> tuple[str, str]:
    """In "8 to 11pm" and "5 to 10k", the first end shares what follows the second."""
    first, second = (re.fullmatch(r"[$£€]?(\d+)(?:[:.]\d+)?(\D*)", end) for end in (low, high))
    shares = first and second and not first[2] and int(first[1]) <= int(second[1]) and second[1] != "12"
    return (low + second[2] if shares and second else low), high


def _whole_number(text: str, unit: str = "") -> int:
    """One, where none is said: "another night"."""
    with suppress(InvalidValueError):
        return round(min(float(read_number(text, unit)), 1e6))
    return 2 if "couple" in text else 1
