"""The loader of MultiWOZ 2.1 with ConvLab-2's user acts: the one module that knows that corpus."""

import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import msgspec

from rejoinder.errors import RejoinderError, validated
from rejoinder.files import cache_folder, digest, parse_json, read_bytes, read_toml
from rejoinder.tasks.corpora.download import fetch
from rejoinder.tasks.corpus import Dialogue, Split, Turn, Wish
from rejoinder.tasks.goals import drop_needless_fallbacks, encode_goals
from rejoinder.tasks.schema.definition import TaskSchema
from rejoinder.tasks.tables.files import Table, table_from_rows
from rejoinder.tasks.task import Task

SOURCE = "https://raw.githubusercontent.com/thu-coai/ConvLab-2/b014b81fcb1ff74f54681917eee39c14c87af3e5/data/multiwoz"
BLOB_IDS = {
    "train.json.zip": "ab9c65bb433f0a344494d28874f31e4916ab0efd",
    "val.json.zip": "7219d88a7c1dd6822c299d030233ed2ecef523ba",
    "test.json.zip": "992547e1533b907a5fb876279c50d1887f945fa9",
    "db/attraction_db.json": "9e598911fa211587930abab0b8dfb2e60570e258",
    "db/hospital_db.json": "f8873e34de42b857c746266e1ff10dc52b872b29",
    "db/hotel_db.json": "09729f1d32eef4f1fe94bac5d873ec6189302dcb",
    "db/police_db.json": "e040cec446bbd98d1a145d4a0a49d487c7623fdf",
    "db/restaurant_db.json": "58ed562b1f87aba62d9e40fa5c909e1ff470a6f2",
    "db/train_db.json": "050d9f184809d69d32d5f2f4996905609b176b55",
}
_SHARED = {
    "hospital_db.json": {"address": "hills rd , cambridge", "postcode": "cb20qq"},
    "police_db.json": {"postcode": "cb11jg"},
}
_SWITCHBOARD = {"department": "switchboard", "phone": "01223245151"}
"""The first row, and so the one that is told where no department is named."""
_BOOKING_FLAGS = ("invalid", "pre_invalid")


class _Book(msgspec.Struct, gc=False):
    booked: list[dict[str, Any]] = []


class _Belief(msgspec.Struct, gc=False):
    book: _Book


class _Turn(msgspec.Struct, gc=False):
    text: str
    dialog_act: dict[str, list[tuple[str, str]]] = {}
    metadata: msgspec.Raw = msgspec.Raw(b"{}")  # most of the file, and only the last turn's is read


class _Dialogue(msgspec.Struct, gc=False):
    goal: dict[str, Any]
    log: list[_Turn]


def load_multiwoz(folder: Path | None = None) -> Task:
    """Read the corpus from `folder`, or from the cache, downloading what that lacks."""
    if folder is None:
        folder = cache_folder() / "multiwoz"
        fetch(os.environ.get("REJOINDER_MULTIWOZ_URL", SOURCE), BLOB_IDS, folder)
    path = Path(__file__).parents[1] / "builtin" / "multiwoz.toml"
    schema = validated(TaskSchema, read_toml(path), path)
    for name in BLOB_IDS:
        if name != "train.json.zip" and not (folder / name).is_file():
            raise RejoinderError(
                f"{folder / name}: missing. Add it, or leave out --data to download MultiWOZ."
            )
    tables = {
        name: corpus_table(read_bytes(folder / part.table), folder / part.table, part.columns)
        for name, part in schema.domains.items()
        if part.table
    }

    notes, dialogues = [], _read_split(folder / "val.json.zip", "selection", schema)
    if (folder / "train.json.zip").exists():
        dialogues += _read_split(folder / "train.json.zip", "train", schema)
    else:
        learning = [dialogue for number, dialogue in enumerate(dialogues) if number % 10 != 9]
        for dialogue in learning:
            dialogue.split = "train"
        notes.append(
            f"No train.json.zip: the validation split takes its place ({len(learning)} dialogues to learn "
            f"from, {len(dialogues) - len(learning)} to select on)."
        )
    dialogues += _read_split(folder / "test.json.zip", "test", schema)
    hashes = {name: digest(folder / name) for name in BLOB_IDS if (folder / name).exists()}
    task = Task(schema, tables, dialogues, notes, hashes)
    task.notes.append(_mending_note(task))
    return task


def corpus_table(content: bytes, path: Path, columns: list[str]) -> Table:
    """One of the corpus's tables, with what its dialogues tell and some copies of it lack."""
    rows = parse_json(content, path)
    if isinstance(rows, list) and (shared := _SHARED.get(path.name)):
        first = [_SWITCHBOARD] * (path.name == "hospital_db.json")
        rows = [shared | row if isinstance(row, dict) else row for row in first + rows]
    return table_from_rows(rows, columns, str(path))


def _read_split(path: Path, split: Split, schema: TaskSchema) -> list[Dialogue]:
    try:
        with zipfile.ZipFile(path) as archive:
            raw = msgspec.json.decode(archive.read(path.stem), type=dict[str, _Dialogue])
        return [_convert(name, dialogue, split, schema) for name, dialogue in raw.items()]
    except (OSError, EOFError, LookupError, zipfile.BadZipFile, zlib.error, msgspec.DecodeError) as error:
        raise RejoinderError(
            f"{path}: not a whole split of MultiWOZ ({error}). "
            "Replace it, or leave out --data to download it."
        ) from None


def _convert(name: str, raw: _Dialogue, split: Split, schema: TaskSchema) -> Dialogue:
    turns = []
    for number, turn in enumerate(raw.log):
        heads = ((*head.partition("-")[::2], pairs) for head, pairs in turn.dialog_act.items())
        acts = [(intent, domain, slot, value) for domain, intent, pairs in heads for slot, value in pairs]
        turns.append(Turn("system" if number % 2 else "user", acts, turn.text))

    # The goal's keys are in no order, so the conversation gives it. A taxi between two places comes last.
    raised = [act[1] for turn in turns for act in turn.acts] + list(schema.domains)
    domains = sorted((domain for domain in schema.domains if raw.goal.get(domain.lower())), key=raised.index)
    domains.sort(key=lambda domain: bool(schema.domains[domain].takes))
    goal = {domain: _wish(raw.goal[domain.lower()], schema.domains[domain].table) for domain in domains}

    beliefs = msgspec.json.decode(raw.log[-1].metadata, type=dict[str, _Belief])
    booked = {}
    for domain, part in schema.domains.items():
        bookings = beliefs[domain.lower()].book.booked if domain.lower() in beliefs else []
        if bookings and part.label_slot in bookings[-1]:  # the last booking is the one that stands
            booked[domain] = bookings[-1][part.label_slot]
    return Dialogue(turns, goal, name, split, booked)


def _wish(raw: dict[str, Any], table: str | None) -> Wish:
    info, request = raw.get("info", {}), list(raw.get("reqt", []))
    if table is None:
        return Wish(book=info, request=request)
    book = {slot: value for slot, value in raw.get("book", {}).items() if slot not in _BOOKING_FLAGS}
    tried = raw.get("fail_info") or info
    first = dict.fromkeys(info, "dontcare") | tried | (raw.get("fail_book", {}) if book else {})
    return Wish(info, request, book, {s: v for s, v in first.items() if v != (info | book).get(s)})


def _mending_note(task: Task) -> str:
    goals = [dialogue.goal for dialogue in task.dialogues]
    dropped = drop_needless_fallbacks(task, encode_goals(task, goals))
    others = {other for others in task.schema.synonyms.values() for other in others}
    mapped = sum(value in others for goal in goals for w in goal.values() for value in w.search.values())
    return (
        f"In the corpus's goals, {dropped} first choices that do match a row were dropped, "
        f"and {mapped} values were mapped to the tables' spellings."
    )
