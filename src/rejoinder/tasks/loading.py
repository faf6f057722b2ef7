"""Find a task by name or path, and store one so that it needs no other file."""

from collections.abc import Iterator
from pathlib import Path

from rejoinder.errors import RejoinderError, validated
from rejoinder.files import digest, read_json, read_toml, write_json
from rejoinder.tasks.calendar.rules import row_problems
from rejoinder.tasks.corpora.logs import Logs, read_logs
from rejoinder.tasks.corpora.unknown_names import drop_unknown_names
from rejoinder.tasks.corpus import read_dialogues, write_dialogues
from rejoinder.tasks.problems import MOST_DOMAINS, Problems, small_file
from rejoinder.tasks.schema.definition import DomainSchema, TaskSchema, database_mistake, parse_schema
from rejoinder.tasks.schema.warnings import warnings_of
from rejoinder.tasks.tables.columns import Column
from rejoinder.tasks.tables.files import Table, read_table
from rejoinder.tasks.tables.workbooks import WORKBOOKS
from rejoinder.tasks.task import Task
from rejoinder.tasks.values import is_dont_care

TOWN = Path(__file__).with_name("builtin") / "town"
_STORED, _STORED_DIALOGUES = "task.json", "dialogues.jsonl.gz"


def load_task(task: str | Path = "town", data: str | Path | None = None) -> Task:
    """`task` is "town", "multiwoz", "sgd", a task file or its folder, or a unified data set.

    `data` is the folder of MultiWOZ, which is otherwise downloaded, of SGD, or of a data set's tables.
    """
    # A chat only restores its task, and starts sooner without these.
    from rejoinder.tasks.corpora.multiwoz import load_multiwoz
    from rejoinder.tasks.corpora.sgd import load_sgd
    from rejoinder.tasks.corpora.sgd_files import is_unified_sgd
    from rejoinder.tasks.corpora.unified import load_unified

    if task == "multiwoz":
        return load_multiwoz(None if data is None else Path(data))
    if isinstance(task, str) and task.partition(":")[0] == "sgd":
        services = [name.strip() for name in task.partition(":")[2].split(",") if name.strip()]
        return load_sgd(None if data is None else Path(data), services)
    path = _task_file(TOWN if task == "town" else Path(task))
    if path.suffix.lower() in (".zip", ".json"):
        loaded = load_sgd(path) if is_unified_sgd(path) else load_unified(path, Path(data) if data else None)
    elif data is not None:
        raise RejoinderError(
            "--data is a corpus's folder. Add --task multiwoz or --task sgd, or leave it out."
        )
    else:
        loaded = _read_task_file(path)
    loaded.notes += warnings_of(loaded)
    return loaded


def store_task(task: Task, folder: Path) -> None:
    tables = {domain.name: domain.table.columns for domain in task.domains if domain.has_table}
    decimals = {domain.name: domain.table.decimal for domain in task.domains if domain.table.decimal}
    schema = task.schema.model_dump(exclude_defaults=True)
    extras = {key: part for key, part in {"decimals": decimals, "faq": task.faq}.items() if part}
    write_json(folder / _STORED, {"schema": schema, "tables": tables} | extras)
    write_dialogues(folder / _STORED_DIALOGUES, task.dialogues)


def restore_task(folder: Path, with_dialogues: bool = True) -> Task:
    """The task that `store_task` wrote. A live agent starts sooner without the dialogues."""
    path = folder / _STORED
    stored = read_json(path)
    try:
        schema = validated(TaskSchema, stored["schema"], path)
        tables = {
            name: Table(
                {slot: stored["tables"][name][slot] for slot in domain.stored_columns},
                str(path),
                decimal=stored.get("decimals", {}).get(name),
            )
            for name, domain in schema.domains.items()
            if domain.table
        }
    except (KeyError, TypeError) as error:
        raise RejoinderError(f"{path}: damaged (it lacks {error}). Restore it.") from None
    dialogues = read_dialogues(folder / _STORED_DIALOGUES) if with_dialogues else []
    return Task(schema, tables, dialogues, faq=map(tuple, stored.get("faq", ())))


def _task_file(path: Path) -> Path:
    if path.is_dir():
        found = sorted(file for file in path.iterdir() if file.suffix.lower() == ".toml")
        found = [file for file in found if file.stem == "task"] or found or list(path.glob("data.zip"))
        if len(found) != 1:
            remedy = "Name one." if found else f"Write one with `rejoinder task new {path}`."
            raise RejoinderError(f"{path}: holds {len(found)} task files and no task.toml. {remedy}")
        return found[0]
    if not path.is_file():
        raise RejoinderError(f"{path}: no such task. Name town, multiwoz, sgd, or a task file or its folder.")
    if path.suffix.lower() in (".csv", ".tsv", *WORKBOOKS):
        raise RejoinderError(
            f"{path}: a table, not a task. Write its task file with `rejoinder task new {path}`."
        )
    return path


def _read_task_file(path: Path) -> Task:
    """Reads on past each problem, so that the error lists them all."""
    problems, folder = Problems(), path.parent
    schema = parse_schema(read_toml(small_file(path, "task file")), path, problems)
    tables, logs = _read_tables(schema, folder, problems), Logs([], [], [], "")
    faq: list[tuple[str, str]] = []
    with problems.gather():
        if schema.faq:
            columns = read_table(folder / schema.faq, ["question", "answer"]).columns
            faq = [pair for pair in zip(columns["question"], columns["answer"], strict=True) if all(pair)]
    with problems.gather():
        if schema.dialogues:
            logs = read_logs(folder / schema.dialogues, problems)
            problems.extend(
                f'{each} Add it to the task, or put ignore = ["{each.name}"] at the top of {path.name}.'
                for each in drop_unknown_names(schema, logs)
            )
    if problems:  # or else the task itself reads the bounds
        for name, table in tables.items():
            part = schema.domains[name]
            for slot in (slot for slot in part.search if part.compare.get(slot, "equal") != "equal"):
                problems.extend(Column(table, slot, part).problems())
        problems.raise_any()
    names = [
        path.name,
        schema.dialogues,
        schema.faq,
        *(d.table for d in schema.domains.values() if not d.database),
    ]
    hashes = {name: digest(folder / name) for name in names if name}
    task = Task(schema, tables, logs.dialogues, logs.notes, hashes, faq)
    Problems(_unreadable_bounds(task, logs)).raise_any()
    return task


def _read_tables(schema: TaskSchema, folder: Path, problems: Problems) -> dict[str, Table]:
    tables = {}
    for name, part in list(schema.domains.items())[:MOST_DOMAINS]:
        with problems.gather():
            if part.table and part.columns and not (part.database and database_mistake(part.database)):
                tables[name] = _read_rows(part, folder, problems, schema.timezone)
                problems.extend(_repeated_keys(tables[name], part.key) if part.key else ())
                problems.extend(_calendar_problems(part, tables[name]))
    return tables


def _read_rows(part: DomainSchema, folder: Path, problems: Problems, zone: str | None) -> Table:
    if not part.database:
        return read_table(folder / (part.table or ""), part.stored_columns, problems, part.sheet)
    from rejoinder.tasks.tables.database import SqlTable, anchored

    part.database = anchored(part.database, folder)
    return SqlTable(part.database, part.table or "", zone=zone).snapshot(part)


def _calendar_problems(part: DomainSchema, table: Table) -> Iterator[str]:
    """A database's rows are told apart by its primary key."""
    if part.calendar and not any(part.calendar.mistakes(part.book, part.timing)):
        name = None if part.key or part.database else part.label_slot
        yield from row_problems(part.calendar, part.fits, table, name)


def _repeated_keys(table: Table, key: str) -> Iterator[str]:
    first: dict[str, int] = {}
    for row, text in enumerate(table.columns[key]):
        if not text or first.setdefault(text, row) != row:
            yield f"{table.where(row)}: the key {key} is {text!r}, blank or not unique. Give it its own."


def _unreadable_bounds(task: Task, logs: Logs) -> Iterator[str]:
    for dialogue, place in zip(logs.dialogues, logs.places, strict=True):
        for name, wish in dialogue.goal.items():
            for slot, text in (*wish.search.items(), *wish.first.items()):
                each = task.require(name, place).require(slot, place)
                if each.ordered and each.vocabulary.code(text) is None and not is_dont_care(text):
                    yield (
                        f"{place}: the goal's {text!r} is no bound on {each.name}. Write it as 1200, "
                        "4.5 or 09:05."
                    )
