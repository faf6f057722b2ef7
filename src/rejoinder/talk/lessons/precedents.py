"""A correction is a precedent: words like those that it explained are taken to mean the same."""

from collections.abc import Iterable, Iterator, Sequence, Set
from operator import attrgetter
from typing import NamedTuple, Self

from msgspec.structs import replace

from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.english.tokens import FUNCTION_WORDS
from rejoinder.talk.lessons.expressions import (
    LINKS,
    NUMBER,
    Expression,
    closeness,
    expressions_in,
    in_figures,
    is_named_in,
    repetition,
    shared_keys,
    stems_in,
    words_in,
)
from rejoinder.talk.lessons.meanings import field_of, is_customers_own, is_known, opens_a_domain, words_for
from rejoinder.tasks.task import Domain, Field, Task
from rejoinder.tasks.values import spaced, words_of

# The weights of a resemblance's score, and the least that counts. They were chosen with a logistic regression
# on model-written wordings, for businesses that the reader never learned from.
_REPEATED, _ALIKE, _ALIKE_IN_ALL, _RARE, _DOUBTED = 9.5, 3.0, 10.5, 2.0, 1.5
_SHORTENED = 4.0
_ENOUGH = 8.0
_MOST_GUESSED = 3
"""A longer expression is more of a story than a name for something."""
NEVER_GUESSED = user.Cancel, user.Handoff
_NAMED_BY: dict[type, str] = {
    user.Book: "book reserve", user.Cancel: "cancel booking", user.Amend: "change move booking",
    user.Recall: "booking", user.Show: "list",
}  # fmt: skip


class Resemblance(NamedTuple):
    score: float
    is_a_repeat: bool
    """The expression has the precedent's own words. Otherwise it is only close in meaning."""
    is_doubted: bool
    """The reader left it unused, or took it for a value that no row has."""
    is_sure: bool
    """A repeat, but not of one lone word in a message that the reader had no trouble with."""
    expression: Expression
    precedent: "Precedent"


class Precedent(NamedTuple):
    expression: Expression
    means: str
    """Empty for words that mean nothing."""
    gained: tuple[UserAct, ...] = ()
    """The acts that the reader missed. A phrase has none, and is only reworded."""
    mistakes: frozenset[tuple[type, Field | None]] = frozenset()
    """The kinds of act that the reader heard in their place."""
    frame: frozenset[str] = frozenset()
    """The stems that the plainer wording kept."""

    @classmethod
    def of_phrase(cls, words: str, means: str) -> Self | None:
        """None for a phrase of several clauses."""
        found = list(expressions_in(words, set()))
        return cls(found[0], means) if len(found) == 1 and _has_a_word(found[0]) else None

    @classmethod
    def of_correction(
        cls, task: Task, text: str, plainer: str, misread: Sequence[UserAct], meant: Sequence[UserAct]
    ) -> Self | None:
        """None unless some of the sentence's words account for the difference."""
        missed, lost = _less(meant, misread), _less(misread, meant)
        frame = frozenset(stems_in(text) & stems_in(plainer) - {NUMBER})
        known = _known_stems(task, (act for act in meant if act in misread)) | frame
        own_data = [act for act in lost if (each := field_of(task, act)) and is_customers_own(each)]
        doubted = _doubted_stems(task, lost) | stems_in(" ".join(_values_in(own_data)))
        if not (expression := _explained(text, known, doubted)):
            return None
        gained = _caused_by(task, expression, missed, lost)
        if not (gained if missed else lost):
            return None
        means = ", ".join(words_for(task, act) for act in gained)
        mistakes = frozenset((type(act), field_of(task, act)) for act in lost)
        return cls(expression, means, tuple(gained), mistakes, frame)

    @property
    def open_number(self) -> str:
        """The expression's one number, if its meaning repeats it. Any other may then take its place."""
        numbers = self.expression.numbers
        return numbers[0] if len(numbers) == 1 and numbers[0] in map(in_figures, self.means.split()) else ""

    def resemblances(
        self, task: Task, text: str, acts: Sequence[UserAct], topic: Domain | None = None
    ) -> Iterator[Resemblance]:
        """Of a message that was read as these acts. No guess leads away from its domain, or the topic."""
        named = [each for each in task.domains if is_named_in(each.name, text)]
        about = named or ([topic] if topic else [])
        is_elsewhere = self._is_foreign_to(about)
        doubting = [_unless_invented(task, act, about) for act in acts]
        if is_elsewhere and all(_holds_in(task, act, about[0]) for act in self.gained):
            return self._moved_to(about[0])._resemblances(task, text, doubting)
        found = self._resemblances(task, text, doubting)
        if is_elsewhere and named:
            return filter(_is_a_doubted_repeat, found if self._opens_a_domain(task) else ())
        # The sauna of "a hotel with a sauna" is no word for a hotel, and an address is never guessed at.
        needs_a_repeat = is_elsewhere or (about and self._opens_a_domain(task)) or doubting != list(acts)
        return filter(attrgetter("is_a_repeat"), found) if needs_a_repeat else found

    def _is_foreign_to(self, domains: Sequence[Domain]) -> bool:
        own = {act.domain for act in self.gained if act.domain}
        return bool(own and domains) and own.isdisjoint(each.name for each in domains)

    def _opens_a_domain(self, task: Task) -> bool:
        return bool(self.gained) and all(opens_a_domain(task, act) for act in self.gained)

    def _moved_to(self, domain: Domain) -> Self:
        gained = tuple(replace(act, domain=domain.name) for act in self.gained)
        mistakes = {(kind, each and domain.fields.get(each.slot, each)) for kind, each in self.mistakes}
        return self._replace(gained=gained, mistakes=frozenset(mistakes))

    def _resemblances(self, task: Task, text: str, acts: Sequence[UserAct]) -> Iterator[Resemblance]:
        own, stems = self.expression, {key.stem for key in self.expression.keys}
        trusted = (act for act in acts if not self.repeats_the_mistake(task, act))
        known = (_known_stems(task, trusted) | self.frame | {NUMBER}) - (stems & {NUMBER})
        if len(stems) > 1 and stems <= stems_in(text):  # "night boat" is no night, and no boat
            known -= stems
        for whole in expressions_in(text, known, stems, LINKS.difference(words_of(own.said))):
            found = (repeat := repetition(own, whole)) or whole
            is_doubted = _is_doubted(task, found, acts)
            # Words are only dropped where the reader had no use for them.
            is_allowed = (is_doubted or self.means) if repeat else self._may_guess(task, found)
            if not (is_allowed and self._fits(found, bool(repeat))):
                continue
            score = self._score(found, bool(repeat), is_doubted) + self._shortening(task, found, acts) * (
                not repeat
            )
            if score >= _ENOUGH and not self._is_overruled(task, found, bool(repeat), acts):
                has_erred = is_doubted or any(self.repeats_the_mistake(task, act) for act in acts)
                is_sure = bool(repeat) and (has_erred or len(own.keys) > 1)
                yield Resemblance(score, bool(repeat), is_doubted, is_sure, found, self)

    def _shortening(self, task: Task, found: Expression, acts: Sequence[UserAct]) -> float:
        """More for "a ruby" after "ruby murray": all that the reader doubted is in the precedent."""
        doubted = _doubted_stems(task, acts)
        keys = {key for key in found.keys if key.stem in doubted}
        is_a_part = keys and keys.issubset(shared_keys(self.expression, found)[1])
        return _SHORTENED * max(key.rarity for key in keys) if is_a_part else 0.0

    def repeats_the_mistake(self, task: Task, act: UserAct) -> bool:
        """A customer's own name or address is never taken for one."""
        each = field_of(task, act)
        return (type(act), each) in self.mistakes and not (each and is_customers_own(each))

    def _fits(self, found: Expression, is_a_repeat: bool) -> bool:
        """A negation on just one side might reverse a wish, and "half eight" is not "half seven"."""
        has_its_numbers = (
            len(found.numbers) == 1 if self.open_number else found.numbers == self.expression.numbers
        )
        has_its_rank = found.rank == self.expression.rank or not (found.rank or is_a_repeat)
        return has_its_numbers and has_its_rank and found.is_negated == self.expression.is_negated

    def _is_overruled(
        self, task: Task, found: Expression, is_a_repeat: bool, acts: Sequence[UserAct]
    ) -> bool:
        """The slot has a usable value. A repeat overrides it, unless other words gave it."""
        slots = {field_of(task, act) for act in self.gained if isinstance(act, user.Inform)}
        informs = (act for act in acts if isinstance(act, user.Inform) and act not in self.gained)
        values = [
            value
            for act in informs
            if (each := field_of(task, act)) in slots and each
            for value in act.values
            if is_known(each, value)
        ]
        rest = set(words_of(found.replaced(" "))) - {"a", "an", "the"}
        return any(not is_a_repeat or rest.intersection(words_of(value)) for value in values)

    def _may_guess(self, task: Task, found: Expression) -> bool:
        """No guess drops words, stands in for a figure or a whole story, cancels or hands over."""
        both = found, self.expression
        if any(each.has_figures or len(each.keys) > _MOST_GUESSED for each in both):
            return False
        if any((each := field_of(task, act)) and each is each.domain.label for act in self.gained):
            starts = {word[:3] for word in words_of(f"{self.expression.said} {self.means}")}
            if starts.isdisjoint(key.plain[:3] for key in found.keys):  # one name means nothing like another
                return False
        is_grave = any(isinstance(act, NEVER_GUESSED) for act in self.gained)
        is_spelt_out = not stems_in(self.means).isdisjoint(key.stem for key in self.expression.keys)
        return bool(self.means) and len(self.gained) < 2 and not (is_grave or is_spelt_out)

    def _score(self, found: Expression, is_a_repeat: bool, is_doubted: bool) -> float:
        """Rare words tell more, and the reader is likelier to have misread them."""
        own, means = self.expression, self.means or self.expression.text
        return (
            _REPEATED * is_a_repeat * own.rarity
            + _ALIKE * closeness(found.said, f"{own.said}, {means}")
            + _ALIKE_IN_ALL * (closeness(found.text, own.text) + closeness(found.text, means)) / 2
            + _RARE * found.rarity
            + _DOUBTED * is_doubted
        )


def _is_a_doubted_repeat(found: Resemblance) -> bool:
    return found.is_a_repeat and found.is_doubted


def _unless_invented(task: Task, act: UserAct, about: Sequence[Domain]) -> UserAct:
    """With no word of a taxi, a place to be driven to is the reader's own idea."""
    each = field_of(task, act)
    is_free_text = each and each.kind == "text" and is_customers_own(each)
    if is_free_text and len(task.domains) > 1 and task.find(act.domain) not in about:
        return user.Unmatched(act.domain, " ".join(_values_in([act])))
    return act


def _holds_in(task: Task, act: UserAct, domain: Domain) -> bool:
    """An area of town means the same for hotels as for restaurants. A cuisine or a row's name does not."""
    if not (each := field_of(task, act)):
        return not opens_a_domain(task, act)
    other = domain.fields.get(each.slot)
    if not other or other.kind != each.kind or each is each.domain.label:
        return False
    return other.detail or all(is_known(other, value) for value in getattr(act, "values", ()))


def _less(acts: Sequence[UserAct], others: Sequence[UserAct]) -> list[UserAct]:
    return [act for act in acts if act not in others and not isinstance(act, user.Greet | user.Thank)]


def _explained(text: str, known: Set[str], doubted: Set[str]) -> Expression | None:
    """The expression that the reader doubted, from its first such word, or else the only one."""
    everyday = {word.stem for word in words_in(text) if word.plain not in FUNCTION_WORDS}
    for telling in (set(), everyday):
        if found := list(filter(_has_a_word, expressions_in(text, known, telling))):
            best = max(found, key=lambda each: sum(key.rarity + (key.stem in doubted) for key in each.keys))
            places = [place for place, key in enumerate(best.keys) if key.stem in doubted]
            if not places:
                return best if len(found) == 1 else None
            return best if best.numbers else best._replace(keys=best.keys[places[0] :])
    return None


def _caused_by(
    task: Task, expression: Expression, missed: Sequence[UserAct], lost: Sequence[UserAct]
) -> list[UserAct]:
    """Not a value that was typed elsewhere in the sentence. One on a slot goes before the rest.

    If that leaves none, it is the domain that was missed, or the value that took its place in its slot.
    """
    elsewhere = set(map(in_figures, words_of(expression.replaced(" "))))

    def is_typed(act: UserAct) -> bool:
        values = (map(in_figures, words_of(value)) for value in getattr(act, "values", ()))
        return any(map(elsewhere.issuperset, values))

    def rank(act: UserAct) -> int:
        return 2 if isinstance(act, user.Open) else not field_of(task, act)

    acts = [act for act in missed if words_for(task, act) and not is_typed(act)]
    if acts:
        return [act for act in acts if rank(act) == min(map(rank, acts))]
    informs = [act for act in missed if isinstance(act, user.Inform) and words_for(task, act)]
    if len(domains := {act.domain for act in informs} - {act.domain for act in lost}) == 1 and lost:
        return [user.Open(domains.pop())]
    own = {key.stem for key in expression.keys}
    slots = {field_of(task, act) for act in lost if own <= stems_in(" ".join(_values_in([act])))}
    return [act for act in informs if field_of(task, act) in slots]


def _values_in(acts: Iterable[UserAct]) -> list[str]:
    return [value for act in acts for value in getattr(act, "values", ())]


def _has_a_word(expression: Expression) -> bool:
    return any(key.stem != NUMBER for key in expression.keys)


def _known_stems(task: Task, acts: Iterable[UserAct]) -> set[str]:
    """Those of the domains' names, and of the slots and values that the acts have and the task knows."""
    names = [spaced(domain.name) for domain in task.domains]
    for act in acts:
        names.append(_NAMED_BY.get(type(act), ""))
        if each := field_of(task, act):
            names += [each.words, *(value for value in getattr(act, "values", ()) if is_known(each, value))]
    return stems_in(" ".join(names))


def _doubted_stems(task: Task, acts: Iterable[UserAct]) -> set[str]:
    words = []
    for act in acts:
        if isinstance(act, user.Unmatched):
            words.append(act.words)
        elif each := field_of(task, act):
            words += [value for value in getattr(act, "values", ()) if not is_known(each, value)]
    return stems_in(" ".join(words))


def _is_doubted(task: Task, expression: Expression, acts: Sequence[UserAct]) -> bool:
    is_lost = all(isinstance(act, user.OffTopic | user.Help) for act in acts)
    return is_lost or not _doubted_stems(task, acts).isdisjoint(key.stem for key in expression.keys)
