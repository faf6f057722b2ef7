"""Where a domain's rows come from."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from rejoinder.agent.sources.base import Source
from rejoinder.agent.sources.memory import FileSource, TableSource
from rejoinder.errors import RejoinderError
from rejoinder.tasks.schema.definition import names_database
from rejoinder.tasks.tables.files import table_from_rows
from rejoinder.tasks.task import Domain, Task

Rows = str | PathLike[str] | Sequence[Mapping[str, Any]]
Tables = Mapping[str, Rows]


def open_sources(task: Task, tables: Tables | None = None) -> dict[str, Source]:
    """A source for each domain, by name. That of a domain without a table holds its desk's answers.

    `tables` gives some domains other rows: a list of them, a file that is watched for changes, or a database.
    """
    given = {task.require(name, "tables").name: rows for name, rows in (tables or {}).items()}
    return {
        domain.name: _open(domain, given.get(domain.name, domain.schema.database)) for domain in task.domains
    }


def _open(domain: Domain, rows: Rows | None) -> Source:
    if rows is None:
        return TableSource(domain)
    if not domain.has_table:
        raise RejoinderError(f"tables: {domain.name} has no table to replace.")
    if isinstance(rows, str) and names_database(rows):
        from rejoinder.agent.sources.sql import SqlSource

        return SqlSource(domain, rows)
    if isinstance(rows, str | PathLike):
        return FileSource(domain, Path(rows).absolute())
    table = table_from_rows(rows, domain.schema.stored_columns, f"tables[{domain.name!r}]")
    (source := TableSource(domain, table)).problems().raise_any()
    return source
