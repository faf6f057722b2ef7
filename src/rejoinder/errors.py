"""The error that users see, and helpers that word it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from pydantic import BaseModel

Model = TypeVar("Model", bound="BaseModel")


class RejoinderError(Exception):
    """Bad input or a bad state of files. The message names the place and the remedy."""


class StoreDownError(RejoinderError):
    """The store cannot be reached now. The same turn may be sent again."""


def missing_extra(needed_by: str, extra: str) -> RejoinderError:
    """Rejoinder is not on PyPI, so an extra is installed from its folder and never by name."""
    return RejoinderError(
        f'{needed_by} needs the extra "{extra}". In Rejoinder\'s folder, run: pip install ".[{extra}]"'
    )


def closest(name: str, known: Iterable[str]) -> str | None:
    """The known name that a misspelt one is most like, if it is much like any."""
    from rapidfuzz import fuzz, process

    found = process.extractOne(name, sorted(known), scorer=fuzz.ratio, score_cutoff=60)
    return found[0] if found else None


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Word the complaint about a name that is not among the known ones."""
    known = list(known)
    close = closest(name.lower(), known)
    guess = f"Did you mean {close!r}? " if close else ""
    return f"unknown {kind} {name!r}. {guess}Choose from: {', '.join(known[:40]) or '(none)'}."


def validated(model: type[Model], data: Any, place: object) -> Model:
    """Build `model` from `data`, or raise with one line for each mistake."""
    from pydantic import ValidationError

    try:
        return model.model_validate(data)
    except ValidationError as error:
        lines = []
        for mistake in error.errors()[:20]:
            path = ".".join(map(str, mistake["loc"]))
            if mistake["type"] != "extra_forbidden":
                text = mistake["msg"].removeprefix("Value error, ")
                lines.append(f"{path}: {text}" if path else text)
            elif len(mistake["loc"]) == 1:
                lines.append(unknown("setting", path, model.model_fields))
            else:
                lines.append(f"{path}: unknown key; check its spelling or remove it.")
        raise RejoinderError("\n".join(f"{place}: {line}" for line in lines)) from None
