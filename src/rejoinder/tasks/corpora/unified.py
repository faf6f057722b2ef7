"""A whole task from a data set in ConvLab-3's unified format. Its schema is read off the data."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import msgspec

from rejoinder.errors import RejoinderError, validated
from rejoinder.files import digest, read_bytes, read_toml
from rejoinder.tasks.corpora.logs import Logs, read_logs, zipped_files
from rejoinder.tasks.corpora.multiwoz import corpus_table
from rejoinder.tasks.corpora.unknown_names import acts_of, drop_unknown_names
from rejoinder.tasks.corpus import Dialogue
from rejoinder.tasks.problems import Problems, small_file, some
from rejoinder.tasks.schema.definition import RESERVED_SLOTS, TaskSchema
from rejoinder.tasks.schema.drafting import guess_comparison, guess_label
from rejoinder.tasks.tables.files import SUFFIXES, Table, parse_table
from rejoinder.tasks.task import Task
from rejoinder.tasks.values import is_dont_care, looks_like_time, loose

_MULTIWOZ = Path(__file__).parents[1] / "builtin" / "multiwoz.toml"
_DETAIL = "book "
_MOST_VALUES = 30


class _Ontology(msgspec.Struct):
    state: dict[str, dict[str, Any]] = {}


def load_unified(path: Path, data: Path | None = None) -> Task:
    """`path` is a data.zip or its dialogues.json. The tables are in it or beside it, or else in `data`."""
    problems = Problems()
    logs = read_logs(path, problems)
    problems.raise_any()
    files = _files(path, data)
    if is_multiwoz := logs.dataset.startswith("multiwoz"):  # its schema says what the data cannot show
        described = read_toml(_MULTIWOZ)["domains"]
        document = read_toml(_MULTIWOZ) | {"domains": _with_files(described, files)}
    else:
        document = {"domains": _guess_domains(logs, files, _state(files, path))}
    if not any("table" in part for part in document["domains"].values()):
        raise RejoinderError(
            f"{path}: no table has the slots of its dialogues. Add one for each domain, such as "
            "data/hotel_db.json, or name their folder with --data."
        )
    schema = validated(TaskSchema, document | {"name": logs.dataset or path.stem}, path)
    tables = {
        name: corpus_table(files[part.table], Path(part.table), part.columns)
        if is_multiwoz
        else parse_table(files[part.table], part.table, part.columns)
        for name, part in schema.domains.items()
        if part.table
    }
    dropped = drop_unknown_names(schema, logs)
    left_out = some((f"{each.name} ({each.uses:,})" for each in dropped), 12)
    notes = logs.notes + [f"No table has these, so their uses are left out: {left_out}."] * bool(dropped)
    return Task(schema, tables, logs.dialogues, notes, {path.name: digest(path)})


def _files(path: Path, data: Path | None) -> dict[str, bytes]:
    """By name, the ontology and whatever may be a table."""
    zipped = path.suffix.lower() == ".zip"
    files = zipped_files(path) if zipped else {}
    if data or not zipped:
        folder = data or path.parent
        found = [
            file for file in (*folder.glob("*"), *folder.glob("db/*")) if file.suffix.lower() in SUFFIXES
        ]
        files |= {file.name: read_bytes(small_file(file, "table")) for file in sorted(found) if file != path}
    return {
        n: content for n, content in files.items() if n.lower().endswith(SUFFIXES) and n != "dialogues.json"
    }


def _state(files: dict[str, bytes], path: Path) -> dict[str, dict[str, Any]]:
    try:
        return msgspec.json.decode(files.pop("ontology.json", b"{}"), type=_Ontology).state
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise RejoinderError(f"{path}: its ontology.json is damaged ({error}). Restore it.") from None


def _with_files(domains: dict[str, Any], files: dict[str, bytes]) -> dict[str, Any]:
    """The described domains whose tables are at hand."""
    found = {}
    for name, part in domains.items():
        if "table" not in part:
            found[name] = part
        elif (file := Path(part["table"]).name) in files:
            found[name] = part | {"table": file}
    for part in found.values():
        part["takes"] = {
            slot: [o for o in others if o in found] for slot, others in part.get("takes", {}).items()
        }
    return found


def _guess_domains(logs: Logs, files: dict[str, bytes], state: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """From the training dialogues: users search by what they inform, and request what anyone tells."""
    dialogues = [each for each in logs.dialogues if each.split == "train"]
    (named, given), tables = _slots_in(dialogues, state), _readable_tables(files)
    domains = {}
    for domain, slots in named.items():
        wanted = [slot for slot in slots if loose(slot) not in RESERVED_SLOTS]
        shared = {name: _columns_of(table, wanted) for name, table in tables.items()}
        candidates = [name for name in tables if loose(domain) in loose(name)] or list(tables)
        best = max(candidates, key=lambda name: len(shared[name]), default=None)
        if best and 2 * len(shared[best]) >= len(wanted) and shared[best].keys() & given[domain]:
            asked = {a[2] for a in acts_of(dialogues, "user") if a[:2] == ("request", domain)}
            domains[domain] = _domain(best, Table(shared[best], best), given[domain], asked)
    return domains


def _slots_in(
    dialogues: list[Dialogue], state: dict[str, dict[str, Any]]
) -> tuple[dict[str, dict[str, None]], dict[str, dict[str, Counter[str]]]]:
    """By domain: the slots that anyone names, and the values that users give."""
    named: dict[str, dict[str, None]] = defaultdict(dict)
    given: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for speaker in ("user", "system"):
        for intent, domain, slot, value in acts_of(dialogues, speaker):
            named[domain][slot] = None
            if (speaker, intent) == ("user", "inform") and slot in state.get(domain, [slot]):
                given[domain][slot][value] += 1
    for domain, wish in (pair for each in dialogues for pair in each.goal.items()):
        named[domain] |= dict.fromkeys([*wish.search, *wish.request])
        for slot, value in (wish.search | wish.book).items():
            given[domain][slot][value] += 1
    return named, given


def _readable_tables(files: dict[str, bytes]) -> dict[str, Table]:
    """A file that is no table is only a problem if none is."""
    tables, unreadable = {}, Problems()
    for name in files:
        with unreadable.gather():
            tables[name] = parse_table(files[name], name)
    if not tables:
        unreadable.raise_any()
    return tables


def _columns_of(table: Table, slots: list[str]) -> dict[str, list[str]]:
    columns = {loose(name): cells for name, cells in table.columns.items()}
    return {slot: columns[loose(slot)] for slot in slots if loose(slot) in columns}


def _domain(file: str, table: Table, given: dict[str, Counter[str]], asked: set[str]) -> dict[str, Any]:
    label = guess_label(table)
    search = [slot for slot in table.columns if slot in given or slot == label]
    times = [slot for slot in search if slot != label and any(map(looks_like_time, table.columns[slot]))]
    details = {slot: values for slot, values in given.items() if slot.startswith(_DETAIL)}
    return {
        "table": file,
        "label": label,
        "search": search,
        "request": [
            slot for slot in table.columns if slot != label and (slot in asked or slot not in search)
        ],
        "compare": {slot: how for slot in times if (how := guess_comparison(slot, table))},
        "book": {slot: _kind_of(values) for slot, values in details.items()},
    }


def _kind_of(values: Counter[str]) -> str | list[str]:
    common = [text for text, _ in values.most_common(_MOST_VALUES) if not is_dont_care(text)]
    if all(map(str.isdigit, common)):
        return "number"
    return "time" if 2 * sum(map(looks_like_time, common)) > len(common) else common
