"""A value that is no whole cell: part of a name, part of a category, or words of a description."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from rejoinder.agent.sources.base import Source
from rejoinder.english.slots import is_place
from rejoinder.english.words import content_words, denies, is_short_for, may_be_plural, number_forms
from rejoinder.tasks.constraints import Constraint, Operator
from rejoinder.tasks.task import Field
from rejoinder.tasks.values import spaced, words_of

_MOST_CATEGORIES, _FEW_CATEGORIES = 2000, 12
_MOST_MEANT = 5
"""Of a column's values, that some words are spelled out as."""
_MOST_WORDS = 8
_GUESS = 0.4
"""The confidence of a value that only resembles the user's words. It is low enough to be checked."""


def resolved(each: Field, new: Constraint, source: Source) -> Constraint:
    """A constraint on typed values, in the terms of the rows that they mean. If they mean none, it stays."""
    if each.kind not in ("text", "list") or new.operator not in ("is", "any of", "is not"):
        return new
    by_words = replace(new, operator="lacks" if new.operator == "is not" else "contains")
    if each.column.is_prose:
        return replace(new, operator="contains") if _is_only_denied(by_words, source) else by_words
    if each is each.domain.label:
        return _as_spelled(by_words, source) if _names_more(each, new, source) else new
    return _of_a_category(each, new, by_words, source)


def _is_only_denied(wish: Constraint, source: Source) -> bool:
    """Whoever wants no sugar wants the row that says "no added sugar", and must not lose it for that word."""
    if wish.operator != "lacks" or len(wish.values) > 1:
        return False
    count, rows = source.search([replace(wish, operator="contains")], limit=_MOST_MEANT)
    return 0 < count == len(rows) and all(denies(row.cells[wish.slot], wish.values[0]) for row in rows)


def as_far_as_met(new: Constraint, source: Source) -> tuple[Constraint, list[str]]:
    """Where no description has all the words: as many as one has, and those that were left out."""
    words = list(dict.fromkeys(content_words(new.values[0])))
    is_one_phrase = new.operator == "contains" and len(new.values) == 1 and 1 < len(words) <= _MOST_WORDS
    if not is_one_phrase or _count(source, new.slot, "contains", new.values):
        return new, []
    kept = _held_together(new.slot, words, source)
    if 2 * len(kept) < len(words):
        return new, []
    phrase = " ".join(sorted(kept, key=words.index))
    return replace(new, values=(phrase,)), [word for word in words if word not in kept]


def _held_together(slot: str, words: list[str], source: Source) -> list[str]:
    """Words that one cell has, taken from the rarest. One alone will do only if no cell has any other."""
    counts = {word: _count(source, slot, "contains", [word]) for word in words}
    held = sorted(filter(counts.get, words), key=counts.__getitem__)
    kept = held[:1]
    for word in held[1:]:
        if _count(source, slot, "contains", [" ".join([*kept, word])]):
            kept.append(word)
    return kept if len(kept) > 1 or kept == held else []


def _of_a_category(each: Field, new: Constraint, by_words: Constraint, source: Source) -> Constraint:
    parts = [value for value in new.values if not _is_whole(each, value, source)]
    if not parts:
        return new
    if spelled_out := _as_categories(each, new, parts, source):
        return spelled_out
    return _as_spelled(by_words, source) if _count(source, each.slot, "contains", parts) else new


def _count(source: Source, slot: str, operator: Operator, values: Sequence[str]) -> int:
    return source.search([Constraint(slot, operator, tuple(values))], limit=0).count


def _is_whole(each: Field, value: str, source: Source) -> bool:
    """The task's own cells spare a query, unless they may be another caller's."""
    is_known = not each.domain.schema.owner and each.column.spelling(value)
    return bool(is_known or _count(source, each.slot, "is", [value]))


def _names_more(each: Field, new: Constraint, source: Source) -> bool:
    """A whole name picks out its own row. To rule one out is to rule out its sequels too."""
    if new.operator != "is not" and all(_is_whole(each, value, source) for value in new.values):
        return False
    return _count(source, each.slot, "contains", new.values) > _count(source, each.slot, "any of", new.values)


def _as_spelled(new: Constraint, source: Source) -> Constraint:
    """With each plural in a form that a cell has: "toyota" for "toyotas"."""

    def spelled(text: str) -> str:
        words = words_of(text)
        if not any(map(may_be_plural, words)):
            return text
        rows = source.search([Constraint(new.slot, "contains", (text,))]).rows
        held = set(words_of(rows[0].cells[new.slot]) if rows else ())
        forms = [word if word in held else min(number_forms(word) & held, default=word) for word in words]
        return text if forms == words else " ".join(forms)

    return replace(new, values=tuple(map(spelled, new.values)))


def _as_categories(each: Field, new: Constraint, parts: list[str], source: Source) -> Constraint | None:
    """With the column's own values in place of `parts`, if those mean a few."""
    held = source.values(each.slot, _MOST_CATEGORIES)
    if len(held) == _MOST_CATEGORIES:
        return None
    meant = {text: _with_words(each, text, held, _is_same) for text in parts}
    guessed = {text: _resembling(each, text, held) for text in parts if not meant[text]}
    if not 0 < max(map(len, (meant | guessed).values())) <= _MOST_MEANT:
        return None
    confidence = min(new.confidence, _GUESS) if any(guessed.values()) else new.confidence
    return replace(_with_values(new, meant | guessed), confidence=confidence)


def _with_values(new: Constraint, meant: dict[str, list[str]]) -> Constraint:
    values = tuple(dict.fromkeys(value for text in new.values for value in meant.get(text) or [text]))
    operator = "any of" if new.operator == "is" and len(values) > 1 else new.operator
    return replace(new, operator=operator, values=values)


def _resembling(each: Field, text: str, held: list[str]) -> list[str]:
    """As "river" does Riverside. Among a few kinds the last word may tell: "big flat" means Flat."""
    if found := _with_words(each, text, held, _is_alike):
        return found
    *others, last = content_words(text) or [""]
    is_a_kind = len(held) <= _FEW_CATEGORIES and not is_place(each)
    if not is_a_kind or any(word.isdigit() or _with_words(each, word, held, _is_alike) for word in others):
        return []
    found = _with_words(each, last, held, _is_alike)
    return found if len(found) == 1 else []


def _with_words(each: Field, text: str, held: list[str], fits: Callable[[str, str], bool]) -> list[str]:
    """The values that have all the words. Failing that, all but the column's and the domain's own names."""
    names, words = f"{each.words} {spaced(each.domain.name)}".split(), content_words(text)
    telling = [word for word in words if number_forms(word).isdisjoint(names)]
    for sought in filter(None, (words, telling)):
        if found := [value for value in held if _has_all(words_of(value), sought, fits)]:
            return found
    return []


def _has_all(own: list[str], sought: list[str], fits: Callable[[str, str], bool]) -> bool:
    return all(any(fits(word, other) for other in own) for word in sought)


def _is_same(word: str, other: str) -> bool:
    return other in number_forms(word)


def _is_alike(word: str, other: str) -> bool:
    return any(
        form == other or is_short_for(form, other) or is_short_for(other, form) for form in number_forms(word)
    )
