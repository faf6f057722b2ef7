"""Examples to learn from, and how logged turns become such."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

from rejoinder.agent.sources.memory import TableSource
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.formats.wire import read_acts
from rejoinder.talk.context import Context, logged_turns
from rejoinder.talk.understanding.labels import MOVES, NO_SLOT, STATISTICS, Key, Mention, Reading, Situation
from rejoinder.talk.understanding.lexicon import Lexicon, Message, Slot, lexicon_of
from rejoinder.talk.understanding.situation import situation_of
from rejoinder.tasks.corpus import Dialogue
from rejoinder.tasks.task import Field, Task
from rejoinder.tasks.values import parse_truth
from rejoinder.training.reader.locating import locate

UNSURE = ""
"""The role of words whose label is not known."""
_MOVES: dict[type, str] = {
    user.Affirm: "yes", user.Negate: "no", user.Book: "book", user.Amend: "amend", user.Cancel: "cancel",
    user.Recall: "recall", user.Show: "list", user.Another: "another", user.Step: "another",
    user.Suggest: "pick", user.Select: "pick", user.Nearest: "nearest", user.Describe: "describe",
    user.Compare: "compare", user.Total: "total", user.Availability: "free", user.Pause: "pause",
    user.Decline: "stop", user.Repeat: "repeat", user.Restart: "restart", user.Help: "help",
    user.Handoff: "human", user.OffTopic: "offtopic", user.Greet: "greet", user.Thank: "thanks",
    user.Bye: "bye",
}  # fmt: skip
_FLAGS = {"additional": "extra", "back": "back", "all": "all", "more": "more"}
_ROLES: dict[type, str] = {
    user.Request: "ask", user.Verify: "ask", user.Total: "ask", user.DontCare: "any", user.Refer: "ref",
    user.Until: "end", user.Identify: "was", user.Options: "values", user.Unmatched: "?",
    user.Select: "#place",
}  # fmt: skip
_OPERATORS = {"is not": "!=", "at least": ">", "above": ">", "at most": "<", "below": "<", "between": "> <"}
_STATISTICS = {statistic: role for role, statistic in STATISTICS.items()}
_Label = tuple[Field | None, str, str]
"""A mention's slot, its role, and any value."""
_OFTEN_UNLABELLED = {
    "yes", "no", "book", "another", "pick", "stop", "amend", "list", "free", "describe", "greet", "thanks",
    "bye", "open", "extra", "more", "recall", "count",
}  # fmt: skip


class Example(NamedTuple):
    text: str
    lexicons: Sequence[Lexicon]
    situation: Situation
    reading: Reading
    """A mention's role may be several with spaces between, where any of them would do."""
    unplaced: Sequence[tuple[Key, str]] = ()
    """Slots with roles, which some of the other words have."""
    trust: float = 1.0
    """How far it is believed that the other words are in no mention."""
    unknown_moves: frozenset[str] = frozenset()
    """The message may make these too."""

    def lexicon(self, domain: str) -> Lexicon | None:
        return next((each for each in self.lexicons if each.domain == domain), None)

    def slot(self, key: Key) -> Slot:
        return next(each for each in self.lexicons if each.domain == key[0]).index(key[1]).slot

    def having(self, *roles: str) -> list[Mention]:
        return [mention for mention in self.reading.mentions if mention.role in roles]

    def slot_keys(self) -> list[Key]:
        """The slots that the message is about."""
        keys = [mention.key for mention in self.reading.mentions] + [key for key, _ in self.unplaced]
        return [key for key in keys if key != NO_SLOT]

    def with_mentions(self, mentions: list[Mention]) -> "Example":
        return self._replace(reading=replace(self.reading, mentions=mentions))


def own_lexicons(task: Task) -> list[Lexicon]:
    """From the tables that the task was loaded with. Rows that have an owner are left out."""
    return [
        lexicon_of(domain, (lambda slot, most: ()) if domain.schema.owner else TableSource(domain).values)
        for domain in task.domains
    ]


def logged_examples(
    task: Task, dialogues: Sequence[Dialogue], lexicons: Sequence[Lexicon], labelled: Collection[str] = ()
) -> list[Example]:
    """Logs never label everything, so a common move that none of them has is not held against the reader.

    `labelled` are moves that these logs are known to label.
    """
    by_domain = {lexicon.domain: lexicon for lexicon in lexicons}
    examples = [
        _example(Message(turn.text), read_acts(task, turn.acts)[0], context, by_domain)
        for dialogue in dialogues
        for turn, context in logged_turns(task, dialogue)
        if turn.acts and turn.text.strip()
    ]
    seen = {move for example in examples for move in example.reading.moves}.union(labelled)
    unknown = frozenset(_OFTEN_UNLABELLED - seen | {"greet", "thanks", "bye"}).intersection(MOVES)
    return [example._replace(unknown_moves=unknown) for example in examples]


def _example(
    message: Message, acts: Sequence[Any], context: Context, lexicons: Mapping[str, Lexicon]
) -> Example:
    situation = situation_of(context)
    domain = next(filter(None, (act.domain for act in acts)), situation.topic)
    moves = dict.fromkeys(chain.from_iterable(map(_moves_of, acts)), 1.0)
    labels = [label for act in acts for label in _labels_of(act, context)]
    mentions, unplaced = _placed(message, labels, lexicons)
    if domain != situation.topic and domain not in [each.domain.name for each, _, _ in labels if each]:
        moves["open"] = 1.0
    reading = Reading(domain, moves, mentions)
    return Example(message.text, list(lexicons.values()), situation, reading, unplaced, trust=0.5)


def _placed(
    message: Message, labels: Sequence[_Label], lexicons: Mapping[str, Lexicon]
) -> tuple[list[Mention], list[tuple[Key, str]]]:
    """The labels whose words can be found, and the others."""
    mentions: list[Mention] = []
    unplaced = []
    for each, role, value in labels:
        key = (each.domain.name, each.slot) if each else NO_SLOT
        if (
            each
            and value
            and (place := locate(message, each, value, lexicons[key[0]].index(key[1]), mentions))
        ):
            mentions.append(Mention(*place, key, role))
        else:
            unplaced.append((key, role))
    return mentions, unplaced


def _moves_of(act: Any) -> Iterator[str]:
    if type(act) in _MOVES:
        yield _MOVES[type(act)]
    if isinstance(act, user.Aggregate) and act.statistic == "count":
        yield "count"
    yield from (move for flag, move in _FLAGS.items() if getattr(act, flag, False))


def _labels_of(act: Any, context: Context) -> Iterator[_Label]:
    """The mentions that an act needs."""
    domain = context.task.find(act.domain) or context.topic
    if isinstance(act, user.Unmatched | user.Select):
        yield None, _ROLES[type(act)], ""
    if domain and domain.label:
        yield from ((domain.label, "=", name) for name in getattr(act, "of", ()) if isinstance(name, str))
    if domain and (each := domain.find(getattr(act, "slot", ""))):
        yield from _of_slot(act, each)


def _of_slot(act: Any, each: Field) -> Iterator[_Label]:
    if isinstance(act, user.Inform):
        yield from (_of_value(act, each, value) for value in act.values)
    elif role := _role_of(act):
        yield each, role, getattr(act, "value", "")


def _of_value(act: user.Inform, each: Field, value: str) -> _Label:
    if each.kind == "yes or no":
        return each, "!=" if parse_truth(value) == 0 else "=", ""
    # A corpus without operators labels "after nine" as it does "at nine".
    may_be_bound = each.kind in ("number", "time") and not (act.operator or each.detail)
    return each, _OPERATORS.get(act.operator or "", "= > <" if may_be_bound else "="), value


def _role_of(act: Any) -> str | None:
    if isinstance(act, user.Step):
        return "min" if act.descending else "max"
    if isinstance(act, user.Sort | user.Compare):
        return "max" if act.descending else "min"
    if isinstance(act, user.Adjust):
        return "+" if act.by > 0 else "-"
    if isinstance(act, user.Aggregate):
        return _STATISTICS.get(act.statistic)
    return _ROLES.get(type(act))
