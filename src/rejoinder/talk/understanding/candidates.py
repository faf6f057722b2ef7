"""The table's values that a message may mean, for a language model to choose among."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice

from rejoinder.agent.sources.base import Source, SourceDownError
from rejoinder.talk.context import Context
from rejoinder.talk.understanding.lexicon import Lexicon, Message, SlotIndex
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.task import Domain, Field

_MOST_VALUES, _MOST_WORDS, _MOST_SLOTS = 6, 3, 12
_LONGEST_VALUE = 100
_WORDED = ("text", "list")


def candidates_of(text: str, context: Context, lexicons: Mapping[str, Lexicon]) -> dict[str, list[str]]:
    """By `domain.slot`, the topic's first: values that are spelt out, and those with a typed word."""
    message, found = Message(text), dict[str, dict[str, None]]()
    nouns = {stem for lexicon in lexicons.values() for stem in lexicon.indexes[0].name_stems}
    for domain in sorted(context.task.domains, key=lambda domain: domain is not context.topic):
        for each, value in _values_in(message, nouns, domain, lexicons[domain.name], context):
            found.setdefault(each.name, {})[value[:_LONGEST_VALUE]] = None
    return {name: list(values)[:_MOST_VALUES] for name, values in islice(found.items(), _MOST_SLOTS)}


def _values_in(
    message: Message, nouns: set[str], domain: Domain, lexicon: Lexicon, context: Context
) -> Iterator[tuple[Field, str]]:
    for match in lexicon.matches(message):
        each = domain.fields.get(lexicon.keys[match.slot][1])
        if each and each.kind in _WORDED:
            yield each, match.value
    if source := context.sources.get(domain.name):
        for each in dict.fromkeys(filter(None, [domain.label, *domain.searched])):
            if each.kind in _WORDED:
                for cell in _cells_with_words(message, nouns, lexicon.index(each.slot), source):
                    yield each, cell


def _cells_with_words(message: Message, nouns: set[str], index: SlotIndex, source: Source) -> Iterator[str]:
    """The rarest word first, as it tells most. The `nouns` of the domains tell nothing."""
    said = zip(message.plain, message.stems, message.is_content, strict=True)
    words = [
        index.stems.get(stem) or index.respelt(word)
        for word, stem, is_content in said
        if is_content and stem not in nouns
    ]
    slot, searches = index.slot.name, []
    with suppress(SourceDownError):
        for word in list(dict.fromkeys(filter(None, words)))[:_MOST_WORDS]:
            searches.append(source.search([Constraint(slot, "contains", (word,))], limit=_MOST_VALUES))
    for search in sorted(searches, key=lambda search: search.count):
        yield from (row.cells[slot] for row in search.rows)
