"""From text to acts. See docs/understanding.md."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from rejoinder.agent.agent import Agent
from rejoinder.talk.context import Context


class Taken(NamedTuple):
    """Words that were read as others, because the owner corrected ones like them."""

    words: str
    means: str
    is_guess: bool
    """They were only close in meaning."""


class Heard(NamedTuple):
    acts: Sequence[Any]
    """Typed, as their JSON objects, or as four strings. None at all if nothing was understood."""
    unused: Sequence[str] = ()
    """Words that seemed to matter and fitted no slot. The reply owns up to them."""
    confidence: float = 1.0
    """That the whole reading is right. With `--llm`, a doubtful message goes to the model."""
    is_partial: bool = False
    """Something was lost, and its words are not known. The reply owns up to that too."""
    taken: Taken | None = None


class Understanding(Protocol):
    def understand(self, text: str, context: Context) -> Heard: ...


def default_understanding(agent: Agent, notify: Callable[[str], None] = lambda _: None) -> Understanding:
    """The learned reader, as the run's logs adapted it. `notify` is told if that is out of date."""
    from rejoinder.talk.understanding.reader import Reader

    return Reader.of_run(agent.run, agent.task, agent.sources, notify)
