"""Whether crowd workers' own sentences end in the right booking, on bots made from SGD's tables."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from rejoinder.agent.booking import Booking
from rejoinder.agent.replies import ReadBack
from rejoinder.dialogue.acts import Inform
from rejoinder.english.prompts import YES
from rejoinder.talk.chat import Chat, TextAgent
from rejoinder.tasks.corpora.sgd import sgd_task
from rejoinder.tasks.corpora.sgd_files import read_sgd
from rejoinder.tasks.corpus import Dialogue, Turn
from rejoinder.tasks.task import Task
from rejoinder.tasks.values import is_dont_care, loose
from rejoinder.training.policy.dialogue import train

UNSEEN = "Hotels_4", "Restaurants_2", "Services_4"
"""Those of dev/ that train/ lacks, and that book a named entity on a date."""
_SHARES = "right", "right_at_once", "wrong", "right_from_acts", "wrong_from_acts"
_TODAY = datetime(2019, 3, 1)


class _Order(NamedTuple):
    """A dialogue up to the yes that made its assistant try a booking, and what that booking was."""

    turns: list[Turn]
    cells: dict[str, str]
    details: dict[str, str]


def evaluate_bookings(
    data: str | PathLike[str],
    out: str | PathLike[str],
    *,
    services: Sequence[str] = UNSEEN,
    dialogues: int | None = None,
    failures: int = 0,
    **options: Any,
) -> dict[str, Any]:
    """The shares of right and wrong bookings, from the sentences and, as a ceiling, from their labelled acts.

    Each service's bot is trained into `out` from its table alone. `options` are those of `TextAgent.load`.
    """
    corpus, failed = read_sgd(Path(data)), list[Any]()
    outcomes: dict[str, Counter[str]] = {}
    for service in services:
        logged, run = sgd_task(corpus, [service]), Path(out) / service
        if not run.exists():
            train(Task(logged.schema, {service: logged.domains[0].table}), out=run)
        speaker = TextAgent.load(run, now=_TODAY, **options)
        orders = [order for each in logged.dialogues for order in _first_order(logged, each)]
        counts = outcomes[service] = Counter(dialogues=len(orders[:dialogues]))
        for order in orders[:dialogues]:
            for suffix in ("_from_acts", ""):
                chat = speaker.chat()
                transcript = list(_play(chat, order, in_words=not suffix))
                counts["right_at_once" + suffix] += _outcome(order, chat.conversation.bookings) == "right"
                transcript += _say_yes_again(chat)
                outcome = _outcome(order, chat.conversation.bookings)
                counts[outcome + suffix] += 1
                if outcome != "right" and len(failed) < failures:
                    failed.append({"outcome": outcome + suffix, "wanted": order[1:], "turns": transcript})
    total = sum(outcomes.values(), Counter())
    shares = {name: total[name] / total["dialogues"] for name in _SHARES}
    return {"dialogues": total["dialogues"], **shares, "services": outcomes, "failed": failed}


def _first_order(task: Task, dialogue: Dialogue) -> Iterator[_Order]:
    """The bot offers rows of its own, so an entity that the user did not name need only meet their wishes."""
    domain = task.domains[0]
    wishes: dict[str, str] = {}
    confirmed: dict[str, str] = {}
    for number, turn in enumerate(dialogue.turns):
        if turn.speaker == "system" and any(act[0] in ("Book", "NoBook") for act in turn.acts):
            details = {each.slot: confirmed[each.slot] for each in domain.details}
            if domain.label and domain.label.slot in wishes:
                wishes = {slot: value for slot, value in confirmed.items() if slot not in details}
            # A call that failed has no results, so it may name an entity that the table lacks.
            if task.query(domain.name, wishes):
                yield _Order(dialogue.turns[:number], wishes, details)
            return
        for intent, _, slot, value in turn.acts:
            if intent == "Confirm":
                confirmed[slot] = value
            elif (turn.speaker, intent) == ("user", "Inform") and slot in domain.schema.search:
                wishes[slot] = value


def _play(chat: Chat, order: _Order, in_words: bool) -> Iterator[dict[str, Any]]:
    """Say each user turn, whatever the bot has asked. The assistant's own defaults are given as acts."""
    given: set[str] = set()
    for turn in order.turns:
        if turn.speaker == "user":
            given.update(act[2] for act in turn.acts if act[0] == "Inform" and not is_dont_care(act[3]))
            answer = chat.say(turn.text, None if in_words else turn.acts)
            yield {"typed": turn.text, "meant": turn.acts, "heard": answer.acts, "reply": answer.text}
        elif defaults := [
            Inform(domain, slot, (value,))
            for intent, domain, slot, value in turn.acts
            if intent == "Confirm" and slot in order.details and slot not in given
        ]:
            given.update(act.slot for act in defaults)
            yield {"default": defaults, "reply": chat.say("", defaults).text}


def _say_yes_again(chat: Chat) -> list[dict[str, Any]]:
    """The last logged turn is a yes. If the bot heard so, and asks for a plain one, it gets one."""
    if not any(isinstance(each, ReadBack) and each.again for each in chat.conversation.last):
        return []
    answer = chat.say(YES)
    return [{"typed": YES, "heard": answer.acts, "reply": answer.text}]


def _outcome(order: _Order, bookings: list[Booking]) -> str:
    if not bookings:
        return "none"
    wanted = [
        (slot, value) for slot, value in (order.cells | order.details).items() if not is_dont_care(value)
    ]
    made = bookings[0].entity | bookings[0].details
    is_right = len(bookings) == 1 and all(loose(made[slot]) == loose(value) for slot, value in wanted)
    return "right" if is_right else "wrong"
