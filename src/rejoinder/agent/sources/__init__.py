"""Where a domain's rows come from."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from rejoinder.agent.sources.base import Source, WholeSource
from rejoinder.agent.sources.linked import Link, LinkedSource
from rejoinder.agent.sources.memory import FileSource, TableSource
from rejoinder.agent.sources.owned import OwnedSource, owner_named
from rejoinder.errors import RejoinderError
from rejoinder.tasks.schema.definition import names_database
from rejoinder.tasks.tables.files import table_from_rows
from rejoinder.tasks.task import Domain, Task

Rows = str | PathLike[str] | Sequence[Mapping[str, Any]]
Tables = Mapping[str, Rows]


class Sources(dict[str, Source]):
    """A source for each domain, by name, as one caller sees it. With no caller, owned rows are hidden."""

    def __init__(self, task: Task, whole: Mapping[str, WholeSource], caller: Mapping[str, Any]) -> None:
        self._task, self._whole, self._caller = task, whole, caller
        self._has_owners = any(domain.schema.owner for domain in task.domains)
        seen = {domain.name: self._visible(domain) for domain in task.domains}
        super().__init__(seen)
        for domain in task.domains:
            links = {
                slot: Link(seen[name], task.schema.domains[name].label_slot or "")
                for slot, name in domain.schema.links.items()
            }
            if links:
                self[domain.name] = LinkedSource(seen[domain.name], links)

    def seen_by(self, caller: Mapping[str, Any]) -> "Sources":
        return Sources(self._task, self._whole, caller) if self._has_owners else self

    def needs_sign_in(self, domain: Domain) -> bool:
        keys = self._task.schema.caller_keys(domain.name) if self._has_owners else []
        return any(owner_named(self._caller, key) is None for key in keys)

    def _visible(self, domain: Domain) -> Source:
        whole, key = self._whole[domain.name], domain.schema.owner
        return whole if key is None else OwnedSource(whole, owner_named(self._caller, key))


def open_sources(task: Task, tables: Tables | None = None) -> Sources:
    """The sources as nobody in particular sees them. A domain without a table has its desk's answers.

    `tables` gives some domains other rows: a list of them, a file that is watched for changes, or a database.
    """
    given = {task.require(name, "tables").name: rows for name, rows in (tables or {}).items()}
    whole = {
        domain.name: _open(domain, given.get(domain.name, domain.schema.database), task.schema.timezone)
        for domain in task.domains
    }
    return Sources(task, whole, {})


def _open(domain: Domain, rows: Rows | None, zone: str | None) -> WholeSource:
    if rows is None:
        return TableSource(domain)
    if not domain.has_table:
        raise RejoinderError(f"tables: {domain.name} has no table to replace.")
    if isinstance(rows, str) and names_database(rows):
        from rejoinder.agent.sources.sql import SqlSource

        return SqlSource.open(domain, rows, zone)
    if isinstance(rows, str | PathLike):
        return FileSource(domain, Path(rows).absolute())
    table = table_from_rows(rows, domain.schema.stored_columns, f"tables[{domain.name!r}]")
    (source := TableSource(domain, table)).problems().raise_any()
    return source
