"""A language model as a second reader, for the messages that the first is in doubt about."""

import logging
from time import monotonic
from typing import Protocol, runtime_checkable

from rejoinder.dialogue import acts as user
from rejoinder.dialogue.formats.wire import read_acts
from rejoinder.talk.context import Context
from rejoinder.talk.llm import prompt
from rejoinder.talk.llm.client import LanguageModel, ModelDownError, ModelError
from rejoinder.talk.llm.guard import checked
from rejoinder.talk.understanding import Heard, Understanding
from rejoinder.tasks.task import Task

SURE = 0.75
"""A reading with less confidence goes to the model."""
REST = 30
"""Seconds for which a server that is down is not asked, so that not every message waits for it."""
_log = logging.getLogger("rejoinder")


@runtime_checkable
class _Indexed(Protocol):
    """As the built-in reader is."""

    def candidates(self, text: str, context: Context) -> dict[str, list[str]]: ...


class ModelUnderstanding:
    """The model only proposes acts. It has no way to write a reply, nor to agree on the user's behalf."""

    def __init__(self, model: LanguageModel, task: Task, first: Understanding, always: bool = False) -> None:
        """With `always`, the `first` reader serves only when the model fails."""
        self._model, self._first, self._always = model, first, always
        self._instructions, self._format = prompt.instructions(task), prompt.response_format(task)
        self._down_until = 0.0

    def understand(self, text: str, context: Context) -> Heard:
        heard = self._first.understand(text, context)
        if not (self._always or is_doubtful(heard, context.task)) or monotonic() < self._down_until:
            return heard
        try:
            return self._ask(text, context)
        except ModelError as error:
            if isinstance(error, ModelDownError):
                self._down_until = monotonic() + REST
            if not heard.acts:
                raise
            _log.warning("A message was read without the language model: %s", error)
            return heard

    def _ask(self, text: str, context: Context) -> Heard:
        candidates = self._first.candidates(text, context) if isinstance(self._first, _Indexed) else {}
        messages = [
            {"role": "system", "content": self._instructions},
            {"role": "user", "content": prompt.situation(text, context, candidates)},
        ]
        answer = self._model.complete(messages, response_format=self._format, temperature=0, max_tokens=1000)
        acts, faults = checked(answer, text, context)
        if faults and not acts:
            raise ModelError(f"its answer had only {'; '.join(faults)}.")
        if faults:
            _log.warning("Part of the language model's answer was dropped: %s.", "; ".join(faults))
        return Heard(acts, is_partial=bool(faults))


def is_doubtful(heard: Heard, task: Task) -> bool:
    """The reader made nothing of the message, left words over, or is unsure of what it made."""
    acts = read_acts(task, heard.acts)[0]
    if not acts or heard.unused or any(isinstance(act, user.Unmatched | user.OffTopic) for act in acts):
        return True
    return min(heard.confidence, *(getattr(act, "confidence", 1) for act in acts)) < SURE
