"""A study's file, and the cells that its grids stand for."""

import hashlib
import math
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any

import orjson
from pydantic import BaseModel, ConfigDict, Field

from rejoinder.dialogue.users import USERS
from rejoinder.errors import RejoinderError, unknown, validated
from rejoinder.files import read_toml
from rejoinder.learn.methods import settings_for

BUILTIN = Path(__file__).with_name("builtin")
MOST_CELLS = MOST_SEEDS = 10_000


class Reference(BaseModel):
    """Figures from elsewhere, which a report shows beside the cell of the same name and user."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    name: str
    user: str | None = None
    source: str = "paper"
    turns: float | None = Field(None, ge=0)
    match: float | None = Field(None, ge=0, le=1)
    inform_f1: float | None = Field(None, ge=0, le=1)
    success: float | None = Field(None, ge=0, le=1)
    strict_success: float | None = Field(None, ge=0, le=1)


class Cell(BaseModel):
    """A row of the study's table: runs that differ in their seed alone."""

    name: str
    group: str
    seeds: int
    judged_by: list[str]
    given: dict[str, Any]
    """What the file says of its training. A resumed study knows the cell by this."""
    training: dict[str, Any]
    """Arguments of `train`, with every setting of the method spelled out."""
    folder: str = Field(pattern=r"^[\w-]+$")
    """Cells that train alike share a folder, and so their runs."""

    @property
    def user(self) -> str:
        return self.training["user"]

    @property
    def title(self) -> str:
        return f"{self.name} ({self.user})"


class Plan(BaseModel):
    name: str
    description: str
    task: str
    cells: list[Cell]
    references: list[Reference]


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = ""
    description: str = ""
    task: str = "town"
    common: dict[str, Any] = {}
    grid: list[dict[str, Any]] = Field(min_length=1)
    references: list[Reference] = []


class _Rows(BaseModel):
    """The keys of a grid that are not axes."""

    label: str = ""
    group: str = ""
    seeds: int = Field(5, ge=1, le=MOST_SEEDS, strict=True)
    judged_by: list[str] = []


class _Choices(BaseModel):
    """The axes that are not settings of the method."""

    method: str = "vrb"
    user: str = "agenda"
    noise: float | None = Field(None, ge=0, le=1)
    demonstrations: int | None = Field(None, ge=1)


_ROW_KEYS = [*_Rows.model_fields, *_Choices.model_fields]


def read_plan(study: str | Path, changes: Mapping[str, Any] | None = None) -> Plan:
    """`study` is a file, or the name of one that ships with Rejoinder. `changes` apply to every cell."""
    path = _locate(study)
    data = read_toml(path)
    if astray := [key for key in data if key in _ROW_KEYS]:
        raise RejoinderError(f"{path}: {astray[0]} stands at the top. Put it under [common] or a [[grid]].")
    file = validated(_File, data, path)
    cells: list[Cell] = []
    for number, grid in enumerate(file.grid, 1):
        try:
            cells += _expand(file.common | grid | dict(changes or {}), MOST_CELLS - len(cells))
        except RejoinderError as error:
            raise RejoinderError(f"{path}: grid {number}: {error}") from None
    _require_distinct_rows(cells, path)
    task = file.task if file.task in ("town", "multiwoz") else str((path.parent / file.task).resolve())
    name = file.name or path.stem
    return Plan(name=name, description=file.description, task=task, cells=cells, references=file.references)


def _locate(study: str | Path) -> Path:
    shipped = {path.stem: path for path in sorted(BUILTIN.glob("*.toml"))}
    if Path(study).is_file():
        return Path(study)
    if str(study) not in shipped:
        raise RejoinderError(f"{study}: no such study. Name a TOML file, or one of: {', '.join(shipped)}.")
    return shipped[str(study)]


def _expand(grid: dict[str, Any], room: int) -> Iterator[Cell]:
    rows = validated(_Rows, grid, "bad value")
    axes = {k: v if isinstance(v, list) else [v] for k, v in grid.items() if k not in _Rows.model_fields}
    if empty := [key for key, values in axes.items() if not values]:
        raise RejoinderError(f"{empty[0]} is an empty list. Give it a value, or remove it.")
    if math.prod(map(len, axes.values())) > room:
        raise RejoinderError(f"the study has more than {MOST_CELLS:,} cells. Shorten its lists, or split it.")
    varied = [key for key, values in axes.items() if len(values) > 1 and key not in ("method", "user")]
    for values in product(*axes.values()):
        yield _cell(rows, dict(zip(axes, values, strict=True)), varied)


def _cell(rows: _Rows, point: dict[str, Any], varied: list[str]) -> Cell:
    everything = {"demonstrations": None} if point.get("demonstrations") == "all" else {}
    choices = validated(_Choices, point | everything, "bad value")
    for user in (choices.user, *rows.judged_by):
        if user not in USERS:
            raise RejoinderError(unknown("user", user, USERS))
    changed = {key: value for key, value in point.items() if key not in _Choices.model_fields}
    known = [*_ROW_KEYS, *type(settings_for(choices.method, {})).model_fields]
    if strange := [key for key in changed if key not in known]:
        raise RejoinderError(f"for {choices.method}, {unknown('key', strange[0], known)}")
    settings = settings_for(choices.method, changed).model_dump()
    training = choices.model_dump() | {"settings": settings}
    code = hashlib.sha256(orjson.dumps(training, option=orjson.OPT_SORT_KEYS)).hexdigest()[:8]
    parts = [choices.method.upper(), rows.label, *(f"{key}={point[key]}" for key in varied)]
    return Cell(
        name=", ".join(filter(None, parts)),
        group=rows.group or f"Trained with {choices.user}",
        seeds=rows.seeds,
        judged_by=rows.judged_by,
        given=choices.model_dump() | {key: settings[key] for key in changed},
        training=training,
        folder="".join(c if c.isalnum() else "-" for c in f"{choices.method}-{choices.user}-{code}"),
    )


def _require_distinct_rows(cells: list[Cell], path: Path) -> None:
    folders: dict[str, str] = {}
    for cell in cells:
        if folders.setdefault(cell.title, cell.folder) != cell.folder:
            raise RejoinderError(
                f'{path}: two different cells are called {cell.title}. Give one\'s grid a label = "...".'
            )
