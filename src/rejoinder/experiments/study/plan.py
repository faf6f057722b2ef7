"""A study's file, and the cells that its grids stand for."""

import hashlib
import math
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any, Literal, NamedTuple

import orjson
from pydantic import BaseModel, ConfigDict, Field

from rejoinder.dialogue.environment.errors import CheckedNoise, Noise
from rejoinder.dialogue.users import USERS, user_class
from rejoinder.errors import RejoinderError, unknown, validated
from rejoinder.files import read_toml
from rejoinder.learn.methods import method_entry, settings_for
from rejoinder.runs.folder import RULES_VERSION

BUILTIN = Path(__file__).with_name("builtin")
MOST_CELLS = MOST_SEEDS = 10_000
_CONTROL_SEEDS = 5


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


class Conditions(NamedTuple):
    """What two policies must share for their scores to be compared."""

    user: str
    rules: str
    noise: Noise | None
    """In training, and in the noisy scores. None is `train`'s default."""

    @property
    def label(self) -> str:
        return self.user if self.rules == "guided" else f"{self.user}, {self.rules} rules"

    @property
    def folder(self) -> str:
        """Of the controls. They neither learn nor read the stale bits, so `paper` shares those of `bare`."""
        rules = "bare" if self.rules == "paper" else self.rules
        return _plain(f"{self.user}-{rules}-{'default' if self.noise is None else self.noise}")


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
    def conditions(self) -> Conditions:
        return Conditions(self.user, self.training.get("rules", "guided"), self.training["noise"])

    @property
    def title(self) -> str:
        return f"{self.name} ({self.conditions.label})"


class Plan(BaseModel):
    name: str
    description: str
    task: str
    cells: list[Cell]
    references: list[Reference]
    controls: bool = False
    """Whether untrained policies are scored beside the cells."""


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = ""
    description: str = ""
    task: str = "town"
    common: dict[str, Any] = {}
    grid: list[dict[str, Any]] = Field(min_length=1)
    references: list[Reference] = []
    controls: bool = True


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
    rules: Literal["guided", "bare", "paper"] = "guided"
    noise: CheckedNoise | None = None
    demonstrations: int | None = Field(None, ge=1)


_ROW_KEYS = [*_Rows.model_fields, *_Choices.model_fields]


def read_plan(study: str | Path, changes: Mapping[str, Any] | None = None, controls: bool = True) -> Plan:
    """`study` is a file, or the name of one that ships with Rejoinder. `changes` apply to every cell.

    `controls` holds where the file does not say.
    """
    path = _locate(study)
    data = read_toml(path)
    if astray := [key for key in data if key in _ROW_KEYS]:
        raise RejoinderError(f"{path}: {astray[0]} stands at the top. Put it under [common] or a [[grid]].")
    file = validated(_File, {"controls": controls} | data, path)
    cells: list[Cell] = []
    for number, grid in enumerate(file.grid, 1):
        try:
            cells += _expand(file.common | grid | dict(changes or {}), MOST_CELLS - len(cells))
        except RejoinderError as error:
            raise RejoinderError(f"{path}: grid {number}: {error}") from None
    cells += _without_estimator(cells) if file.controls else []
    _require_distinct_rows(cells, path)
    task = file.task if file.task in ("town", "multiwoz") else str((path.parent / file.task).resolve())
    return Plan.model_validate(dict(file) | {"name": file.name or path.stem, "task": task, "cells": cells})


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
    varied = [
        key for key, values in axes.items() if len(values) > 1 and key not in ("method", "user", "rules")
    ]
    for values in product(*axes.values()):
        yield _cell(rows, dict(zip(axes, values, strict=True)), varied)


def _cell(rows: _Rows, point: dict[str, Any], varied: list[str]) -> Cell:
    everything = {"demonstrations": None} if point.get("demonstrations") == "all" else {}
    choices = validated(_Choices, point | everything, "bad value")
    for user in {choices.user, *rows.judged_by} - USERS.keys():
        user_class(user)
    changed = {key: value for key, value in point.items() if key not in _Choices.model_fields}
    try:
        settings = settings_for(choices.method, changed).model_dump()
    except RejoinderError:
        known = [*_ROW_KEYS, *method_entry(choices.method)[1].model_fields]
        if strange := [key for key in changed if key not in known]:
            raise RejoinderError(f"for {choices.method}, {unknown('key', strange[0], known)}") from None
        raise
    # Guided rules go unsaid, as they did in studies from before there were others.
    chosen = choices.model_dump(exclude={"rules"} if choices.rules == "guided" else None)
    training = chosen | {"settings": settings}
    version = {"rules_version": RULES_VERSION} if choices.rules == "bare" else {}
    code = hashlib.sha256(orjson.dumps(training | version, option=orjson.OPT_SORT_KEYS)).hexdigest()[:8]
    method = choices.method if ":" in choices.method else choices.method.upper()
    return Cell(
        name=", ".join(filter(None, [method, rows.label, *(f"{key}={point[key]}" for key in varied)])),
        group=rows.group or f"Trained with {Conditions(choices.user, choices.rules, None).label}",
        seeds=rows.seeds,
        judged_by=rows.judged_by,
        given=chosen | {key: settings.get(key, value) for key, value in changed.items()},
        training=training,
        folder=_plain(f"{choices.method}-{choices.user}-{code}"),
    )


def _without_estimator(cells: list[Cell]) -> list[Cell]:
    """For each set of conditions that lacks this control, its first VRB (or GDPL) with a constant reward."""
    controlled = {cell.conditions for cell in cells if cell.training["settings"].get("reward") == "constant"}
    added = []
    for cell in sorted(cells, key=lambda cell: cell.training["method"] != "vrb"):
        if cell.training["method"] in ("vrb", "gdpl") and cell.conditions not in controlled:
            controlled.add(cell.conditions)
            rows = _Rows(group=cell.group, seeds=min(cell.seeds, _CONTROL_SEEDS), judged_by=cell.judged_by)
            control = _cell(rows, cell.given | {"reward": "constant"}, [])
            added.append(control.model_copy(update={"name": f"{cell.name}, no estimator"}))
    return added


def _plain(text: str) -> str:
    return "".join(letter if letter.isalnum() else "-" for letter in text)


def _require_distinct_rows(cells: list[Cell], path: Path) -> None:
    folders: dict[str, str] = {}
    for cell in cells:
        if folders.setdefault(cell.title, cell.folder) != cell.folder:
            raise RejoinderError(
                f'{path}: two different cells are called {cell.title}. Give one\'s grid a label = "...".'
            )
