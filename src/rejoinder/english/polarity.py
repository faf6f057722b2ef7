"""Whether words that name a yes-or-no column ask for it, or for its absence."""

import re
from collections.abc import Set

from rejoinder.english.negations import CLAUSE_END, DOUBT
from rejoinder.english.tokens import stems, without_negation
from rejoinder.tasks.values import words_of

_NEGATIVE = frozenset({"no", "non", "not", "free", "without"})
_REFUSES = re.compile(
    r"\b(?:no|non|not|without|zero|nothing|hates?|avoid|allergic to|cant stand"
    r"|(?:dont|doesnt|do not|does not) (?:like|want))(?: (?:a|an|any|the|too|so|very|with))*$"
)


def is_negated_elsewhere(before: str, said: str, after: str) -> bool:
    """Whether only an earlier clause has a negation: "not booking yet, which one has parking?"."""
    *earlier, lead = CLAUSE_END.split(before.lower())
    own = " ".join(words_of(f"{lead} {said} {CLAUSE_END.split(after)[0]}"))
    is_negative = DOUBT.search(own) or _REFUSES.search(" ".join(words_of(lead))) or "free" in own.split()
    is_plain = not is_negative and all(without_negation(word) == word for word in words_of(said))
    return is_plain and bool(words_of(lead)) and bool(DOUBT.search(" ".join(words_of(" ".join(earlier)))))


def is_negated_earlier(before: str, after: str) -> bool:
    """Whether a sentence only names a thing, after a refusal: "Not the stove. The oil range, please"."""
    earlier, _, lead = before.lower().rpartition(". ")
    is_bare = lead == "the " and words_of(after) in ([], ["please"], ["then"], ["instead"])
    return is_bare and bool(DOUBT.search(" ".join(words_of(earlier))))


def refuses(before: str, said: str, after: str, name_stems: Set[str]) -> bool:
    """As "no peat", "unpeated" and "peat free" do.

    False wherever the words leave a doubt: two negations, or a name that is negative itself, as
    `gluten_free` is.
    """
    words = words_of(said)
    if not _NEGATIVE.isdisjoint(name_stems) or any(without_negation(stem) != stem for stem in name_stems):
        return False
    bare = list(map(without_negation, words))
    place = next((place for place, stem in enumerate(stems(bare)) if stem in name_stems), None)
    if place is None:
        return False
    lead = " ".join([*words_of(CLAUSE_END.split(before.lower())[-1]), *words[:place]])
    following = [*words[place + 1 :], *words_of(CLAUSE_END.split(after)[0])][:1]
    if bare[place] != words[place] or following == ["free"]:
        return not DOUBT.search(lead)
    found = _REFUSES.search(lead)
    return found is not None and not DOUBT.search(lead[: found.start()])
