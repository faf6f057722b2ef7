"""Plurals, articles and lists."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

import msgspec

from rejoinder.errors import RejoinderError
from rejoinder.files import cache_folder, read_bytes, write_bytes

_SINGULAR = re.compile(
    r"(ss|us|is|ics|\bgas|\bnews|\bdata|\bmedia|series|species|[A-Z])$| (for|per|of|in|to) "
)
"""`inflect` takes on trust that a word is a plural, so these must not be put to it."""
_PLAIN_FACT = re.compile(r"The (?:(?!, | and |\. ).)+ is (?:(?!, | and |\. ).)+\.")
_UNCOUNTED = re.compile(r"(police|staff|equipment|weather|media|music|news)$")


class Noun(msgspec.Struct, frozen=True):
    one: str
    many: str
    a_one: str
    """With its article."""
    is_plural: bool
    """As it was given."""


def inflected(words: Iterable[str]) -> dict[str, Noun]:
    """The forms of some nouns. They are cached, as `inflect` takes over a second to import."""
    wanted = sorted(set(words))
    path = cache_folder() / "nouns" / f"{hashlib.sha256(msgspec.json.encode(wanted)).hexdigest()[:32]}.json"
    with suppress(RejoinderError, msgspec.DecodeError):
        return msgspec.json.decode(read_bytes(path), type=dict[str, Noun])
    nouns = {word: _noun(word) for word in wanted}
    with suppress(RejoinderError):
        write_bytes(path, msgspec.json.encode(nouns))
    return nouns


def _noun(word: str) -> Noun:
    import inflect

    if not word[-1:].isalpha():
        return Noun(word, word, f"a {word}", False)
    english = inflect.engine()
    singular = not _SINGULAR.search(word) and english.singular_noun(word)
    one = singular or word
    many = word if singular or _UNCOUNTED.search(word) else english.plural_noun(word)
    return Noun(one, many, english.a(one), bool(singular))


def means_both(words: str) -> bool:
    return bool(
        re.fullmatch(r"(?:the |these |those )?(?:two|2|both|differences?)(?: of them)?", words.lower())
    )


def listed(items: Sequence[str], joint: str = "and") -> str:
    return f"{', '.join(items[:-1])} {joint} {items[-1]}" if len(items) > 1 else "".join(items)


def in_a_row(phrases: Sequence[str]) -> str:
    """Phrases that follow a noun: "in Leeds with wifi and a view". "With" and "without" come last."""
    words, things, lacks = [], [], []
    for before, text in pairwise(["", *_with_one_occasion(phrases)]):
        if text.startswith("with "):
            things.append(text.removeprefix("with "))
        elif text.startswith("without "):
            lacks.append(text)
        elif before.startswith("for ") and text.startswith("for "):
            words.append(text.replace("for", "and", 1))
        else:
            words.append(text)
    if things:
        words.append(f"with {listed(things)}")
    return " ".join([*words, *lacks])


def _with_one_occasion(phrases: Sequence[str]) -> list[str]:
    """ "for viewing on Friday at 14:00", where the day and the time each name the viewing."""
    found: list[str] = []
    for before, text in pairwise(["", *phrases]):
        day, time = re.match(r"for (\D+) on ", before), re.match(r"for (\D+) (at .*)", text)
        found.append(time[2] if day and time and day[1] == time[1] else text)
    return found


def run_together(sentences: Sequence[str]) -> list[str]:
    """ "The fee is £5, the level is easy and the room is B2." Other sentences stay as they are."""
    plain = [text for text in sentences if _PLAIN_FACT.fullmatch(text)]
    if len(plain) < 2:
        return list(sentences)
    clauses = [text[0].lower() + text[1:-1] for text in plain]
    merged = f"{capitalised(listed(clauses))}."
    return [merged if text == plain[0] else text for text in sentences if text not in plain[1:]]


def apologising_once(sentences: Iterable[str]) -> Iterator[str]:
    has_apologised = False
    for text in sentences:
        rest = text.removeprefix("Sorry, ")
        yield capitalised(rest) if has_apologised and rest != text else text
        has_apologised |= rest != text


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def numbered(lines: Iterable[str], first: int = 1) -> str:
    """On lines of their own."""
    return "".join(f"\n{number}. {capitalised(line)}" for number, line in enumerate(lines, first)) + "\n"


def joined(sentences: Iterable[str]) -> str:
    """A reply, in which no sentence stands twice."""
    return re.sub(r" ?\n\s*", "\n", " ".join(dict.fromkeys(filter(None, sentences)))).strip()
