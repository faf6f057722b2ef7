"""A message is read again, with the words that resemble a precedent's in their plain form."""

from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.dialogue.formats.wire import write_acts
from rejoinder.talk.consent import without_consent
from rejoinder.talk.lessons.expressions import in_figures, is_named_in, stems_in, words_in
from rejoinder.talk.lessons.meanings import opens_a_domain
from rejoinder.talk.lessons.precedents import NEVER_GUESSED, Resemblance
from rejoinder.talk.understanding import Heard, Taken
from rejoinder.tasks.task import Task
from rejoinder.tasks.values import loose, words_of

_OF_A_REPEAT, _OF_A_GUESS = 0.85, 0.45
"""Confidences. Neither books without a read-back, and the second has a constraint checked."""
_NEVER_TAKEN = user.Affirm, user.Bye, user.Restart, user.Refer
Read = Callable[[str], Heard]


def following(task: Task, first: Heard, found: Resemblance, read: Read) -> Heard:
    """If the second reading goes astray, the precedent's acts are put into the `first`."""
    means, gained = _meaning_of(found)
    if gained and _has(task, first.acts, gained) and not (found.is_a_repeat and found.is_doubted):
        return first
    acts = read(found.expression.replaced(means)).acts
    if not (_has(task, acts, gained) and _keeps_the_rest(first.acts, acts, found, means)):
        acts = [*_apart_from(task, first.acts, found), *gained] if gained else first.acts
    acts = [*acts, *_still_unused(first.acts, acts, found)]
    if write_acts(task, acts) == write_acts(task, first.acts):
        return first
    most = _OF_A_REPEAT if found.is_sure else _OF_A_GUESS
    acts = [act if _has(task, first.acts, [act]) else _at_most(act, most) for act in dict.fromkeys(acts)]
    taken = Taken(found.expression.said, means, not found.is_sure)
    return first._replace(acts=without_consent(acts), taken=taken)


def _meaning_of(found: Resemblance) -> tuple[str, list[UserAct]]:
    """With the message's own number: "6 piece" after "5 piece"."""
    precedent = found.precedent
    if not (old := precedent.open_number):
        return precedent.means, list(precedent.gained)

    def renumbered(text: str) -> str:
        return " ".join(found.expression.numbers[0] if in_figures(w) == old else w for w in text.split())

    acts = [
        replace(act, values=tuple(map(renumbered, act.values))) if isinstance(act, user.Inform) else act
        for act in precedent.gained
    ]
    return renumbered(precedent.means), acts


def _has(task: Task, acts: Sequence[UserAct], wanted: Sequence[UserAct]) -> bool:
    """A value may be asked about in place of wished for, and a domain is open if anything is said of it."""
    written = write_acts(task, [act for act in acts if not isinstance(act, user.Unmatched)])
    marks: set[tuple[str, ...]] = {(domain, "none") for _, domain, _, _ in written}
    marks |= {mark for act in written for mark in _marks(*act)}
    return all(_marks(*act)[0] in marks for act in write_acts(task, wanted))


def _marks(intent: str, domain: str, slot: str, value: str) -> list[tuple[str, ...]]:
    """The first is the act's own, and the others are those of acts that it may stand for."""
    if intent == "Inform":
        needs_its_slot = loose(value) in ("yes", "no") or ":" in value  # to leave then is not to arrive then
        return [(slot if needs_its_slot else domain, loose(value))]
    if intent == "Book":
        return [(intent, domain)]
    own = intent, slot, loose(value)
    if intent in ("Request", "Verify", "Describe"):
        return [own, ("Request", slot, "?"), *_marks("Inform", domain, slot, value)]
    return [own]


def _keeps_the_rest(
    first: Sequence[UserAct], second: Sequence[UserAct], found: Resemblance, means: str
) -> bool:
    """No typed value comes or goes, no yes or goodbye comes, and no word is quoted that was never typed."""
    new_kinds = set(map(type, second)).difference(map(type, first))
    quoted = {word for act in second if isinstance(act, user.Unmatched) for word in words_of(act.words)}
    if (
        not second
        or new_kinds.intersection(_NEVER_TAKEN if found.is_a_repeat else (*_NEVER_TAKEN, *NEVER_GUESSED))
        or quoted.intersection(words_of(means))
    ):
        return False
    rest = set(words_of(found.expression.replaced(""))).difference(words_of(means))
    return _values(first, rest) == _values(second, rest)


def _values(acts: Sequence[UserAct], words: set[str]) -> set[str]:
    """Those that are spelt out in these words."""
    values = (value for act in acts for value in getattr(act, "values", ()))
    return {loose(value) for value in values if words.issuperset(words_of(value))}


def _still_unused(
    first: Sequence[UserAct], second: Sequence[UserAct], found: Resemblance
) -> Iterator[UserAct]:
    """Other words that the first reading owned up to, and that the second would drop in silence."""
    kept = stems_in(" ".join([found.expression.said, *map(_typed, second)]))
    for act in first:
        words = words_in(act.words) if isinstance(act, user.Unmatched) else ()
        if left := [word.plain for word in words if word.is_telling and word.stem not in kept]:
            yield replace(act, words=" ".join(left))


def _typed(act: UserAct) -> str:
    return " ".join([getattr(act, "words", ""), *getattr(act, "values", ())])


def _apart_from(task: Task, acts: Sequence[UserAct], found: Resemblance) -> Iterator[UserAct]:
    """The acts that the expression did not cause. Other words that were quoted with it stay quoted."""
    own, text = set(words_of(found.expression.said)), found.expression.text
    meant = {act.domain for act in found.precedent.gained if opens_a_domain(task, act)}
    for act in acts:
        typed = _typed(act)
        if not own.isdisjoint(words_of(typed)):
            if left := [word.plain for word in words_in(typed) if word.is_telling and word.plain not in own]:
                yield user.Unmatched(act.domain, " ".join(left))
        elif (
            meant and act.domain not in ("", *meant) and not (typed.strip() or is_named_in(act.domain, text))
        ):
            continue  # the reader had to put it in some domain
        elif isinstance(act, user.Unmatched) or not (
            isinstance(act, user.OffTopic | user.Help) or found.precedent.repeats_the_mistake(task, act)
        ):
            yield act


def _at_most(act: UserAct, confidence: float) -> UserAct:
    return replace(act, confidence=min(act.confidence, confidence)) if hasattr(act, "confidence") else act
