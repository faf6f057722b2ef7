"""How often a user's acts are misunderstood, and with what confidence: by the reader, or all alike."""

from functools import cache
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec
import numpy as np
import pydantic

from rejoinder.arrays.shapes import Array, Bool, Float, Int
from rejoinder.dialogue import acts as user
from rejoinder.errors import RejoinderError
from rejoinder.tasks.task import Field, Task

Noise = float | Literal["reader"]
"""The reader's own errors, or the chance that any act suffers."""
Chance = Annotated[float, pydantic.Field(ge=0, le=1)]
CheckedNoise = Chance | Literal["reader"]
READER: Noise = "reader"
MEASURED = Path(__file__).with_name("reader_errors.json")
"""`rejoinder reader errors --out` writes it."""
HARD_SHARE = 0.5
"""Of a training user's messages, those that are as hard to read as the measured ones. The rest are plain."""

KINDS = ("name", "category", "yes or no", "number", "time", "day", "personal")
"""Of slot."""
MISTAKES = ("wrong_value", "wrong_operator", "wrong_slot", "spurious")
OTHER_ACTS = {
    "requests": (user.Request,), "opens": (user.Open,), "picks": (user.Suggest,), "another": (user.Another,),
    "declines": (user.Decline,), "books": (user.Book,), "selects": (user.Select,), "shows": (user.Show,),
    "adds": (user.Book,), "cancels": (user.Cancel,), "closes": (user.Thank, user.Bye),
    "affirms": (user.Affirm,), "negates": (user.Negate,),
}  # fmt: skip
"""The parts of a `UserTurn` that have no value, and their typed acts."""
QUANTILES = 256
_GROUPED = {"text": "category", "list": "category", "date": "day", "weekday": "day"}
_GROUPED |= dict.fromkeys(("email", "phone", "person"), "personal")


class SlotErrors(NamedTuple):
    """Shares of the values that were said, but for `spurious`, which is of the slots that went unsaid."""

    said: int
    dropped: float
    wrong_value: float
    wrong_operator: float
    wrong_slot: float
    spurious: float


class ReaderErrors(msgspec.Struct):
    messages: int
    slots: dict[str, SlotErrors]
    """By kind."""
    lost_acts: dict[str, float]
    flagged_if_dropped: float
    """The share of the messages with a dropped value in which some words are quoted back."""
    flagged_otherwise: float
    confidences: dict[str, list[float]]
    """Evenly spaced quantiles, for each of `MISTAKES` and for "right KIND"."""


class Errors(NamedTuple):
    """The chances of a task's errors, as the simulator draws them."""

    fates: Float[Array, "4 fields"]
    """Summed in turn: a value is dropped, or gets a wrong value, operator or slot."""
    spurious: Float[Array, " fields"]
    lost_acts: Float[Array, " other_acts"]
    flagged: Float[Array, " 2"]
    """Some words are not understood: in a turn that lost no value, and in one that did."""
    confidences: Float[Array, " rows*quantiles"]
    """A row for each of `MISTAKES`, and then for the right values of each of `KINDS`."""
    row_if_right: Int[Array, " fields"]
    is_noisy: Bool[Array, ""]
    in_chat: Bool[Array, ""]
    """Users type, so a chat's limits hold, and they expect no errors. Others know that the line is bad."""
    exposure: Float[Array, ""]
    """The share of turns that are open to these errors. Below 1 it is a mean, as users then differ."""


def kind_of(each: Field) -> str:
    return "name" if each is each.domain.label else _GROUPED.get(each.kind, each.kind)


def noise_in_words(noise: Noise) -> str:
    if noise == READER:
        return "the reader's errors"
    return f"noise {noise:g}" if noise else "no noise"


def errors_of(task: Task, noise: Noise, training: bool = False) -> Errors:
    if noise == READER:
        return _of_reader(task, reader_errors(), HARD_SHARE if training else 1)
    if isinstance(noise, str) or not 0 <= noise <= 1:
        raise RejoinderError(f"noise is {noise}. It is a chance, from 0 to 1, or else reader.")
    return _uniform(len(task.fields), noise)


@cache
def reader_errors() -> ReaderErrors:
    return msgspec.json.decode(MEASURED.read_bytes(), type=ReaderErrors)


def _of_reader(task: Task, measured: ReaderErrors, exposure: float) -> Errors:
    kinds = [kind_of(each) for each in task.fields]
    rates = np.array([measured.slots[kind][1:] for kind in kinds]).T
    is_informable = np.arange(len(kinds)) < task.informable
    rows = [measured.confidences[name] for name in (*MISTAKES, *(f"right {kind}" for kind in KINDS))]
    return _as_arrays(
        fates=rates[:-1].cumsum(0),
        spurious=rates[-1] * is_informable,
        lost_acts=[measured.lost_acts[name] for name in OTHER_ACTS],
        flagged=[measured.flagged_otherwise, measured.flagged_if_dropped],
        confidences=[np.repeat(row, QUANTILES // len(row)) for row in rows],
        row_if_right=[len(MISTAKES) + KINDS.index(kind) for kind in kinds],
        is_noisy=True,
        in_chat=True,
        exposure=exposure,
    )


def _uniform(fields: int, chance: float) -> Errors:
    """A value is as often dropped as wrong. Confidences are Beta(2, 1) if wrong, and Beta(8, 1) if right."""
    places = (np.arange(QUANTILES) + 0.5) / QUANTILES
    return _as_arrays(
        fates=np.outer([chance / 2, chance, chance, chance], np.ones(fields)),
        spurious=np.zeros(fields),
        lost_acts=[chance] * len(OTHER_ACTS),
        flagged=[0, 0],
        confidences=[places ** (1 / 2)] * len(MISTAKES) + [places ** (1 / 8)] * len(KINDS),
        row_if_right=[len(MISTAKES)] * fields,
        is_noisy=chance > 0,
        in_chat=False,
        exposure=1,
    )


def _as_arrays(**parts: object) -> Errors:
    """Of the same types and shapes whatever the noise, so that one compiled program serves all."""
    types = {"row_if_right": np.int32, "is_noisy": bool, "in_chat": bool}
    arrays = {name: np.array(part, types.get(name, np.float32)) for name, part in parts.items()}
    return Errors(**arrays | {"confidences": arrays["confidences"].ravel()})
