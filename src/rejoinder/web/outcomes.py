"""What a turn came to, as the owner's page counts it: where it left the customer, and what they lacked."""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations

from rejoinder.agent import replies as said
from rejoinder.agent.conversation import Reply
from rejoinder.agent.replies import SystemAct, Urgency, urgency
from rejoinder.dialogue import acts as user
from rejoinder.english.clauses import asks, topic_words
from rejoinder.store.transcripts import Gap, GapKind
from rejoinder.talk.lessons.expressions import words_in
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.task import Task
from rejoinder.tasks.values import spaced, words_of
from rejoinder.web.turns import SystemTurn

_LONGEST_LABEL = 200
_SETBACKS: dict[type | str, str] = {
    said.NoMatch: "no match",
    said.UnknownName: "no match",
    said.Unavailable: "not free",
    said.Refused: "not free",
    said.DeskFailed: "desk failed",
    said.NotCancelled: "desk failed",
    said.UnknownReference: "no booking",
    "handoff": "no person",
    **dict.fromkeys(("cannot_book", "cannot_change", "sign_in"), "not possible"),
    said.NoMore: "no other",
}
"""By the kind of an act, or of a remark."""
NOT_UNDERSTOOD = "not understood", "unused words"
"""All of a message, or a part. The owner is shown them as one."""
MILD_SETBACKS = *NOT_UNDERSTOOD, "unanswered", "no other", "no match"
"""A customer who has booked has not given up at one of these."""
_JOINING = "and", "of", "the", "on"
"""A name may hold these: "fish and chips"."""
_PARTING = user.Bye, user.Thank, user.Negate, user.Decline, user.Pause


def acts_as_counted(task: Task, reply: Reply | None) -> list[SystemAct]:
    """A search for a piece of a sentence, such as the food "don't eat animals", was a misreading."""
    acts: list[SystemAct] = []
    for act in () if reply is None else reply.acts:
        pieces = _pieces_searched_for(task, act) if isinstance(act, said.NoMatch) else []
        acts += [said.CannotTell(act.domain, piece) for piece in pieces] or [act]
    return acts


def stage_of(result: SystemTurn, acts: Sequence[SystemAct]) -> str:
    """What a customer who left now would have given up at. Empty if nothing is open but a mere offer."""
    if result.handoff_failed:
        return "hand-off failed"
    setback = next(filter(None, map(_setback_in, acts)), "")
    if result.failed and setback != "unanswered":
        return "not understood"
    question = _question_stage(max(acts, key=urgency, default=None))
    is_past_it = question == "read-back" and setback != "no match" and setback in MILD_SETBACKS
    return question if is_past_it else setback or question


def was_not_understood(result: SystemTurn, acts: Sequence[SystemAct]) -> bool:
    """In whole or in part. A question that the tables cannot answer was understood."""
    setbacks = set(map(_setback_in, acts))
    return "unused words" in setbacks or (result.failed and "unanswered" not in setbacks)


def reached_nobody(result: SystemTurn, acts: Sequence[SystemAct]) -> bool:
    """A person was asked for, and the hook raised or there is none."""
    return result.handoff_failed or "no person" in map(_setback_in, acts)


def _pieces_searched_for(task: Task, act: said.NoMatch) -> list[str]:
    fields = task.require(act.domain, "search").fields
    wishes = [(fields[wish.slot], value) for wish in act.wishes for value in wish.values]
    return [
        value
        for each, value in wishes
        if each.kind == "text" and each is not each.domain.label and not each.column.spelling(value)
        if not each.column.is_prose
        if not all(word.is_telling or word.plain in _JOINING for word in words_in(value))
    ]


def is_parting(reply: Reply | None) -> bool:
    """As "ok, never mind" and "no thanks, bye" are."""
    return reply is not None and bool(reply.heard) and all(isinstance(act, _PARTING) for act in reply.heard)


def _setback_in(act: SystemAct) -> str:
    match act:
        case said.CannotTell():
            return "unanswered" if act.question else "unused words"
        case said.Free(free=False):
            return "not free"
        case said.Listing() if any(row.misses for row in act.rows):
            return "no match"
    return _SETBACKS.get(act.kind if isinstance(act, said.Remark) else type(act), "")


def _question_stage(question: SystemAct | None) -> str:
    if question is None or urgency(question) <= Urgency.OFFER:
        return ""
    if isinstance(question, said.Ask):
        return f"ask {spaced(question.domain)} {spaced(question.slot)}"
    return "read-back" if isinstance(question, said.WRITES) else "question"


def gaps_of(text: str | None, result: SystemTurn, acts: Sequence[SystemAct]) -> list[Gap]:
    found = [gap for act in _with_neighbours_joined(acts, text or "") for gap in _gaps_in(act)]
    if not found and result.failed and text and text.strip() and said.SourceDown not in map(type, acts):
        found = [_of_words("question" if asks(text) else "words", text)]
    if result.guessed:
        found.append(_of_words("guess", result.guessed))
    return list(dict.fromkeys(found))


def constraint_words(constraint: Constraint) -> str:
    values = (" and " if constraint.operator == "between" else " or ").join(constraint.values)
    return f"{spaced(constraint.slot)} {constraint.operator} {values}"


def _with_neighbours_joined(acts: Sequence[SystemAct], text: str) -> Sequence[SystemAct]:
    """Unused words that stood side by side are one wish: "ruby murray"."""
    for one, other in permutations((act for act in acts if isinstance(act, said.CannotTell)), 2):
        if both := re.search(rf"\b{re.escape(one.words)}[ -]{re.escape(other.words)}\b", text, re.IGNORECASE):
            joined = said.CannotTell(one.domain, both[0], one.question or other.question)
            return _with_neighbours_joined([joined, *(act for act in acts if act not in (one, other))], text)
    return acts


def _gaps_in(act: SystemAct) -> Iterator[Gap]:
    match act:
        case said.CannotTell() if _telling_words(act.words):
            yield _of_words("question" if act.question else "words", act.words)
        case said.Remark(kind="handoff"):  # with a hook, the request never reaches the agent
            yield Gap("wish", "person", "a person to talk to", "")
        case said.UnknownName(gone=False):
            yield _of_words("name", act.name)
        case said.NoMatch() if act.wishes:
            yield _of_constraints("wish", spaced(act.domain), act.wishes, act.wishes[-1].values[0])
        case said.Unavailable(why="taken" | "closed"):
            yield _of_constraints("time", f"{act.entity or spaced(act.domain)} ({act.why})", act.when, "")


def _of_words(kind: GapKind, words: str) -> Gap:
    """ "Is there wifi?" and "do you have wifi" are one group."""
    words = words.strip()[:_LONGEST_LABEL]
    stems = {word.removesuffix("s") for word in _telling_words(words) or words_of(words)}
    return Gap(kind, " ".join(sorted(stems)), words, words)


def _telling_words(text: str) -> list[str]:
    """Not those that any message might hold, such as "really" and "somewhere"."""
    return [word.plain for word in words_in(" ".join(topic_words(text))) if word.is_telling]


def _of_constraints(kind: GapKind, subject: str, constraints: Sequence[Constraint], words: str) -> Gap:
    label = f"{subject}: {', '.join(sorted(map(constraint_words, constraints)))}"[:_LONGEST_LABEL]
    return Gap(kind, label, label, words[:_LONGEST_LABEL])
