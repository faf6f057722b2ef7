"""The files of the Schema-Guided Dialogue data set, as its authors give them or in ConvLab-3's format."""

import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePath
from typing import NamedTuple, TypeVar

import msgspec

from rejoinder.errors import RejoinderError
from rejoinder.files import read_bytes

MOST_MEGABYTES = 2000
"""Of one file, unpacked."""
_SPLITS = ("train", "dev", "test")
Decoded = TypeVar("Decoded")


class Intent(msgspec.Struct):
    name: str
    is_transactional: bool
    required_slots: list[str]
    optional_slots: dict[str, str]
    """With their defaults."""
    result_slots: list[str]

    @property
    def parameters(self) -> list[str]:
        return [*self.required_slots, *self.optional_slots]


class Slot(msgspec.Struct):
    name: str = ""
    description: str = ""
    possible_values: list[str] = []


class Service(msgspec.Struct):
    service_name: str
    slots: list[Slot]
    intents: list[Intent]
    description: str = ""


class LabelledAct(msgspec.Struct, gc=False):
    act: str
    slot: str
    canonical_values: list[str]
    values: list[str] = []
    """As they were said."""


class Call(msgspec.Struct, gc=False):
    method: str
    parameters: dict[str, str]


class Frame(msgspec.Struct, gc=False):
    service: str
    actions: list[LabelledAct]
    service_call: Call | None = None
    service_results: list[dict[str, str]] = []


class SgdTurn(msgspec.Struct, gc=False):
    speaker: str
    utterance: str
    frames: list[Frame]


class SgdDialogue(msgspec.Struct, gc=False):
    dialogue_id: str
    services: list[str]
    turns: list[SgdTurn]


class Sgd(NamedTuple):
    services: dict[str, Service]
    splits: dict[str, list[SgdDialogue]]
    """Those of train, dev and test that are there."""


class _UnifiedAct(msgspec.Struct, gc=False):
    intent: str
    domain: str
    slot: str
    value: str | None = None


class _UnifiedTurn(msgspec.Struct, gc=False):
    speaker: str
    utterance: str
    dialogue_acts: dict[str, list[_UnifiedAct]]
    service_call: dict[str, Call] = {}
    db_results: dict[str, list[dict[str, str]]] = {}


class _UnifiedDialogue(msgspec.Struct, gc=False):
    data_split: str
    dialogue_id: str
    domains: list[str]
    turns: list[_UnifiedTurn]


class _UnifiedDomain(msgspec.Struct):
    slots: dict[str, Slot]
    active_intents: list[Intent]
    description: str = ""


class _Ontology(msgspec.Struct):
    domains: dict[str, _UnifiedDomain]


def is_unified_sgd(path: Path) -> bool:
    """Whether a data.zip or dialogues.json has SGD's ontology, the only one with services' intents."""
    ontologies = (read for name, read in _files(path).items() if name.name == "ontology.json")
    return any(b'"active_intents"' in read() for read in ontologies)


def read_sgd(path: Path) -> Sgd:
    """`path` is a folder or a zip file that holds train/, dev/ and test/, or the unified format's files."""
    files, corpus = _files(path), Sgd({}, defaultdict(list))

    def decoded(pattern: str, kind: type[Decoded]) -> Iterator[Decoded]:
        for name in sorted(name for name in files if name.match(pattern) and "sgd_x" not in name.parts):
            try:
                yield msgspec.json.decode(files[name](), type=kind)
            except (msgspec.DecodeError, RecursionError) as error:
                raise RejoinderError(f"{path}: {name} is not a file of SGD ({error}). Replace it.") from None

    for split in _SPLITS:
        for services in decoded(f"{split}/schema.json", list[Service]):
            corpus.services.update({service.service_name: service for service in services})
        for dialogues in decoded(f"{split}/dialogues_*.json", list[SgdDialogue]):
            corpus.splits[split] += dialogues
    for ontology in decoded("ontology.json", _Ontology):
        for name, part in ontology.domains.items():
            slots = [msgspec.structs.replace(slot, name=key) for key, slot in part.slots.items()]
            corpus.services[name] = Service(name, slots, part.active_intents, part.description)
    for unified in decoded("dialogues.json", list[_UnifiedDialogue]):
        for each in unified:
            corpus.splits[each.data_split.replace("validation", "dev")].append(_from_unified(each))
    if not (corpus.services and corpus.splits):
        raise RejoinderError(
            f"{path}: not SGD. Name the folder or zip file that holds train/schema.json and its dialogues."
        )
    return Sgd(corpus.services, dict(corpus.splits))


def _files(path: Path) -> dict[PurePath, Callable[[], bytes]]:
    """A way to read each JSON file of a zip file, of a folder and the zip files in it, or beside `path`."""
    if not path.exists():
        raise RejoinderError(f"{path}: no such file or folder. Check the path.")
    if path.suffix.lower() == ".zip":
        return {PurePath(name): partial(_unzipped, path, name) for name in _zipped_names(path)}
    found = [*path.glob("*.json"), *path.glob("*/*.json")] if path.is_dir() else path.parent.glob("*.json")
    files: dict[PurePath, Callable[[], bytes]] = {file: partial(read_bytes, file) for file in found}
    return files or next(map(_files, sorted(path.glob("*.zip"))), {})


def _zipped_names(path: Path) -> list[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if member.filename.endswith(".json")]
    except (OSError, zipfile.BadZipFile) as error:
        raise RejoinderError(f"{path}: not a whole zip file ({error}). Replace it.") from None
    if any(member.file_size > MOST_MEGABYTES * 10**6 for member in members):
        raise RejoinderError(f"{path}: a file in it may take {MOST_MEGABYTES:,} MB, unpacked. Trim it.")
    return [member.filename for member in members if not member.filename.startswith("__MACOSX/")]


def _unzipped(path: Path, name: str) -> bytes:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.read(name)
    except (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile) as error:
        raise RejoinderError(f"{path}: not a whole zip file ({error}). Replace it.") from None


def _from_unified(raw: _UnifiedDialogue) -> SgdDialogue:
    """That format keeps values only as they were said. A call shows what the last of each meant."""
    turns, topic = [], "".join(raw.domains[:1])
    said: dict[tuple[str, str], LabelledAct] = {}
    for turn in raw.turns:
        frames: dict[str, Frame] = {}
        acts = [act for group in turn.dialogue_acts.values() for act in group]
        for act in sorted(acts, key=lambda act: not act.domain):
            topic = act.domain or topic
            is_intent = act.intent in ("inform_intent", "offer_intent")
            slot, value = ("intent", act.slot) if is_intent else (act.slot, act.value)
            values = [value] if value else []
            labelled = LabelledAct(act.intent.upper(), slot, values, values)
            frames.setdefault(topic, Frame(topic, [])).actions.append(labelled)
            if value and turn.speaker == "user" and act.intent == "inform":
                said[topic, slot] = labelled
        for name, call in turn.service_call.items():
            frame = frames.setdefault(name, Frame(name, []))
            frame.service_call, frame.service_results = call, turn.db_results.get(name, [])
            for slot, value in call.parameters.items():
                if last := said.pop((name, slot), None):
                    last.canonical_values = [value]
        turns.append(SgdTurn(turn.speaker.upper(), turn.utterance, list(frames.values())))
    return SgdDialogue(raw.dialogue_id, raw.domains, turns)
