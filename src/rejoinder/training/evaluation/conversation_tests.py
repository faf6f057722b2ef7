"""Replays an owner's conversations against what they expect. See docs/talking.md."""

from collections.abc import Iterator
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from rejoinder.agent.booking import Booking
from rejoinder.errors import RejoinderError
from rejoinder.files import read_toml
from rejoinder.talk.chat import Answer, Chat, TextAgent
from rejoinder.tasks.corpus import Act
from rejoinder.tasks.problems import small_file
from rejoinder.tasks.values import loose, plain


class ExpectedTurn(msgspec.Struct, forbid_unknown_fields=True):
    say: str
    has: str | list[str] = []
    """Words that the reply holds, in any letter case."""
    lacks: str | list[str] = []
    heard: list[Act] = []
    """Acts that are among those understood."""
    bookings: list[dict[str, str | int]] | None = None
    """All that stand after the turn, each by some of its domain, name, cells and details."""


class ExpectedConversation(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    turns: list[ExpectedTurn | str]
    caller: dict[str, Any] = {}


class ConversationTests(msgspec.Struct, forbid_unknown_fields=True):
    conversation: list[ExpectedConversation]
    now: datetime | None = None


def check_conversations(
    run: str | PathLike[str], file: str | PathLike[str], **options: Any
) -> dict[str, Any]:
    """How many of a file's conversations go as expected. `options` are those of `TextAgent.load`."""
    tests = read_tests(Path(file))
    options["now"] = options.get("now") or tests.now
    speaker = TextAgent.load(run, **options)
    failures = []
    for each in tests.conversation:
        speaker.agent = speaker.agent.with_store(None)  # each starts with an empty calendar
        if failure := first_failure(speaker.chat(caller=each.caller), each):
            failures.append(failure)
    return {"passed": len(tests.conversation) - len(failures), "failed": len(failures), "failures": failures}


def read_tests(path: Path) -> ConversationTests:
    try:
        tests = msgspec.convert(read_toml(small_file(path, "task file")), ConversationTests)
    except msgspec.ValidationError as error:
        raise RejoinderError(f"{path}: {error}. See docs/talking.md for the form of a test.") from None
    if not (tests.conversation and all(each.turns for each in tests.conversation)):
        raise RejoinderError(f"{path}: no conversation, or one without turns. Add some.")
    return tests


def first_failure(chat: Chat, expected: ExpectedConversation) -> dict[str, Any] | None:
    """The first turn that goes otherwise, with the conversation up to it."""
    transcript = []
    for number, turn in enumerate(expected.turns, 1):
        turn = ExpectedTurn(turn) if isinstance(turn, str) else turn
        answer = chat.say(turn.say)
        transcript += [turn.say, answer.text]
        if faults := list(_faults(turn, answer, chat.conversation.bookings)):
            return {"name": expected.name, "turn": number, "faults": faults, "transcript": transcript}
    return None


def _faults(turn: ExpectedTurn, answer: Answer, bookings: list[Booking]) -> Iterator[str]:
    for wanted, texts in ((True, turn.has), (False, turn.lacks)):
        for text in [texts] if isinstance(texts, str) else texts:
            if (plain(text) in plain(answer.text)) != wanted:
                yield f"the reply {'lacks' if wanted else 'has'} {text!r}"
    heard = {tuple(map(loose, act)) for act in answer.heard}
    for act in (act for act in turn.heard if tuple(map(loose, act)) not in heard):
        yield f"{list(act)} is not among the acts heard: {list(map(list, answer.heard))}"
    if turn.bookings is not None:
        standing = [{"domain": each.domain, "name": each.name} | each.details for each in bookings]
        if len(bookings) != len(turn.bookings) or not all(
            loose((booking.entity | known).get(key, "")) == loose(str(value))
            for expected, booking, known in zip(turn.bookings, bookings, standing, strict=True)
            for key, value in expected.items()
        ):
            yield f"the bookings are {standing}, and not {turn.bookings}"
