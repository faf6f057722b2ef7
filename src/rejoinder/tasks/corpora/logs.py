"""Dialogues as people log them, in JSON Lines or ConvLab-3's unified format. See docs/tasks.md."""

import gzip
import hashlib
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from rejoinder.errors import RejoinderError, unknown
from rejoinder.tasks.corpus import Act, Dialogue, Split, Turn, Wish
from rejoinder.tasks.problems import MEGABYTES, MOST_DIALOGUES, MOST_TURNS, Problems, require_size, small_file
from rejoinder.tasks.values import as_text, loose, number_text

LEAST_TO_SHARE = 20
"""With fewer dialogues than this, none is held out."""
_SHARES: list[Any] = ["test", "selection"] + ["train"] * 8
_SPLITS: dict[str, Split] = {"train": "train", "training": "train", "test": "test"}
_SPLITS |= dict.fromkeys(("selection", "validation", "valid", "val", "dev"), "selection")
_SPEAKERS: dict[str, Any] = dict.fromkeys(("user", "usr", "customer"), "user")
_SPEAKERS |= dict.fromkeys(("system", "sys", "bot", "assistant", "agent"), "system")
CLOSINGS = {"thank", "thanks", "thankyou", "bye", "goodbye"}
_GOODBYE = "bye", "general", "none", "none"
_DAMAGE = OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError

Value = str | int | float | bool | None


class _Act(msgspec.Struct, gc=False):
    intent: str
    domain: str | None = None
    slot: str | None = None
    value: Value = None


class _Turn(msgspec.Struct, gc=False):
    speaker: str
    acts: list[list[Value] | _Act] | None = None
    text: str | None = None
    # The unified format's:
    dialogue_acts: dict[str, list[_Act]] = {}
    utterance: str = ""
    booked: dict[str, list[dict[str, Any]]] = {}


class _Wish(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    search: dict[str, Value] = {}
    request: list[str] = []
    book: dict[str, Value] = {}
    first: dict[str, Value] = {}


class _UnifiedGoal(msgspec.Struct, gc=False):
    inform: dict[str, dict[str, str]] = {}
    request: dict[str, dict[str, str]] = {}


class _Dialogue(msgspec.Struct, gc=False):
    turns: list[_Turn]
    goal: dict[str, Any] | None = None
    id: Value = None
    split: str | None = None
    booked: dict[str, Value] = {}
    # The unified format's:
    dialogue_id: Value = None
    data_split: str | None = None
    dataset: str = ""


class Logs(NamedTuple):
    dialogues: list[Dialogue]
    places: list[str]
    """Where each dialogue is, for messages."""
    notes: list[str]
    dataset: str
    """The name that the unified format gives."""


def read_logs(path: Path, problems: Problems, hold_out: bool = True) -> Logs:
    """The dialogues that can be read; the others are added to `problems`."""
    dialogues, places, dataset, has_splits = [], [], "", False
    decoder, before = msgspec.json.Decoder(_Dialogue), len(problems)
    for place, record in _records(path):
        try:
            raw = decoder.decode(record)
            dialogues.append(_dialogue(raw))
        except (ValueError, RecursionError, msgspec.DecodeError) as error:
            advice = ' Give one dialogue a line, as {"turns": [...]}.' * isinstance(
                error, msgspec.DecodeError
            )
            problems.append(f"{place}: {str(error).rstrip('.')}.{advice}")
            continue
        places.append(place)
        dataset, has_splits = raw.dataset, has_splits or bool(raw.split or raw.data_split)
    if len(problems) == before and not any(turn.acts for each in dialogues for turn in each.turns):
        problems.append(
            f'{path}: no dialogue with acts. Give each turn "acts": [[intent, domain, slot, value], ...].'
        )
    notes = _mark_closings(dialogues)
    if hold_out and dialogues and not has_splits:
        notes.append(_hold_out(dialogues))
    return Logs(dialogues, places, notes, dataset)


def zipped_files(path: Path) -> dict[str, bytes]:
    """The files of an archive, by their names without folders."""
    try:
        with zipfile.ZipFile(small_file(path, "log")) as archive:
            members = [
                m for m in archive.infolist() if not (m.is_dir() or Path(m.filename).name.startswith("."))
            ]
            require_size(sum(member.file_size for member in members), "log", f"{path}, unpacked")
            return {Path(member.filename).name: archive.read(member) for member in members}
    except _DAMAGE as error:
        raise RejoinderError(f"{path}: not a whole zip file ({error}). Replace it.") from None


def _content(path: Path) -> bytes:
    if path.suffix.lower() == ".zip":
        if (data := zipped_files(path).get("dialogues.json")) is None:
            raise RejoinderError(
                f"{path}: holds no dialogues.json. Name a data.zip in ConvLab-3's unified format."
            )
        return data
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(small_file(path, "log"), "rb") as file:
            data = file.read(MEGABYTES["log"] * 10**6 + 1)
    except _DAMAGE as error:
        raise RejoinderError(f"{path}: cannot be read ({error}). Restore it.") from None
    require_size(len(data), "log", f"{path}, unpacked")
    return data


def _records(path: Path) -> Iterator[tuple[str, Any]]:
    """Each dialogue's place and JSON, from lines or from one array."""
    data = _content(path).removeprefix(b"\xef\xbb\xbf")
    if b"\0" in data[:4]:
        raise RejoinderError(f"{path}: not UTF-8. Save the file as UTF-8.")
    records: list[Any]
    if data[:1000].lstrip().startswith(b"["):
        try:
            unit, records = "dialogue", msgspec.json.decode(data, type=list[msgspec.Raw])
        except (msgspec.DecodeError, RecursionError) as error:
            raise RejoinderError(f"{path}: not one JSON array of dialogues ({error}). Mend it.") from None
    else:
        unit, records = "line", [line.strip() for line in data.splitlines()]
    if sum(map(bool, records)) > MOST_DIALOGUES:
        raise RejoinderError(f"{path}: more than {MOST_DIALOGUES:,} dialogues, which is the limit. Split it.")
    return ((f"{path}, {unit} {number}", record) for number, record in enumerate(records, 1) if record)


def _dialogue(raw: _Dialogue) -> Dialogue:
    if len(raw.turns) > MOST_TURNS:
        raise ValueError(f"{len(raw.turns):,} turns, and a dialogue may have {MOST_TURNS}. Split it")
    split = loose(raw.split or raw.data_split or "train")
    if split not in _SPLITS:
        raise ValueError(unknown("split", split, ("train", "selection", "test")))
    turns = [_turn(turn) for turn in raw.turns]
    booked = {domain: _text(label) for domain, label in raw.booked.items()}
    if raw.data_split:
        goal = _unified_goal(msgspec.convert(raw.goal or {}, _UnifiedGoal), turns)
        for turn in raw.turns:  # an entity's label stands first, beside the booking's reference
            for domain, made in turn.booked.items():
                if labels := [text for each in made[-1:] for key, text in each.items() if key != "reference"]:
                    booked[domain] = str(labels[0])
    else:
        goal = {domain: _wish(domain, wish) for domain, wish in (raw.goal or {}).items()}
    return Dialogue(turns, goal, _text(raw.dialogue_id if raw.id is None else raw.id), _SPLITS[split], booked)


def _turn(raw: _Turn) -> Turn:
    if (speaker := _SPEAKERS.get(loose(raw.speaker))) is None:
        raise ValueError(unknown("speaker", raw.speaker, ("user", "system")))
    acts = [*(raw.acts or ()), *(act for group in raw.dialogue_acts.values() for act in group)]
    return Turn(speaker, list(map(_act, acts)), raw.text or raw.utterance)


def _act(raw: list[Value] | _Act) -> Act:
    parts = list(msgspec.structs.astuple(raw)) if isinstance(raw, _Act) else raw
    if not 1 <= len(parts) <= 4:
        raise ValueError(f"an act has {len(parts)} parts. Write it as [intent, domain, slot, value]")
    intent, domain, slot, value = [*map(_text, parts), "", "", ""][:4]
    return (
        intent,
        domain or "general",
        slot or "none",
        value or ("?" if loose(intent) == "request" else "none"),
    )


def _text(value: Value) -> str:
    return number_text(value) if isinstance(value, float) else as_text(value)


def _wish(domain: str, given: Any) -> Wish:
    try:
        raw = msgspec.convert(given, _Wish)
    except msgspec.ValidationError as error:
        raise ValueError(f"goal of {domain}: {error}. Its keys are search, request, book and first") from None
    search, book, first = (
        {slot: text for slot, value in part.items() if (text := _text(value))}
        for part in (raw.search, raw.book, raw.first)
    )
    return Wish(search, raw.request, book, first)


def _unified_goal(raw: _UnifiedGoal, turns: list[Turn]) -> dict[str, Wish]:
    """There "a|b" means "try a, settle for b". The conversation gives the order of the domains."""
    domains = list(raw.inform | raw.request)
    raised = [act[1] for turn in turns for act in turn.acts] + domains
    goal = {}
    for domain in sorted(domains, key=raised.index):
        goal[domain] = wish = Wish(request=list(raw.request.get(domain, {})))
        for slot, text in raw.inform.get(domain, {}).items():
            first, final = text.split("|")[0], text.split("|")[-1]
            if final:
                (wish.book if slot.startswith("book ") else wish.search)[slot] = final
            if first != final:
                wish.first[slot] = first or "dontcare"
    return goal


def _mark_closings(dialogues: list[Dialogue]) -> list[str]:
    """Where no user ever takes leave in acts, a last exchange without acts is the leave-taking."""
    intents = {
        act[0] for each in dialogues for turn in each.turns if turn.speaker == "user" for act in turn.acts
    }
    if CLOSINGS.intersection(map(loose, intents)):
        return []
    endings = [each.turns[-2:] for each in dialogues if len(each.turns) > 2]
    silent = [(user, system) for user, system in endings if user.speaker == "user" and not user.acts]
    for user, system in silent:
        user.acts, system.acts = [_GOODBYE], system.acts or [_GOODBYE]
    note = (
        f"The logs have no thank or bye acts, so {len(silent):,} last user turns without acts count as "
        "goodbyes."
    )
    return [note] * bool(silent)


def _hold_out(dialogues: list[Dialogue]) -> str:
    """Split by a hash of each dialogue's id, or else of its turns, so that more logs move none."""
    if len(dialogues) < LEAST_TO_SHARE:
        return f"The logs name no splits and have under {LEAST_TO_SHARE} dialogues, so none is held out."
    for dialogue in dialogues:
        digest = hashlib.sha256(msgspec.json.encode(dialogue.id or dialogue.turns)).digest()
        dialogue.split = _SHARES[int.from_bytes(digest[:4]) % len(_SHARES)]
    selection, test = (sum(each.split == split for each in dialogues) for split in ("selection", "test"))
    return (
        f"The logs name no splits, so {selection:,} dialogues are held out to select on and {test:,} to "
        "test on."
    )
