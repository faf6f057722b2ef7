"""Finding a case's file and reading it, with every mistake named at once."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rejoinder.errors import RejoinderError, closest
from rejoinder.files import read_bytes, read_toml, write_bytes
from rejoinder.story.schema import KEYS, OPTIONAL_ACTS, PERSONALITIES, Case, Glossary

SHIPPED = Path(__file__).parent / "cases"
DEFAULT_CASE = "cards"
MISTAKES_SHOWN = 200


def shipped_cases() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def case_path(name: str | Path) -> Path:
    """The file of a shipped case, given its name; any other name is a path."""
    if str(name) in shipped_cases() and not Path(name).is_file():
        return SHIPPED / f"{name}.toml"
    if not Path(name).is_file():
        raise RejoinderError(
            f"{name}: no such case. Name a TOML file, or one of: {', '.join(shipped_cases())}."
        )
    return Path(name)


def copy_case(name: str | Path, path: Path) -> None:
    if path.exists():
        raise RejoinderError(f"{path}: exists already. Choose another name.")
    copy_faces(load_case(name), path.parent)
    write_bytes(path, read_bytes(case_path(name)))


def copy_faces(case: Case, folder: Path) -> None:
    """Put the case's pictures where a copy of its file in `folder` will find them. None is replaced."""
    for picture in (picture for suspect in case.cast for picture in suspect.faces.values()):
        if not (path := folder / picture.file).exists():
            write_bytes(path, picture.content)


def load_case(name: str | Path = DEFAULT_CASE) -> Case:
    path = case_path(name)
    return parse_case(read_toml(path), path)


def parse_case(data: dict[str, Any], place: object = "case") -> Case:
    """Check a case's tables. Mistakes in a fact name it by its number, from 1, and its question."""
    labels: list[str] = []
    if isinstance(tables := data.get("facts"), list):
        facts = [pair for number, table in enumerate(tables, 1) for pair in _for_each_suspect(number, table)]
        labels, data = [label for label, _ in facts], data | {"facts": [fact for _, fact in facts]}
    if "culprits" in data and isinstance(rules := data.get("rules", {}), dict):
        data = data | {"rules": {"acts": ["ask", *OPTIONAL_ACTS]} | rules}

    folder = place.parent if isinstance(place, Path) else Path()
    first = Glossary(folder=folder)
    first.names["personality"].update(list(PERSONALITIES))
    with suppress(ValidationError):
        Case.model_validate(data, context=first)
    try:
        return Case.model_validate(data, context=Glossary(first.names, complete=True, folder=folder))
    except ValidationError as error:
        lines = [f"{place}: {line}" for mistake in error.errors() for line in _worded(mistake, labels)]
        more = [f"... and {len(lines) - MISTAKES_SHOWN} more."] * (len(lines) > MISTAKES_SHOWN)
        raise RejoinderError("\n".join(lines[:MISTAKES_SHOWN] + more)) from None


def _for_each_suspect(number: int, table: Any) -> Iterator[tuple[str, Any]]:
    """A fact and its label. With `answers` it is several facts, one for each of those suspects."""
    given = table if isinstance(table, dict) else {}
    label = f"fact {number}" + (f" ({str(given['question'])[:50]!r})" if "question" in given else "")
    answers = given.get("answers")
    if not (answers and isinstance(answers, dict) and all(isinstance(a, dict) for a in answers.values())):
        yield label, table
        return
    shared = {name: value for name, value in given.items() if name != "answers"}
    for key, own in answers.items():
        named = {"id": f"{shared['id']}.{key}"} if "id" in shared else {}
        yield f"{label}, answers.{key}", shared | named | own | {"who": [key]}


def _worded(mistake: Any, labels: list[str]) -> list[str]:
    path, text = mistake["loc"], mistake["msg"].removeprefix("Value error, ")
    places = [labels[path[1]]] if path[:1] == ("facts",) and path[1:] else []
    keys = [part for part in path[2 * len(places) :] if isinstance(part, str) and part != "[key]"]
    if mistake["type"] == "missing":
        text = "is missing. Add it."
    elif mistake["type"] == "too_short":
        text = "is empty. Add at least one."
    elif mistake["type"] == "literal_error":
        text = f"choose from {mistake['ctx']['expected'].lower()}."
    elif mistake["type"] == "extra_forbidden" and keys == ["answers"] and places:
        text = 'give each suspect a table, such as answers.ann = { truth = "...", lie = "..." }.'
    elif mistake["type"] == "extra_forbidden":
        guess = closest(keys[-1], KEYS - {keys[-1]})
        text = f"no such key here. {f'Did you mean {guess!r}?' if guess else 'Move or remove it.'}"
    return [": ".join(filter(None, [*places, ".".join(keys), line])) for line in text.split("\n")]
