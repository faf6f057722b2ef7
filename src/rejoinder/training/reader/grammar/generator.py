"""Messages drawn from the grammar in wordings.toml, about the made-up domains of schemas.toml."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from rejoinder.english.stock_replies import GREETING
from rejoinder.files import read_json, read_toml
from rejoinder.talk.understanding.encoder import WEIGHTS
from rejoinder.talk.understanding.labels import Mention, Situation
from rejoinder.talk.understanding.lexicon import Lexicon, Slot, domain_slot
from rejoinder.tasks.values import WEEKDAYS
from rejoinder.training.reader.examples import Example
from rejoinder.training.reader.grammar.labelling import MARKS, REPLIES, ROLES, Drawn, example_of, reply_of

_HALF_OF_THE_DAY = re.compile(r"(?i) ?([ap]\.?m\b|o'?clock)")
_TOKEN = re.compile(r"<[^>]+>|@\w+|\{\S+ |\d+\* |[#(){}\[\]|\n]|(?:(?!\d+\* )[^<@#(){}\[\]|\n])+")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class _Group(NamedTuple):
    opener: str
    options: list[list[Any]]
    """Each a sequence of tokens and groups."""


@dataclass(eq=False)
class _MadeUp:
    """A slot, or a domain with its slots."""

    entry: dict[str, Any]
    name: str = ""
    tags: set[str] = field(default_factory=set)
    values: list[str] = field(default_factory=list)
    slots: list["_MadeUp"] = field(default_factory=list)


def generated_examples(count: int, rng: random.Random) -> Iterator[Example]:
    entries = list(_schemas()["domains"].values())
    domains = [_make_domain(entries[number % len(entries)], rng) for number in range(20 + count // 60)]
    lexicons = {domain: _lexicon(domain, rng) for domain in domains}
    while count:
        chosen = rng.sample(domains, rng.choice([1, 1, 2, 3, 4]))
        if len({id(domain.entry) for domain in chosen}) == len({d.name for d in chosen}) == len(chosen):
            writer = _Writer(rng, *chosen)
            if writer.write("<message>") and (example := writer.example([lexicons[d] for d in chosen])):
                count -= 1
                yield example


class _Writer:
    """Expands the grammar into a list of events: text, the ends of mentions, and labels with their slots."""

    def __init__(self, rng: random.Random, domain: _MadeUp | None = None, *others: _MadeUp) -> None:
        self.rng, self.domain, self.others = rng, domain or _MadeUp({}), others
        self.events: list[tuple[str, Any]] = []

    def write(self, wording: str, slot: _MadeUp | None = None) -> bool:
        """False if the domain lacks what every option needs."""
        return self._group(_parsed(wording), slot or _MadeUp({}))

    def _group(self, group: _Group, slot: _MadeUp) -> bool:
        start = len(self.events)
        slots = self._fitting(group.opener[1:-1], slot) if group.opener[0] == "{" else [slot]
        for chosen in self.rng.sample(slots, min(len(slots), 4)):
            for option in self.rng.sample(group.options, min(len(group.options), 6)):
                self.events.append((group.opener[0], chosen))
                if all(self._item(item, chosen) for item in option):
                    self.events.append((_CLOSERS[group.opener[0]], chosen))
                    return True
                del self.events[start:]
        return False

    def _item(self, item: _Group | str, slot: _MadeUp) -> bool:
        if isinstance(item, _Group):
            return self._group(item, slot)
        if item == "#":
            return self.write(f"[{self._value(slot)}]", slot)
        if item[0] == "<":
            return (wording := self._rule(item[1:-1], slot)) is not None and self.write(wording, slot)
        self.events.append(
            (item.replace("_", " "), slot) if item[0] == "@" else ("text", item.replace("~", "@"))
        )
        return True

    def _rule(self, name: str, slot: _MadeUp) -> str | None:
        if name[0] in ".:":
            return self._own_wording(name[1:], slot if name[0] == "." else self.domain)
        if name == "other":
            return (
                self.rng.choice(self.others).name
                if self.others and self.rng.random() < 0.7
                else "hotel|restaurant|museum"
            )
        if name == "word":
            return self.rng.choice(_vocabulary(4000, 29000)).title()
        if name == "common":
            return self.rng.choice(_vocabulary(2000, 4000))
        if ends := re.fullmatch(r"(\d+)-(\d+)", name):
            return str(self.rng.randint(int(ends[1]), int(ends[2]))).zfill(len(ends[1]))
        return _wordings()[name]

    def _own_wording(self, name: str, owner: _MadeUp) -> str | None:
        """Of a slot or a domain, from schemas.toml."""
        if owner is self.domain and name in ("name", "need"):
            self.events.append(("@names", owner))
        wordings = owner.entry | {"name": re.sub("^(has|is) ", "", owner.name)}
        return wordings.get(name, "<:name>" if name == "noun" and owner is self.domain else None)

    def _fitting(self, selector: str, current: _MadeUp) -> list[_MadeUp]:
        if selector == "same":
            return [current]
        if selector == "foreign":
            return self._foreign()
        asked = {slot for event, slot in self.events if event == "@asked"}
        tests = selector.split(",")
        return [
            slot
            for slot in self._free()
            if _passes(slot.tags | {"asked"} if slot in asked else slot.tags, tests)
        ]

    def _foreign(self) -> list[_MadeUp]:
        """Slots that the domain lacks."""
        own = {each.entry["family"] for each in self.domain.slots} | {"name", "features"}
        entries = [e for e in _schemas()["slots"].values() if e["family"] not in own and "value" not in e]
        return [_make_slot(entry, {"foreign"}, self.rng) for entry in self.rng.sample(entries, 4)]

    def _free(self) -> list[_MadeUp]:
        used = {slot for event, slot in self.events if event == "[" or event[1:] in MARKS}
        return [slot for slot in self.domain.slots if slot not in used or "label" in slot.tags]

    def _value(self, slot: _MadeUp) -> str:
        """A wording for a value of the slot: mostly one that the table has."""
        rng, entry = self.rng, slot.entry
        if entry["kind"] == "number" and "value" not in entry:
            return _number(rng, *entry["range"])
        if entry["kind"] not in ("text", "list"):
            return entry.get("value", f"<{entry['kind']}>")
        if not slot.values or rng.random() < 0.12:
            return entry.get("value") or entry.get("values", "<word>").replace(", ", "|")
        return self._listed_value(slot)

    def _listed_value(self, slot: _MadeUp) -> str:
        """Whole, or less a word."""
        rng, entry = self.rng, slot.entry
        if "label" in slot.tags and rng.random() < 0.6:
            self.events.append(("@names", slot))
        words = rng.choice(slot.values).split()
        part = rng.choice([words[:-1], words[1:]]) if rng.random() < 0.15 and "value" in entry else []
        return " ".join(part if len("".join(part)) > 4 else words)

    def text(self) -> str:
        return " ".join("".join(part for event, part in self.events if event == "text").split())

    def example(self, lexicons: Sequence[Lexicon]) -> Example | None:
        drawn, roles, starts = Drawn(self.domain.name), ["is"], []
        for event, part in self.events:
            if event == "text":
                typed = drawn.text + _mistyped(part, self.rng)
                drawn.text = re.sub(r" +(?=[ ,.?!:]|'[a-z])", "", typed).lstrip(" ,.")
            elif event in "{}":
                roles = [*roles, roles[-1]] if event == "{" else roles[:-1]
            elif event == "[":
                starts.append(len(drawn.text))
            elif event == "]":
                _add_mention(drawn, starts, part, roles[-1])
            elif event[1:] in ROLES:
                roles[-1] = event[1:]
            elif event[0] == "@":
                _add_label(drawn, event[1:], part)
        drawn.text = drawn.text.strip()
        drawn.mentions = [_with_half_of_the_day(drawn.text, mention) for mention in drawn.mentions]
        return example_of(drawn, lexicons, self._situation(drawn, lexicons))

    def _situation(self, drawn: Drawn, lexicons: Sequence[Lexicon]) -> Situation:
        """A message that names its domain may come while another is under discussion."""
        rng, told, lexicon = self.rng, drawn.labels, lexicons[0]
        asked = next((lexicon.index(slot).slot for _, slot in told.get("asked", [])), None)
        if self.others and "names" in told and "answer" not in told and rng.random() < 0.6:
            lexicon = lexicons[1]
            asked = asked and rng.choice(lexicon.slots[1:])
        return self._after_reply(told.keys() & REPLIES.keys(), "names" in told, lexicon, asked)

    def _after_reply(
        self, prompts: set[str], is_named: bool, lexicon: Lexicon, asked: Slot | None
    ) -> Situation:
        rng = self.rng
        if not (prompts or asked) and (is_named or not self.others or rng.random() < 0.2):
            return Situation(reply=GREETING)
        value = rng.choice(_names_in(lexicon))
        if prompts & {"reading", "cancelling"}:
            value += " " + _drawn("on <weekday> at <06-21>:(00|30) (for <2-8> people|)", rng)
        reply = reply_of(prompts, asked, rng.choice(lexicon.slots[1:]).name, value)
        return Situation(lexicon.domain, reply, frozenset({(lexicon.domain, asked.name)} if asked else ()))


def _names_in(lexicon: Lexicon) -> Sequence[str]:
    return next((slot.values for slot in lexicon.slots if slot.is_label and slot.values), ["it"])


def _passes(tags: set[str], tests: list[str]) -> bool:
    return all(
        test[1:] not in tags if test[0] == "!" else tags.intersection(test.split("/")) for test in tests
    )


def _add_label(drawn: Drawn, label: str, slot: _MadeUp) -> None:
    if not (label in MARKS and "foreign" in slot.tags):
        drawn.labels.setdefault(label, []).append((drawn.domain, slot.name))


def _add_mention(drawn: Drawn, starts: list[int], slot: _MadeUp, role: str) -> None:
    """Of mentions within one another, the outermost counts."""
    said = drawn.text[starts.pop() :]
    if said.strip() and not starts:
        start, end = len(drawn.text) - len(said.lstrip()), len(drawn.text.rstrip())
        role = "unknown" if "foreign" in slot.tags else role
        drawn.mentions.append(Mention(start, end, (drawn.domain, slot.name), role))


def _with_half_of_the_day(text: str, mention: Mention) -> Mention:
    half = _HALF_OF_THE_DAY.match(text, mention.end)
    return mention._replace(end=half.end()) if half else mention


def _drawn(wording: str, rng: random.Random) -> str:
    writer = _Writer(rng)
    writer.write(wording)
    return writer.text()


def _make_domain(entry: dict[str, Any], rng: random.Random) -> _MadeUp:
    sorts = _sorts_of(entry, rng)
    slots = [_make_slot(_schemas()["slots"][sort], tags | {sort}, rng) for sort, tags in sorts.items()]
    distinct = list({slot.name: slot for slot in reversed(slots)}.values())
    domain = _MadeUp(entry, _drawn(entry["names"], rng).lower(), slots=distinct)
    for slot in distinct:
        if "label" in slot.tags and rng.random() < 0.25:
            slot.name = f"{domain.name} name"
    return domain


def _sorts_of(entry: dict[str, Any], rng: random.Random) -> dict[str, set[str]]:
    """The sorts of slot that a domain has, with their tags."""
    sorts = {entry["label"]: {"label", "column"}} if "label" in entry else {}
    for sort in [
        *_some(entry["columns"], rng),
        rng.choice(["anything", "count", "feature", "fact", "quality"]),
    ]:
        is_wish = "label" in entry and "fact" not in _schemas()["slots"][sort] and rng.random() < 0.9
        sorts[sort] = {"column", "wish" if is_wish else "fact"}
    return sorts | {sort: {"detail"} for sort in _some(entry["details"], rng)}


def _some(listed: str, rng: random.Random) -> list[str]:
    """The first three are nearly always among them."""
    groups = [
        group for place, group in enumerate(listed.split()) if rng.random() < (0.9 if place < 3 else 0.5)
    ]
    return [sort for group in groups for sort in rng.choice(group.split("/")).split("+")]


def _make_slot(entry: dict[str, Any], tags: set[str], rng: random.Random) -> _MadeUp:
    name, flags = _drawn(entry["names"], rng).lower(), entry.keys() & {"twin", "money"}
    return _MadeUp(entry, name, {*tags, entry["kind"].replace(" ", "_"), *flags}, _values(entry, tags, rng))


def _values(entry: dict[str, Any], tags: set[str], rng: random.Random) -> list[str]:
    if "values" in entry:
        listed = entry["values"].split(", ")
        return listed if "whole" in entry else rng.sample(listed, rng.randint(3, min(len(listed), 12)))
    if "value" in entry and entry["kind"] != "number" and "detail" not in tags:
        return [_drawn(entry["value"], rng) for _ in range(rng.randint(5, 25))]
    return list(WEEKDAYS) if entry["kind"] == "weekday" else []


def _lexicon(domain: _MadeUp, rng: random.Random) -> Lexicon:
    return Lexicon.of([domain_slot(domain.name, [domain.name]), *(_slot(slot, rng) for slot in domain.slots)])


def _slot(slot: _MadeUp, rng: random.Random) -> Slot:
    entry, kind, is_detail = slot.entry, _kind(slot), "detail" in slot.tags
    aliases = [_drawn(entry["called"], rng)] if "called" in entry and rng.random() < 0.2 else []
    made = Slot(slot.name, kind, [slot.name, *aliases], is_label="label" in slot.tags, is_detail=is_detail)
    if kind == "number" and "range" in entry and not is_detail:
        return replace(made, extent=(entry["range"][0], entry["range"][-1]))
    return replace(made, values=slot.values) if kind in ("text", "weekday") else made


def _kind(slot: _MadeUp) -> str:
    if slot.entry["kind"] not in ("text", "list"):
        return slot.entry["kind"]
    is_prose = slot.entry.keys() >= {"fact", "value"} and slot.tags.isdisjoint({"label", "detail"})
    return "prose" if is_prose else "text"


def _number(rng: random.Random, least: float, most: float) -> str:
    """A wording for a round number in the range."""
    if isinstance(least, float):
        return f"{rng.uniform(least, most):.{rng.choice([0, 1, 1])}f}"
    if most < 2 * least or most < 20:
        number = rng.randint(int(least), int(most))
        return (
            f"{number}|{number}|{_wordings()['in words'].split('|')[number]}" if number < 13 else str(number)
        )
    number = int(float(f"{least * (most / least) ** rng.random():.{rng.choice([1, 2])}g}"))
    if number < 1000:
        return f"6* {number}|<hundreds>" if most > 100 else str(number)
    return f"2* {number}|2* {number:,}|{number / 1000:g}(k|k| thousand| grand)|<thousands>"


def _mistyped(text: str, rng: random.Random) -> str:
    def slip(word: re.Match[str]) -> str:
        if rng.random() > 0.03:
            return word[0]
        at, typed = rng.randrange(1, len(word[0]) - 1), word[0]
        middle = rng.choice(["", typed[at] * 2, rng.choice("aeiounrst")])
        return rng.choice(
            [typed[:at] + middle + typed[at + 1 :], typed[:at] + typed[at + 1] + typed[at] + typed[at + 2 :]]
        )

    return re.sub("[A-Za-z]{5,}", slip, text.replace("'", "") if rng.random() < 0.2 else text)


@cache
def _parsed(wording: str) -> _Group:
    stack, weights = [_Group("(", [[]])], [1]
    for token in _TOKEN.findall(wording.strip("\n")):
        options = stack[-1].options
        if token in "|\n)]}":
            options += options[-1:] * (weights[-1] - 1)
            weights[-1] = 1
        if token in "|\n":
            options.append([])
        elif token in ")]}":
            stack, weights = stack[:-1], weights[:-1]
        elif token[0] in _CLOSERS:
            stack, weights = [*stack, _Group(token, [[]])], [*weights, 1]
            options[-1].append(stack[-1])
        elif weight := re.fullmatch(r"(\d+)\* ", token):
            weights[-1] = int(weight[1])
        else:
            options[-1].append(token)
    (whole,) = stack
    whole.options.extend(whole.options[-1:] * (weights[0] - 1))
    return whole


@cache
def _wordings() -> dict[str, str]:
    return read_toml(Path(__file__).with_name("wordings.toml"))


@cache
def _schemas() -> dict[str, dict[str, dict[str, Any]]]:
    schemas = read_toml(Path(__file__).with_name("schemas.toml"))
    for sort, entry in schemas["slots"].items():
        entry.setdefault("family", sort)
    return schemas


@cache
def _vocabulary(first: int, last: int) -> list[str]:
    """The tokenizer's pieces are in order of frequency."""
    vocabulary = read_json(WEIGHTS / "tokenizer.json")["model"]["vocab"]
    words = (word for word, piece in vocabulary.items() if first <= piece < last)
    return [word for word in words if word.isascii() and word.isalpha() and len(word) > 3]
