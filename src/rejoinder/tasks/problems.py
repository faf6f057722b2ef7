"""Every problem of a task's files at once, and the limits that those files must keep."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rejoinder.errors import RejoinderError

MOST_ROWS = 250_000
"""In all of a task's tables together."""
MOST_DOMAINS = 40
MOST_SLOTS = 60
"""Of one domain."""
MOST_FIELDS = 500
"""Slots of all domains together."""
MOST_DIALOGUES = 100_000
MOST_TURNS = 500
"""Of one logged dialogue."""
MEGABYTES = {"task file": 1, "table": 200, "log": 500}
_SHOWN = 20


class ProblemsError(RejoinderError):
    """Its message shows the first few of `problems`."""

    def __init__(self, problems: Iterable[str]) -> None:
        self.problems = list(dict.fromkeys(problems))
        super().__init__(self.problems)

    def __str__(self) -> str:
        rest = len(self.problems) - _SHOWN
        more = [f"And {rest:,} more; `rejoinder task check` lists all of a task's."] * (rest > 0)
        return "\n".join(self.problems[:_SHOWN] + more)


class Problems(list[str]):
    """Each names a file, a place in it and a remedy."""

    @contextmanager
    def gather(self) -> Iterator[None]:
        """Keep what the block raises, and go on after it."""
        try:
            yield
        except ProblemsError as error:
            self.extend(error.problems)
        except RejoinderError as error:
            self.extend(str(error).splitlines())

    def raise_any(self) -> None:
        if self:
            raise ProblemsError(self)


def require_size(size: int, kind: str, place: object) -> None:
    if size > MEGABYTES[kind] * 10**6:
        raise RejoinderError(f"{place}: a {kind} may take {MEGABYTES[kind]} MB, and this is larger. Trim it.")


def small_file(path: Path, kind: str) -> Path:
    """`path`, if it is a file within the limit for its kind."""
    if not path.is_file():
        raise RejoinderError(f"{path}: no such {kind}. Check the path.")
    require_size(path.stat().st_size, kind, path)
    return path


def some(items: Iterable[object], most: int = 5) -> str:
    """A short list for a message."""
    texts = list(map(str, items))
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")
