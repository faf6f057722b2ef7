"""Find a task by name or path, and store one so that it needs no other file."""

from pathlib import Path

from rejoinder.errors import RejoinderError, validated
from rejoinder.files import digest, read_json, read_toml, write_json
from rejoinder.tasks.corpus import read_dialogues, write_dialogues
from rejoinder.tasks.multiwoz import load_multiwoz
from rejoinder.tasks.schema import TaskSchema
from rejoinder.tasks.tables import Table, read_table
from rejoinder.tasks.task import Task

TOWN = Path(__file__).with_name("builtin") / "town"
_STORED, _STORED_DIALOGUES = "task.json", "dialogues.jsonl.gz"


def load_task(task: str | Path = "town", data: str | Path | None = None) -> Task:
    """`task` is "town", "multiwoz" (read from `data`, or downloaded), or a task file or its folder."""
    if task == "multiwoz":
        return load_multiwoz(None if data is None else Path(data))
    if data is not None:
        raise RejoinderError("--data is the folder of MultiWOZ. Add --task multiwoz, or leave it out.")
    return _read_task_file(_task_file(TOWN if task == "town" else Path(task)))


def store_task(task: Task, folder: Path) -> None:
    tables = {domain.name: domain.table.columns for domain in task.domains if domain.has_table}
    write_json(folder / _STORED, {"schema": task.schema.model_dump(exclude_defaults=True), "tables": tables})
    write_dialogues(folder / _STORED_DIALOGUES, task.dialogues)


def restore_task(folder: Path, with_dialogues: bool = True) -> Task:
    """The task that `store_task` wrote. A live agent starts sooner without the dialogues."""
    path = folder / _STORED
    stored = read_json(path)
    try:
        schema = validated(TaskSchema, stored["schema"], path)
        tables = {
            name: Table({slot: stored["tables"][name][slot] for slot in domain.columns}, str(path))
            for name, domain in schema.domains.items()
            if domain.table
        }
    except (KeyError, TypeError) as error:
        raise RejoinderError(f"{path}: damaged (it lacks {error}). Restore it.") from None
    return Task(schema, tables, read_dialogues(folder / _STORED_DIALOGUES) if with_dialogues else ())


def _task_file(path: Path) -> Path:
    if path.is_file():
        return path
    if not path.is_dir():
        raise RejoinderError(f"{path}: no such task. Name town, multiwoz, or a task file or its folder.")
    found = [path / "task.toml"] if (path / "task.toml").exists() else sorted(path.glob("*.toml"))
    if len(found) != 1:
        raise RejoinderError(f"{path}: holds {len(found)} .toml files and no task.toml. Name the task file.")
    return found[0]


def _read_task_file(path: Path) -> Task:
    schema = validated(TaskSchema, read_toml(path), path)
    folder = path.parent
    tables = {name: read_table(folder / d.table, d.columns) for name, d in schema.domains.items() if d.table}
    dialogues = read_dialogues(folder / schema.dialogues) if schema.dialogues else []
    names = [path.name, schema.dialogues, *(domain.table for domain in schema.domains.values())]
    return Task(schema, tables, dialogues, hashes={name: digest(folder / name) for name in names if name})
