"""Templates for replies: the defaults, and a task file's `phrases`. See docs/talking.md."""

import re
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from rejoinder import english
from rejoinder.english.grammar import Noun, inflected
from rejoinder.english.headers import spelled_out
from rejoinder.english.slots import is_price
from rejoinder.errors import RejoinderError, unknown
from rejoinder.files import read_toml
from rejoinder.tasks.task import Domain, Field, Task
from rejoinder.tasks.values import spaced

_DEFAULTS = read_toml(Path(english.__file__).with_name("templates.toml"))
_PHRASES: dict[str, str] = _DEFAULTS["phrases"]
_KINDS = list(_PHRASES)
_PER_FIELD = set(_KINDS[: _KINDS.index("count")])
_GENERAL = {*_KINDS[_KINDS.index("abilities") :], "simulated", "unused"}
_OF_A_DOMAIN = {"domain", "domains", "a_domain"}
_OF_A_FIELD = {"slot", "a_slot", "value", "bound", "or_beyond", "when"}
_ESSENTIAL = {"reference", "booking", "bookings"}
"""Placeholders that no template may leave out."""
_HOLE = re.compile(r"( ?)\{([^{}]*)\}")
_UNIT = re.compile(
    rf"(.+?) ?(?:\((?:in )?(.+)\)| (?:in )?({_DEFAULTS['units'].replace(' ', '|')}))", re.IGNORECASE
)


class _Wording(NamedTuple):
    """How one slot is spoken of."""

    templates: dict[str, Any]
    holes: dict[str, str]
    unit: str


class Templates:
    """Fills templates by plain substitution: neither a template nor a value can reach anything else."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self._own = {_checked(task, key, text): text for key, text in task.schema.phrases.items()}

    def fill(self, kind: str, about: Domain | Field | None = None, amount: object = "", **holes: str) -> str:
        """`amount` chooses between the singular and the plural of a template `a|b`."""
        return self.filled(self.own(kind, about) or self.default(kind, about), about, amount, **holes)

    def own(self, kind: str, about: Domain | Field | None) -> str | None:
        """The task's most specific template. One written for a slot holds for its yes and its no too."""
        if not self._own:
            return None
        keys: list[tuple[str, Domain | Field | None]] = [(kind, about)]
        if isinstance(about, Field):
            keys += [(re.sub("_(whether|yes|no|name)$", "", kind), about), (kind, about.domain)]
        return next((self._own[key] for key in (*keys, (kind, None)) if key in self._own), None)

    def default(self, kind: str, about: Domain | Field | None) -> str:
        special = self._wordings[about].templates if isinstance(about, Field) else _variants(about)
        return special.get(kind) or _PHRASES[kind]

    def is_special(self, kind: str, each: Field) -> bool:
        """Whether the slot has a default of its own, such as "serving {value} food"."""
        return kind in self._wordings[each].templates

    def filled(self, template: str, about: Domain | Field | None, amount: object = "", **holes: str) -> str:
        singular, _, several = template.partition("|")
        is_one = str(amount) == "1"
        if isinstance(about, Field):
            known = self._wordings[about].holes
            holes = known | {"things": known["noun" if is_one else "nouns"]} | holes
            about = about.domain
        if about:
            noun = self.nouns[self._domain_name(about)]
            holes = {"domain": noun.one, "domains": noun.many, "a_domain": noun.a_one} | holes
        return _substituted(singular if is_one or not several else several, holes)

    def name_of(self, each: Field) -> str:
        return self._wordings[each].holes["slot"]

    def unit_of(self, each: Field) -> str:
        """The unit that a column's name gives its numbers."""
        return self._wordings[each].unit

    @cached_property
    def nouns(self) -> dict[str, Noun]:
        words = [self._domain_name(domain) for domain in self.task.domains]
        for each in self.task.fields:
            words += each.domain.schema.answers.get(each.slot, [])
            for kind, name, given in _candidates(each):
                words += [given, self._slot_name(each, kind, name, given, given)]
        return inflected(words)

    @cached_property
    def _wordings(self) -> dict[Field, _Wording]:
        return {each: self._wording(each) for each in self.task.fields}

    def _wording(self, each: Field) -> _Wording:
        nouns = self.nouns
        kind, name, given = next(
            c for c in _candidates(each) if nouns[c[2]].is_plural or "plural" not in c[0]
        )
        holes = {
            "slot": self._slot_name(each, kind, name, given, nouns[given].many),
            "a_slot": nouns[self._slot_name(each, kind, name, given, given)].a_one,
            "written": name,
            "given": given,
            "a_given": nouns[given].a_one,
            "first": name.partition(" ")[0],
            "rest": name.partition(" ")[2],
            "noun": nouns[given].one,
            "nouns": nouns[given].many,
        }
        return _Wording(kind, holes, _name_and_unit(each)[1])

    def _slot_name(self, each: Field, kind: dict[str, Any], name: str, given: str, nouns: str) -> str:
        template = self._own.get(("noun", each)) or kind.get("noun", "{slot}")
        return _substituted(template, {"slot": name, "given": given, "nouns": nouns})

    def _domain_name(self, domain: Domain) -> str:
        return self._own.get(("noun", domain)) or _words(domain.name)


def _variants(domain: Domain | None) -> dict[str, str]:
    """A form is sent and not booked, and owned rows are the customer's own."""
    if domain and domain.schema.is_form:
        return _DEFAULTS["form"]
    return _DEFAULTS["owned"] if domain and domain.schema.owner else {}


@lru_cache(maxsize=4096)
def _words(name: str) -> str:
    """In lower case, but for abbreviations: "US gross"."""
    capitals = (
        {} if name.isupper() else {word.lower(): word for word in re.findall(r"[A-Z]{2,}(?![a-z])", name)}
    )
    capitals |= {word: word.upper() for word in _DEFAULTS["capitals"].split()}
    return " ".join(capitals.get(word, word) for word in spelled_out(spaced(name)).split()) or name


def _name_and_unit(each: Field) -> tuple[str, str]:
    """The slot's own name, or its alias where that is the same name spelled out."""
    name = _words(each.slot).rstrip("?: ") or each.slot
    if each.slot in each.domain.schema.links:  # it is told by its row's name
        name = name.removesuffix(" ID")
    aliases = map(_words, each.domain.schema.aliases.get(each.slot, []))
    name = next((alias for alias in aliases if alias.replace(" ", "") == name), name)
    found = _UNIT.fullmatch(name) if each.kind == "number" and " of " not in name else None
    return (found[1], found[2] or found[3]) if found else (name, "")


def _candidates(each: Field) -> list[tuple[dict[str, Any], str, str]]:
    """The kinds of slot that may fit, each with the slot's name and what the kind's pattern picks from it."""
    (name, unit), found = _name_and_unit(each), []
    names = [name, *map(_words, each.domain.schema.aliases.get(each.slot, []))]
    cell = next(filter(None, each.column.texts), "") + f" {unit}" * bool(unit)
    neighbours = list(map(_words, each.domain.fields))
    for kind in _DEFAULTS["slots"]:
        fits = each.kind in kind.get("holds", [each.kind]) and kind.get("detail", each.detail) == each.detail
        fits &= bool(re.fullmatch(kind.get("cells", ".*"), cell, re.DOTALL)) and not (
            unit and "plural" in kind
        )
        fits &= not ("plural" in kind and each.kind == "number" and is_price(each))
        fits &= not kind.get("prose") or (not each.detail and each.column.is_prose)
        fits &= "beside" not in kind or any(re.fullmatch(kind["beside"], slot) for slot in neighbours)
        # An alias tells the kind only by being one of its names, not by its form.
        known_as = names[:1] if ".+" in kind["names"] else names
        if fits and (
            match := next(filter(None, (re.fullmatch(kind["names"], n, re.I) for n in known_as)), None)
        ):
            found.append((kind, name, match[match.lastindex] if match.lastindex else name))
    return [*found, ({}, name, name)]


def _substituted(template: str, holes: dict[str, str]) -> str:
    """An empty hole takes the space before it along, unless another hole follows at once."""

    def replacement(hole: re.Match[str]) -> str:
        value = holes.get(hole[2], "")
        return hole[1] + value if value or template[hole.end() :].startswith("{") else ""

    return re.sub(r"(?<=\w)\.\.$", ".", _HOLE.sub(replacement, template))  # after "Roe, M.D."


def _checked(task: Task, key: str, template: str) -> tuple[str, Domain | Field | None]:
    place = f'task {task.name}, phrases."{key}"'
    kind, *names = key.split(".", 2)
    if kind not in _PHRASES:
        raise RejoinderError(f"{place}: {unknown('template', kind, _PHRASES)}")
    most = 2 if kind in _PER_FIELD else 0 if kind in _GENERAL else 1
    if len(names) > most:
        raise RejoinderError(
            f"{place}: {kind} does not vary by {'slot' if most else 'domain'}. Shorten the key."
        )
    scope: Domain | Field | None = None
    if names:
        domain = task.require(names[0], place)
        scope = domain.require(names[1], place) if names[1:] else domain
    usual = {name for _, name in _HOLE.findall(_PHRASES[kind])}
    allowed = usual | (set() if kind in _GENERAL else _OF_A_DOMAIN) | (_OF_A_FIELD if most == 2 else set())
    for _, hole in _HOLE.findall(template):
        if hole not in allowed:
            raise RejoinderError(f"{place}: {unknown('placeholder', hole, sorted(allowed))}")
    essential = usual & _ESSENTIAL if kind != "cannot_cancel" else set()
    forms = template.split("|", 1)
    if not template.strip() or any(f"{{{hole}}}" not in form for hole in essential for form in forms):
        raise RejoinderError(f"{place}: leaves out what it is for. The default is {_PHRASES[kind]!r}.")
    return kind, scope
