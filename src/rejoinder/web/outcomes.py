"""What a turn came to, as the owner's page counts it: where it left the customer, and what they lacked."""

from collections.abc import Iterator, Sequence

from rejoinder.agent import replies as said
from rejoinder.agent.conversation import Reply
from rejoinder.agent.replies import SystemAct, Urgency, urgency
from rejoinder.english.clauses import asks, topic_words
from rejoinder.store.transcripts import Gap, GapKind
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.values import spaced, words_of
from rejoinder.web.turns import SystemTurn

_LONGEST_LABEL = 200
_SETBACKS: dict[type, str] = {
    said.NoMatch: "no match",
    said.UnknownName: "no match",
    said.Unavailable: "not free",
    said.Refused: "not free",
    said.DeskFailed: "desk failed",
}


def stage_of(result: SystemTurn, reply: Reply | None) -> str:
    """What a customer who left now would have given up at. Empty if nothing is open but a mere offer."""
    if result.handoff_failed:
        return "hand-off failed"
    if result.failed:
        return "not understood"
    acts = () if reply is None else reply.acts
    if setback := next((_SETBACKS[type(act)] for act in acts if type(act) in _SETBACKS), ""):
        return setback
    return _question_stage(max(acts, key=urgency, default=None))


def _question_stage(question: SystemAct | None) -> str:
    if question is None or urgency(question) <= Urgency.OFFER:
        return ""
    if isinstance(question, said.Ask):
        return f"ask {spaced(question.domain)} {spaced(question.slot)}"
    return "read-back" if isinstance(question, said.WRITES) else "question"


def gaps_of(text: str | None, result: SystemTurn, reply: Reply | None) -> list[Gap]:
    acts = () if reply is None else reply.acts
    found = [gap for act in acts for gap in _gaps_in(act)]
    if not found and result.failed and text and text.strip() and said.SourceDown not in map(type, acts):
        found = [_of_words("question" if asks(text) else "words", text)]
    return list(dict.fromkeys(found))


def constraint_words(constraint: Constraint) -> str:
    values = (" and " if constraint.operator == "between" else " or ").join(constraint.values)
    return f"{spaced(constraint.slot)} {constraint.operator} {values}"


def _gaps_in(act: SystemAct) -> Iterator[Gap]:
    match act:
        case said.CannotTell() if act.words.strip():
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
    stems = {word.removesuffix("s") for word in topic_words(words) or words_of(words)}
    return Gap(kind, " ".join(sorted(stems)), words, words)


def _of_constraints(kind: GapKind, subject: str, constraints: Sequence[Constraint], words: str) -> Gap:
    label = f"{subject}: {', '.join(sorted(map(constraint_words, constraints)))}"[:_LONGEST_LABEL]
    return Gap(kind, label, label, words[:_LONGEST_LABEL])
