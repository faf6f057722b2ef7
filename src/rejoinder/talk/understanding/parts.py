"""A message that turns from one domain to another is read in parts."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from rejoinder.english.clauses import sentences_of, without_landmarks
from rejoinder.talk.understanding.lexicon import Lexicon, domains_named


class Part(NamedTuple):
    domain: str
    """Empty for opening sentences that name none."""
    text: str


def parts_of(text: str, lexicons: Collection[Lexicon]) -> list[Part]:
    """A part begins with each sentence that names a new domain."""
    parts: list[Part] = []
    for domain, sentence in _with_domains(text, lexicons):
        if parts and domain in ("", parts[-1].domain):
            parts[-1] = parts[-1]._replace(text=f"{parts[-1].text} {sentence}")
        else:
            parts.append(Part(domain, sentence))
    return parts


def _with_domains(text: str, lexicons: Collection[Lexicon]) -> Iterator[tuple[str, str]]:
    for sentence in sentences_of(text):
        named = domains_named(without_landmarks(sentence), lexicons)
        yield named[0] if len(named) == 1 else "", sentence
