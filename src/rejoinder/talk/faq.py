"""A task's frequently asked questions, which are answered word for word."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.english.clauses import asks, is_request, split_clauses, topic_words, without_link
from rejoinder.talk.understanding.closeness import SentenceMatcher
from rejoinder.tasks.values import words_of

# Cosines, chosen on tests/talk/faq/choosing.txt.
_RELATED = 0.45
"""A clause this close to an entry is its question, if it has no word that is foreign to the entry."""
_CLOSE = 0.62
"""A clause this close is the question, even with such a word."""
_PARAPHRASE = 0.75
"""A question this close is the FAQ's, even if the table could answer it too."""
_SAME_WORD = 0.6
_MOST_CLAUSES = 12
_IDLE = user.Unmatched, user.OffTopic, user.Help, user.Open, user.Greet, user.Thank, user.Negate, user.Pause
_ABOUT_A_BOOKING = user.Cancel, user.Amend, user.Recall
_FOR_THE_TABLE = (
    user.Request, user.Verify, user.Compare, user.Total, user.Aggregate, user.Sort, user.Step, user.Book,
    user.Availability, user.Show, user.Another, user.Select,
)  # fmt: skip

Read = Callable[[str], Sequence[UserAct]]


class Entry(NamedTuple):
    question: str
    answer: str


class Found(NamedTuple):
    entry: Entry
    closeness: float


class Split(NamedTuple):
    entries: list[Entry]
    """Those that a message asks for."""
    rest: str
    """What else it says."""


class Faq:
    def __init__(
        self, entries: Sequence[tuple[str, str]], wordings: Sequence[tuple[str, Entry]] = ()
    ) -> None:
        """Several questions may have one answer. `wordings` are more ways to ask, which are never shown."""
        self._wordings = [*((question, Entry(question, answer)) for question, answer in entries), *wordings]
        self._entries = [entry for _, entry in self._wordings]
        self._by_words = {tuple(words_of(words)): entry for words, entry in self._wordings}
        self._words: dict[str, SentenceMatcher] = {}
        if self._wordings:
            self._questions = SentenceMatcher([words for words, _ in self._wordings])
            self._in_full = SentenceMatcher([f"{words} {entry.answer}" for words, entry in self._wordings])

    @property
    def entries(self) -> list[Entry]:
        return list(dict.fromkeys(self._entries))

    def find(self, clause: str) -> Found | None:
        """The entry that a clause means. "Can I bring my kids?" is close to one on dogs, and is not it."""
        clause = without_link(clause)
        if same := self._by_words.get(tuple(words_of(clause))):
            return Found(same, 1.0)
        if not (self._entries and topic_words(clause)):
            return None
        best = self._questions.rank(clause)[0]
        in_full = next(match for match in self._in_full.rank(clause) if match.number == best.number)
        entry, closeness = self._entries[best.number], (best.similarity + in_full.similarity) / 2
        is_meant = closeness >= _CLOSE or (closeness >= _RELATED and self._has_every_word(entry, clause))
        return Found(entry, best.similarity) if is_meant else None

    def split(self, text: str, read: Read, has_bookings: bool = False) -> Split:
        """Take the FAQ's questions out of a message. `read` tells what else a clause could mean."""
        if not self._entries:
            return Split([], text)
        is_word_for_word = tuple(words_of(text)) in self._by_words
        clauses = [text] if is_word_for_word else split_clauses(text)
        entries, rest = {}, []
        for clause in clauses[:_MOST_CLAUSES]:
            if entry := self._asked_in(clause, read):
                entries[entry.answer] = entry
            if not entry or (has_bookings and _is_an_order(clause, read)):
                rest.append(clause)
        if entries:
            return Split(list(entries.values()), " ".join(rest + clauses[_MOST_CLAUSES:]))
        return self._as_a_whole(text, read) if len(clauses) > 1 else Split([], text)

    def _asked_in(self, clause: str, read: Read) -> Entry | None:
        found = self.find(clause)
        return found.entry if found and _is_for_the_faq(clause, found, read) else None

    def _as_a_whole(self, text: str, read: Read) -> Split:
        """Clauses may be one question, if they hold nothing for the task: "I have a dog, can he come?"."""
        found = self.find(text)
        return Split([found.entry], "") if found and _is_idle(read(text)) else Split([], text)

    def _has_every_word(self, entry: Entry, clause: str) -> bool:
        if entry.answer not in self._words:
            texts = [entry.answer, *(words for words, each in self._wordings if each.answer == entry.answer)]
            words = topic_words(" ".join(texts)) or [entry.question]
            self._words[entry.answer] = SentenceMatcher(sorted(set(words)))
        known = self._words[entry.answer]
        return all(known.rank(word)[0].similarity >= _SAME_WORD for word in topic_words(clause))


def beside_a_question(rest: str, acts: Sequence[UserAct]) -> list[UserAct]:
    """The acts of a message's other clauses, less small talk. Words that gave no act are owned up to."""
    if not acts and topic_words(rest):
        return [user.Unmatched(words=without_link(rest))]
    return [act for act in acts if not isinstance(act, user.Greet | user.Thank | user.OffTopic)]


def _is_for_the_faq(clause: str, found: Found, read: Read) -> bool:
    """A statement is the task's, unless it holds nothing for it. So is a question that the table answers."""
    if found.closeness == 1:
        return True
    if not asks(clause):
        return _is_idle(read(clause))
    if found.closeness >= _PARAPHRASE:
        return True
    acts = read(clause)
    names_no_day = all(isinstance(act, user.Availability) for act in acts)  # "when are you open?"
    return names_no_day or _has(acts, user.Unmatched) or not _has(acts, *_FOR_THE_TABLE)


def _is_an_order(clause: str, read: Read) -> bool:
    """A polite order gets its answer, and is also taken up: "can I cancel my booking?"."""
    return is_request(clause) and _has(read(clause), *_ABOUT_A_BOOKING)


def _is_idle(acts: Sequence[UserAct]) -> bool:
    return all(isinstance(act, _IDLE) for act in acts)


def _has(acts: Sequence[UserAct], *kinds: type) -> bool:
    return any(isinstance(act, kinds) for act in acts)
