"""Puts a simulated user's acts into words, from the sets of wordings in wordings.toml."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from random import Random
from typing import Any

from rejoinder.dialogue import acts as user
from rejoinder.dialogue.formats.wire import REFERENCE, read_acts
from rejoinder.english.grammar import listed
from rejoinder.errors import RejoinderError, unknown
from rejoinder.files import read_toml
from rejoinder.tasks.task import Domain, Field, Task
from rejoinder.tasks.values import loose, parse_time, parse_truth, spaced

_SPELLED = dict(zip("123456789", "one two three four five six seven eight nine".split(), strict=True))  # noqa: SIM905
_MOVES = {
    user.Decline: "declines", user.Suggest: "picks", user.Another: "another", user.Book: "books",
    user.Cancel: "cancel", user.Show: "show", user.Select: "select",
}  # fmt: skip


class Wordings:
    def __init__(self, task: Task, name: str = "practice", typos: float = 0) -> None:
        """`typos` is the chance that a message has a slip in one of its longer words."""
        sets = read_toml(Path(__file__).with_suffix(".toml"))
        self._kinds = {name: kind for kind, names in sets.pop("kinds").items() for name in names.split()}
        if name not in sets:
            raise RejoinderError(unknown("set of wordings", name, sets))
        self.task, self.typos, self._lists = task, typos, sets[name]

    def say(self, acts: Any, rng: Random, topic: Domain | None = None, asked: Sequence[Field] = ()) -> str:
        """Like a person, the user names a domain on turning to it, and may answer a question in a word."""
        typed = read_acts(self.task, acts)[0]
        answers = [act for act in typed if isinstance(act, user.Affirm | user.Negate)]
        sentences = [self._pick(rng, type(act).__name__.lower()) for act in answers]
        for name, group in groupby((act for act in typed if act not in answers), lambda act: act.domain):
            if domain := self.task.find(name):
                sentences += self._about(domain, list(group), domain is not topic, asked, rng)
                topic = domain
            else:
                sentences.append(self._pick(rng, "closes"))
        text = " ".join(sentence[0].upper() + sentence[1:] for sentence in sentences)
        return _with_typo(text, rng) if rng.random() < self.typos else text

    def _about(
        self, domain: Domain, acts: list[Any], turns_to: bool, asked: Sequence[Field], rng: Random
    ) -> list[str]:
        noun = rng.choice(self._lists.get(f"called_{loose(domain.name)}", [spaced(domain.name)]))
        names = {"domain": spaced(domain.name), "a_domain": f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"}
        wished = [(domain.fields[a.slot], a) for a in acts if isinstance(a, user.Inform | user.Refer)]
        shrugged = [domain.fields[act.slot] for act in acts if isinstance(act, user.DontCare)]
        is_answer = len(asked) == 1 and [f for f, _ in wished] + shrugged == list(asked) and not turns_to
        sentences = []
        if wished:
            each, act = wished[0]
            is_bare = is_answer and each.kind != "yes or no"
            if is_bare and isinstance(act, user.Inform) and not act.operator and rng.random() < 0.5:
                sentences.append(self._pick(rng, "answers", value=self._value(each, act.values[0], rng)))
            else:
                books = domain.has_table and all(each.detail for each, _ in wished)
                frame = ("details" if books else "search") + "_anew" * turns_to
                wishes = " ".join(self._wish(each, act, rng) for each, act in wished)
                sentences.append(self._pick(rng, frame, wishes=wishes, **names))
        elif turns_to:
            sentences.append(self._pick(rng, "opens" if user.Open in map(type, acts) else "returns", **names))
        for each in shrugged:
            key = "shrugs" if is_answer else "indifferent"
            sentences.append(self._pick(rng, key, slot=self._noun(each, rng)))
        for act in acts:
            if isinstance(act, user.Sort):
                key = "highest" if act.descending else "lowest"
                sentences.append(self._pick(rng, key, slot=self._noun(domain.fields[act.slot], rng)))
            elif move := "books" if getattr(act, "slot", "") == REFERENCE else _MOVES.get(type(act)):
                move = "additional" if getattr(act, "additional", False) else move
                sentences.append(self._pick(rng, move, place=getattr(act, "place", ""), **names))
        slots = [act.slot for act in acts if isinstance(act, user.Request) and act.slot != REFERENCE]
        if slots:
            sentences.append(self._question([domain.fields[slot] for slot in slots], rng))
        return sentences or [self._pick(rng, "opens", **names)]

    def _question(self, fields: list[Field], rng: Random) -> str:
        key = f"question_{self._kind(fields[0])}"
        if len(fields) == 1 and key in self._lists and rng.random() < 0.5:
            return self._pick(rng, key, slot=self._noun(fields[0], rng))
        keys = ["request_whether" if each.kind == "yes or no" else "request" for each in fields]
        parts = [self._pick(rng, key, slot=self._noun(f, rng)) for key, f in zip(keys, fields, strict=True)]
        return self._pick(rng, "requests", slots=listed(parts))

    def _pick(self, rng: Random, key: str, **holes: str) -> str:
        return rng.choice(self._lists[key]).format(**holes)

    def _kind(self, each: Field) -> str:
        if each.kind == "yes or no":
            return "whether"
        if each is each.domain.label and each.searched:
            return "name"
        kind = next(filter(None, (self._kinds.get(loose(name)) for name in _names(each))), "")
        return "limit" if kind == "price" and each.ordered else kind

    def _noun(self, each: Field, rng: Random) -> str:
        return rng.choice(self._lists.get(f"noun_{self._kind(each)}", _names(each)))

    def _wish(self, each: Field, act: user.Inform | user.Refer, rng: Random) -> str:
        kind, slot = self._kind(each), self._noun(each, rng)
        if isinstance(act, user.Refer) and act.to not in each.domain.schema.takes.get(each.slot, []):
            key = f"same_{kind}" if f"same_{kind}" in self._lists else "same"
            return self._pick(rng, key, slot=slot, source=act.to.lower())
        act = user.Inform(values=(f"the {act.to.lower()}",)) if isinstance(act, user.Refer) else act
        values = [self._value(each, value, rng) for value in act.values]
        value = listed(values, "and" if act.operator == "between" else "or")
        if act.operator not in (None, "is"):
            key = f"wish_{act.operator}" if f"wish_{act.operator}" in self._lists else "wish_bound"
        elif kind == "whether":
            key = "wish_yes" if parse_truth(value) else "wish_no"
        else:
            keys = f"wish_{kind} {each.domain.schema.compare.get(each.slot)}", f"wish_{kind}", "wish"
            key = next(key for key in keys if key in self._lists)
        return self._pick(rng, key, slot=slot, value=value, operator=act.operator or "")

    def _value(self, each: Field, value: str, rng: Random) -> str:
        if each.kind == "time" and (minutes := parse_time(value)) and minutes < 1440 and rng.random() < 0.5:
            hour, minute = divmod(minutes, 60)
            clock = f"{(hour - 1) % 12 + 1}" + f":{minute:02}" * bool(minute)
            return self._pick(rng, "clock", clock=clock, half="pm" if hour >= 12 else "am")
        if each.kind == "number" and rng.random() < 0.4:
            return _SPELLED.get(value, value)
        return value.lower() if rng.random() < 0.5 else value


def _names(each: Field) -> list[str]:
    return [spaced(name) for name in (each.slot, *each.domain.schema.aliases.get(each.slot, []))]


def _with_typo(text: str, rng: Random) -> str:
    """Drop, double or swap a letter, after the first, of a word of five letters or more."""
    words = text.split(" ")
    long = [place for place, word in enumerate(words) if len(word) >= 5 and word.isalpha()]
    if long:
        word = words[place := rng.choice(long)]
        at = rng.randrange(1, len(word) - 1)
        slips = (word[at + 1], word[at] * 2 + word[at + 1], word[at + 1] + word[at])
        words[place] = word[:at] + rng.choice(slips) + word[at + 2 :]
    return " ".join(words)
