"""Plurals, articles and lists."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import msgspec

from rejoinder.errors import RejoinderError
from rejoinder.files import cache_folder, read_bytes, write_bytes

_SINGULAR = re.compile(r"(ss|us|is|ics|\bgas|\bnews|\bdata|\bmedia|series|species)$| (for|per|of|in|to) ")
"""`inflect` takes on trust that a word is a plural, so these must not be put to it."""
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


def listed(items: Sequence[str], joint: str = "and") -> str:
    return f"{', '.join(items[:-1])} {joint} {items[-1]}" if len(items) > 1 else "".join(items)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def numbered(lines: Iterable[str], first: int = 1) -> str:
    """On lines of their own."""
    return "".join(f"\n{number}. {capitalised(line)}" for number, line in enumerate(lines, first)) + "\n"


def joined(sentences: Iterable[str]) -> str:
    """A reply, in which no sentence stands twice."""
    return re.sub(r" ?\n\s*", "\n", " ".join(dict.fromkeys(filter(None, sentences)))).strip()
