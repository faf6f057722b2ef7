"""A first task file, guessed from tables."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from itertools import count, permutations
from os import PathLike
from pathlib import Path

from rejoinder.errors import RejoinderError
from rejoinder.files import write_bytes
from rejoinder.tasks import values
from rejoinder.tasks.problems import MOST_DOMAINS, MOST_SLOTS, Problems
from rejoinder.tasks.schema import GENERAL, RESERVED_SLOTS
from rejoinder.tasks.tables import SUFFIXES, WORKBOOKS, Table, read_table
from rejoinder.tasks.values import loose


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NAMES = _words("name title nom nombre nome naam titel titre название имя 名称 名前 이름")
_IDS = _words("id uuid key index lat latitude lon lng longitude")
_FACTS = _words(
    "phone telephone tel telefon telefono mobile fax email mail address adresse direccion street postcode "
    "zip plz url website web link description notes isbn code"
)
_AT_MOST = _words(
    "price cost fee fare rate rent charge deposit budget distance duration minutes weight mileage wait "
    "calories preis miete prix precio prezzo цена arrive arrives arrival by end ends opens"
)
_AT_LEAST = _words(
    "stars rating score rooms bedrooms beds seats capacity size area memory ram storage experience year "
    "zimmer flache leave leaves depart departs departure start starts closes"
)
_SAMPLE = 2000
"""Distinct values of a column that a guess looks at."""
_MOST_SEARCHED = 10
_FEW = 12
"""So many distinct values make a column a category in a table of any size."""


def new_task(
    *paths: str | PathLike[str], out: str | PathLike[str] | None = None, force: bool = False
) -> Path:
    """Write a commented task file for some tables, or for those in a folder, and return its path.

    It is task.toml beside the first table, unless `out` or one of `paths` names a .toml file.
    """
    given = [Path(path) for path in paths]
    named = [Path(out)] if out else [path for path in given if path.suffix.lower() == ".toml"]
    sources = [path for path in given if path not in named] or [named[0].parent if named else Path()]
    files = list(dict.fromkeys(file for source in sources for file in _tables_at(source)))
    target = named[0] if named else files[0].parent
    if target.suffix.lower() != ".toml":
        target /= "task.toml"
    if target.exists() and not force:
        raise RejoinderError(f"{target}: exists. Add --force to replace it, or name another with --out.")
    if len(files) > MOST_DOMAINS:
        raise RejoinderError(
            f"{sources[0]}: {len(files)} tables, and a task may have {MOST_DOMAINS}. Name fewer."
        )

    problems, tables = Problems(), {}
    for file in files:
        with problems.gather():
            tables[file] = read_table(file)
    problems.raise_any()
    lines, taken = list(_head(target.parent)), {GENERAL, ""}
    for file, table in tables.items():
        names = (f"{_singular(file.stem)}{number if number > 1 else ''}" for number in count(1))
        name = next(name for name in names if loose(name) not in taken)
        taken.add(loose(name))
        lines += _section(name, Path(os.path.relpath(file, target.parent)).as_posix(), table)
    write_bytes(target, "\n".join([*lines, ""]).encode())
    return target


def guess_label(table: Table) -> str:
    """The column that is called a name, or else the first of short texts that tell the rows apart."""

    def merit(slot: str) -> tuple[bool, ...]:
        words, texts = _words_of(slot), _sample(table, slot)
        distinct = len(set(table.columns[slot])) / table.rows
        is_fact = bool(words & _FACTS) or not texts or _is_prose(texts) or bool(guess_comparison(slot, table))
        is_name = loose(slot) in _NAMES, bool(words & _NAMES) and distinct > 0.5
        is_wordy = not any(re.fullmatch(r"[\d.,]+", text) for text in texts)
        return not is_fact, *is_name, distinct > 0.9, distinct > 0.5, not words & _IDS, is_wordy

    return max(table.columns, key=merit)


def guess_comparison(slot: str, table: Table) -> str | None:
    """How a bound on a column of numbers or clock times is meant, if its name gives a hint."""
    words, texts = _words_of(slot), _sample(table, slot)
    if words & _FACTS or not _are_amounts(texts):
        return None
    if words & _AT_MOST:
        return "at most"
    return "at least" if words & _AT_LEAST or any(map(values.looks_like_time, texts)) else None


def _tables_at(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.iterdir() if not file.name.startswith((".", "~")))
    found = [file for file in files if file.suffix.lower() in SUFFIXES]
    if found := found or [file for file in files if file.suffix.lower() in WORKBOOKS]:
        return found
    raise RejoinderError(f"{path}: holds no table. Save one there as CSV or JSON, or name its file.")


def _head(folder: Path) -> Iterator[str]:
    logs = sorted(folder.glob("*.jsonl"))
    yield "# Guessed from the tables. Edit it, then run `rejoinder task check` on it."
    yield f"name = {_quoted(folder.resolve().name[:100] or 'task')}"
    yield ""
    yield "# Logged dialogues to learn from. Without them, a scripted expert demonstrates."
    yield f"dialogues = {_quoted(logs[0].name)}" if len(logs) == 1 else '# dialogues = "logs.jsonl"'
    yield ""
    yield "# Other words that users have for a value."
    yield '# synonyms = { cheap = ["inexpensive", "budget"] }'


def _section(name: str, file: str, table: Table) -> Iterator[str]:
    label = guess_label(table)
    usable = [s for s in table.columns if s != label and _is_filled(table, s) and not _words_of(s) <= _IDS]
    usable = usable[: MOST_SLOTS - 10]  # with room for booking details
    bounds = {slot: how for slot in usable if (how := guess_comparison(slot, table))}
    search = [slot for slot in usable if slot in bounds or _is_category(slot, table)][:_MOST_SEARCHED]
    request = [slot for slot in usable if slot not in search or slot in bounds]
    bounds = {slot: how for slot, how in bounds.items() if slot in search}

    yield f"\n[domains.{_key(name)}]"
    yield f"table = {_quoted(file)}"
    yield "# The column that names a row."
    yield f"label = {_quoted(label)}"
    yield "# Columns that users choose by, and columns that they ask about. One may be in both."
    yield f"search = {_quoted([label, *search])}"
    yield f"request = {_quoted(request)}"
    if unused := [slot for slot in table.columns if slot not in (label, *usable)]:
        yield f"# Left out: {', '.join(unused)}."
    yield (
        '# Numbers and clock times can be bounds: a row must have "at least" or "at most" what the user says.'
    )
    yield f"compare = {_inline(bounds)}" if bounds else '# compare = { price = "at most" }'
    if after := dict(_past_midnight(table, list(bounds))):
        yield "# A time that comes after another, and so falls on the next day where it looks earlier."
        yield f"after = {_inline(after)}"
    if any(len(set(values.readings(text).values())) > 1 for slot in bounds for text in _sample(table, slot)):
        yield '# The decimal mark: with "." the cell 1,234 is over a thousand, and with "," it is under two.'
        yield '# decimal = "."'
    if reserved := [slot for slot in (label, *usable) if loose(slot) in RESERVED_SLOTS]:
        yield "# Acts keep these names for themselves, so there the columns go by others."
        yield f"wire = {_inline({slot: f'{name} {slot}' for slot in reserved})}"
    yield '# To take bookings, list their details: the values on offer, or "number", "time" or "text".'
    yield '# book = { day = ["monday", "tuesday"], people = "number" }'


def _past_midnight(table: Table, slots: list[str]) -> Iterator[tuple[str, str]]:
    """Pairs of clock times of which the first is the later in most rows, but not in all."""
    timed = [slot for slot in slots if any(map(values.looks_like_time, _sample(table, slot)))]
    times = {slot: list(map(values.parse_time, table.columns[slot][:_SAMPLE])) for slot in timed}
    for later, earlier in permutations(timed, 2) if len(timed) == 2 else ():
        pairs = zip(times[later], times[earlier], strict=True)
        wraps = [end < start for end, start in pairs if end is not None and start is not None]
        if 0 < sum(wraps) < len(wraps) / 2:
            yield later, earlier


def _is_filled(table: Table, slot: str) -> bool:
    return 10 * sum(map(bool, table.columns[slot])) > table.rows


def _is_category(slot: str, table: Table) -> bool:
    texts, distinct = _sample(table, slot), len(set(table.columns[slot]))
    if _words_of(slot) & _FACTS or _is_prose(texts) or len(texts) < 2:
        return False
    if _are_amounts(texts):
        return distinct <= min(_FEW, table.rows / 2)
    return distinct <= table.rows / 2 or (distinct <= _FEW and (distinct < table.rows or table.rows < 5))


def _are_amounts(texts: list[str]) -> bool:
    """Mostly numbers or clock times, so that one stray cell is reported and not hidden. 0123 is neither."""
    found = [
        values.looks_like_time(t) or (bool(values.readings(t)) and not re.match(r"0\d", t)) for t in texts
    ]
    return 3 * sum(found) > 2 * len(texts)


def _is_prose(texts: list[str]) -> bool:
    return sum(map(len, texts)) > 60 * len(texts)


def _sample(table: Table, slot: str) -> list[str]:
    return [text for text in list(dict.fromkeys(table.columns[slot]))[:_SAMPLE] if not values.is_blank(text)]


def _words_of(slot: str) -> set[str]:
    return set(map(loose, re.findall(r"[^\W_]+", values.spaced(slot))))


def _singular(stem: str) -> str:
    name = re.sub(r"[ _-]db$", "", values.plain(values.as_text(stem)))
    return re.sub(
        r"(?<=ss)es$|(?<=[cs]h)es$|(?<=\w[^suiy])s$", "", re.sub(r"(?<=rr|it|rt|ac|ar)ies$", "y", name)
    )


def _quoted(value: str | Sequence[str]) -> str:
    """JSON's strings and lists of them are TOML's too."""
    return json.dumps(value, ensure_ascii=False)


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _quoted(name)


def _inline(pairs: dict[str, str]) -> str:
    return "{ " + ", ".join(f"{_key(key)} = {_quoted(value)}" for key, value in pairs.items()) + " }"
