"""A model whose answers are kept in a file, so that a seeded evaluation can be resumed or replayed."""

import hashlib
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from threading import Lock
from typing import Any

import msgspec

from rejoinder.errors import RejoinderError
from rejoinder.talk.llm.client import PATIENCE, Completion, LanguageModel


class _Entry(msgspec.Struct):
    request: str
    """A digest of the model's name, the messages and the options."""
    answer: Completion


class JournalledModel(LanguageModel):
    def __init__(self, url: str, model: str | None, journal: Path) -> None:
        super().__init__(url, model, patience=PATIENCE)
        self._journal, self._answers, self._lock = journal, _read(journal), Lock()

    def answer(self, messages: Sequence[Mapping[str, Any]], **options: Any) -> Completion:
        request = hashlib.sha256(
            msgspec.json.encode([self.model, messages, options], order="sorted")
        ).hexdigest()
        if request not in self._answers:
            answer = super().answer(messages, **options)
            with self._lock, self._journal.open("ab") as file:
                if request not in self._answers:  # another thread may have asked the same meanwhile
                    file.write(msgspec.json.encode(_Entry(request, answer)) + b"\n")
                    self._answers[request] = answer
        return self._answers[request]


def patient_model(url: str, model: str | None, journal: str | PathLike[str] | None) -> LanguageModel:
    """For an evaluation, which waits for a busy server."""
    if journal is None:
        return LanguageModel(url, model, patience=PATIENCE)
    return JournalledModel(url, model, Path(journal))


def _read(journal: Path) -> dict[str, Completion]:
    """A last line that was cut off as it was written is removed."""
    with journal.open("a+b") as file:
        file.seek(0)
        whole, newline, rest = file.read().rpartition(b"\n")
        try:
            entries = msgspec.json.Decoder(_Entry).decode_lines(whole)
            if not b'{"request":"'.startswith(rest[:12]):
                raise msgspec.DecodeError
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise RejoinderError(f"{journal}: not a file that --resume wrote. Name a new one.") from None
        file.truncate(len(whole + newline))
    return {entry.request: entry.answer for entry in entries}
