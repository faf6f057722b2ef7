"""What an owner has taught the bot. It holds at once, whatever the reader has learned. See docs/owner.md."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice
from typing import Literal

import msgspec

from rejoinder.dialogue.acts import Affirm, UserAct
from rejoinder.dialogue.formats.wire import read_acts
from rejoinder.talk.context import Context
from rejoinder.talk.faq import Entry, Faq
from rejoinder.talk.lessons.expressions import WORD, is_number
from rejoinder.talk.lessons.following import Read, following
from rejoinder.talk.lessons.meanings import PERSONAL
from rejoinder.talk.lessons.precedents import Precedent
from rejoinder.talk.understanding import Heard
from rejoinder.tasks.corpus import Act
from rejoinder.tasks.task import Task
from rejoinder.tasks.values import words_of

MOST_PRECEDENTS = 200
"""The latest. Older lessons hold only for their own words."""
_ANY_NUMBER = "#"


class Lesson(msgspec.Struct, frozen=True, omit_defaults=True):
    """A phrase is read as other words in any message, and a sentence as acts. The FAQ gains a question."""

    kind: Literal["phrase", "sentence", "faq"]
    words: str
    """As customers write them."""
    means: str = ""
    """The other words, or the question that is shown with the answer."""
    answer: str = ""
    acts: tuple[Act, ...] = ()
    topic: str = ""
    question: str = ""
    """A sentence holds only in this domain, and only after this `question_in` a reply. Empty for any."""
    misread: tuple[Act, ...] | None = None
    """How a sentence had been read. Only with this is it a precedent for other wordings."""
    plainer: str = ""
    """The owner's wording of a sentence."""

    def precedent(self, task: Task) -> Precedent | None:
        if self.kind == "phrase":
            return Precedent.of_phrase(self.words, self.means)
        if self.misread is None:
            return None
        misread, meant = (read_acts(task, acts)[0] for acts in (self.misread, self.acts))
        return Precedent.of_correction(task, self.words, self.plainer, misread, meant)


class Lessons:
    def __init__(self, task: Task, lessons: Sequence[Lesson] = ()) -> None:
        """Of two for the same words, the later holds."""
        self._phrases: dict[tuple[str, ...], str] = {}
        self._numbered: dict[tuple[str, ...], tuple[str, str]] = {}
        """For a phrase that holds with any number: what it means, before and after that number."""
        self._sentences: dict[tuple[str, ...], list[Lesson]] = {}
        for lesson in lessons:
            if lesson.kind == "phrase":
                self._phrases[phrase_key(lesson.words)] = lesson.means
                if around := _around_number(lesson):
                    self._numbered[_with_any_number(phrase_key(lesson.words))] = around
            elif lesson.kind == "sentence":
                self._sentences.setdefault(_sentence_key(lesson.words), []).insert(0, lesson)
        self._lengths = sorted(set(map(len, self._phrases)) - {0}, reverse=True)
        latest = ((lesson, found) for lesson in reversed(lessons) if (found := lesson.precedent(task)))
        self._precedents = list(islice(latest, MOST_PRECEDENTS))

    def reach(self) -> dict[Lesson, tuple[str, str]]:
        """For each lesson that reaches other wordings: its expression, and what that is taken to mean."""
        return {lesson: (each.expression.said, each.means) for lesson, each in self._precedents}

    def correction(self, text: str, context: Context) -> Lesson | None:
        topic = context.topic.name if context.topic else ""
        for lesson in self._sentences.get(_sentence_key(text), ()):
            if lesson.topic in ("", topic) and lesson.question in ("", question_in(context)):
                return lesson
        return None

    def reworded(self, text: str, context: Context) -> str:
        """The longest phrase wins. An answer that gives a name or a contact is left as it was typed."""
        if not self._phrases or _is_personal(context):
            return text
        words = list(WORD.finditer(text))
        keys, parts, copied, place = [_word_key(word[0]) for word in words], [], 0, 0
        while place < len(words):
            length, means = self._phrase_at(keys, place)
            if length:
                parts += [text[copied : words[place].start()], means]
                copied = words[place + length - 1].end()
            place += length or 1
        return "".join([*parts, text[copied:]])

    def followed(self, text: str, context: Context, read: Read) -> Heard:
        """The message as `read` has it, unless words of it resemble those of a lesson."""
        heard = read(text)
        is_a_yes = any(isinstance(act, Affirm) for act in heard.acts) and len(heard.acts) == 1
        if not self._precedents or is_a_yes or _is_personal(context) or self.reworded(text, context) != text:
            return heard
        found = [
            resemblance
            for lesson, precedent in self._precedents
            if _may_apply(lesson, context, heard.acts)
            for resemblance in precedent.resemblances(context.task, text, heard.acts, context.topic)
        ]
        best = max(found, key=lambda each: each.score, default=None)
        return following(context.task, heard, best, read) if best else heard

    def _phrase_at(self, keys: list[str], place: int) -> tuple[int, str]:
        """The number of words in the phrase that begins here, and what it means."""
        for length in self._lengths:
            run = tuple(keys[place : place + length])
            if run in self._phrases:
                return len(run), self._phrases[run]
            if self._numbered and (around := self._numbered.get(_with_any_number(run))):
                number = next(filter(is_number, run))
                return len(run), f"{around[0]}{number}{around[1]}"
        return 0, ""


def faq_with(task: Task, lessons: Iterable[Lesson]) -> Faq:
    """A lesson with no answer of its own follows its question's, for as long as the FAQ has that."""
    return _faq(tuple(dict(task.faq).items()), tuple(lesson for lesson in lessons if lesson.kind == "faq"))


@lru_cache(maxsize=4)
def _faq(own: tuple[tuple[str, str], ...], questions: tuple[Lesson, ...]) -> Faq:
    answers = dict(own) | {each.means: each.answer for each in questions if each.answer}
    wordings = [
        (each.words, Entry(each.means, answers[each.means]))
        for each in questions
        if each.means in answers and each.words != each.means
    ]
    return Faq(list(answers.items()), wordings)


def _is_personal(context: Context) -> bool:
    return any(each.kind in PERSONAL for each in context.asked)


def _may_apply(lesson: Lesson, context: Context, acts: Sequence[UserAct]) -> bool:
    """Not while another topic is discussed, nor an answer's lesson after a question about something else."""
    topics = {context.topic.name if context.topic else lesson.topic, *(act.domain for act in acts)}
    if lesson.topic and lesson.topic not in topics:
        return False
    return lesson.question in ("", question_in(context)) or not context.asked


def question_in(context: Context) -> str:
    """The intent and slot of the system's last act."""
    intent, _, slot, _ = context.system[-1] if context.system else ("greet", "", "none", "")
    return f"{intent} {slot}"


def phrase_key(text: str) -> tuple[str, ...]:
    """Equal for phrases that differ in letter case, accents, marks or a plural's s."""
    return tuple(map(_word_key, WORD.findall(text)))


def differing_words(text: str, plainer: str) -> tuple[str, str]:
    """What is left of each when the words that both begin with, and end with, are taken off."""
    first, second = WORD.findall(text), WORD.findall(plainer)
    for end in (0, -1):
        while first and second and _word_key(first[end]) == _word_key(second[end]):
            del first[end], second[end]
    return " ".join(first), " ".join(second)


def _around_number(phrase: Lesson) -> tuple[str, str] | None:
    """Only if the phrase has one number, in figures, and its meaning repeats it: "5 piece" as "5 people"."""
    numbers = list(filter(is_number, phrase_key(phrase.words)))
    repeats = [word for word in WORD.finditer(phrase.means) if [word[0]] == numbers]
    if len(repeats) != 1 or not numbers[0].isdecimal():
        return None
    return phrase.means[: repeats[0].start()], phrase.means[repeats[0].end() :]


def _with_any_number(keys: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(_ANY_NUMBER if is_number(key) else key for key in keys)


def _word_key(word: str) -> str:
    key = "".join(words_of(word))
    return key.removesuffix("s") if len(key) > 3 else key


def _sentence_key(text: str) -> tuple[str, ...]:
    """A message of no words, such as an emoji, is its own key."""
    return tuple(words_of(text)) or (text.strip(),)
