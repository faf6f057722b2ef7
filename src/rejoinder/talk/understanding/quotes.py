"""Account: which of the words that fit no slot are worth quoting back."""

from collections.abc import Mapping, Sequence

from rejoinder.english.small_talk import is_aside, is_idle
from rejoinder.talk.understanding.labels import NO_SLOT, Key, Mention
from rejoinder.talk.understanding.lexicon import Message, SlotIndex


def with_telling_quotes(
    mentions: Sequence[Mention], text: str, indexes: Mapping[Key, SlotIndex], does_more: bool
) -> list[Mention]:
    """Beside something understood, words that only link, point or speak of a slot in use are no unmet wish.

    `does_more` says that the message also makes a move, such as asking for another row.
    """
    mentions = _joined(mentions, text)
    used = [indexes[mention.key] for mention in mentions if mention.key != NO_SLOT]
    if not (used or does_more):
        return mentions
    nouns = [index for key, index in indexes.items() if not key[1]]
    known = set().union(*(index.name_stems for index in nouns))
    known.update(*(index.name_stems | index.related for index in used))
    return [each for each in mentions if each.role != "?" or _is_telling(each, text, known)]


def _joined(mentions: Sequence[Mention], text: str) -> list[Mention]:
    """Quotes that stand side by side are one."""
    joined: list[Mention] = []
    for mention in mentions:
        if (
            joined
            and joined[-1].role == mention.role == "?"
            and not text[joined[-1].end : mention.start].strip()
        ):
            joined[-1] = joined[-1]._replace(end=mention.end)
        else:
            joined.append(mention)
    return joined


def _is_telling(quote: Mention, text: str, known: set[str]) -> bool:
    words = Message(text[quote.start : quote.end])
    if len(words.words) == 1 and words.numbers[0] >= 0:
        return not is_aside(text[: quote.start])
    pairs = [(word, stem) for word, stem in zip(words.plain, words.stems, strict=True) if word]
    return not (pairs and all(is_idle(word, stem) or stem in known for word, stem in pairs))
