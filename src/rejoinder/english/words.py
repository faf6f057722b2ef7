"""The forms of a word, and the words that say nothing of what is sought."""

import re
from functools import lru_cache

import Stemmer

from rejoinder.tasks.values import words_of

_ENDINGS = (
    "", "e", "y", "s", "es", "ies", "ed", "ied", "ing", "ings", "er", "ers", "ly", "al", "ic", "ion", "ions",
    "ation", "ations", "ment", "ments", "ness", "ful", "ive", "ous", "ity", "ities", "ism", "ist", "ists",
)  # fmt: skip
_FILLERS = frozenset(
    "a an the some any one ones something anything somewhere of in on at to by near for from with about "  # noqa: SIM905
    "and that which where who is are has have it its".split()
)


@lru_cache(maxsize=4096)
def number_forms(word: str) -> frozenset[str]:
    """A word in the singular and the plural. Names take no other ending: a universe is no university."""
    if len(word) < 3 or word.isdigit():
        return frozenset([word])
    forms = {word, word + "s"}
    if re.search("(ch|sh|[sxzo])$", word):
        forms.add(word + "es")
    for ending, other in (
        ("(?<=[^aeiou])y", "ies"),
        ("ies", "y"),
        ("(?<=[hsxzo])es", ""),
        ("(?<=..[^s])s", ""),
    ):
        forms.add(re.sub(f"{ending}$", other, word))
    return frozenset(forms)


@lru_cache(maxsize=4096)
def stem_forms(word: str) -> frozenset[str]:
    """The words with the same Snowball stem. They are spelled out, so that SQL can look for them too."""
    stem_of = Stemmer.Stemmer("english").stemWord
    stem = stem_of(word)
    roots = stem, stem[:-1], stem + stem[-1:]
    candidates = (root + ending for root in roots for ending in _ENDINGS)
    return number_forms(word).union(each for each in candidates if stem_of(each) == stem)


def may_be_plural(word: str) -> bool:
    return word.endswith("s")


def content_words(text: str) -> list[str]:
    return [word for word in words_of(text) if word not in _FILLERS]


def denies(description: str, words: str) -> bool:
    """Whether a description says that something is absent: "no added sugar", "nut free"."""
    last = "|".join(map(re.escape, number_forms((words_of(words) or [""])[-1])))
    denial = rf"\b(?:no|without|free (?:of|from))(?: \w+)? (?:{last})\b|\b(?:{last})[ -]free\b"
    return bool(re.search(denial, description.lower()))


def is_short_for(short: str, word: str) -> bool:
    """As "auto" is for "automatic", and "apt" for "apartment"."""
    if not (short.isalpha() and 3 <= len(short) <= len(word) - 3):
        return False
    is_start = len(short) > 3 and word.startswith(short)
    is_contraction = not re.search("[aeiouy]", short[1:]) and bool(re.fullmatch(".*".join(short), word))
    return is_start or is_contraction
