"""A first task file, guessed from tables."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, islice, permutations, product
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from rejoinder.errors import RejoinderError
from rejoinder.files import write_bytes
from rejoinder.tasks import values
from rejoinder.tasks.calendar.drafting import Suggestion, suggest_calendar
from rejoinder.tasks.problems import MOST_DOMAINS, MOST_SLOTS, Problems, some
from rejoinder.tasks.schema.definition import (
    GENERAL,
    RESERVED_SLOTS,
    DomainSchema,
    database_mistake,
    names_database,
)
from rejoinder.tasks.schema.private import is_private_column, is_private_table
from rejoinder.tasks.tables.columns import Column, guess_kind, is_prose
from rejoinder.tasks.tables.files import SUFFIXES, Table, from_sheet, read_table
from rejoinder.tasks.tables.workbooks import WORKBOOKS, read_sheets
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
    "price msrp cost fee fare rate rent charge deposit budget distance duration minutes weight mileage wait "
    "runtime km kms miles odometer calories preis miete prix precio prezzo цена arrive arrives arrival by "
    "end ends opens notice"
)
_AT_LEAST = _words(
    "stars rating score bath baths seats capacity size area memory ram storage "
    "experience votes reviews metascore horsepower mpg gallon zimmer flache leave leaves depart departs "
    "departure start starts closes sleeps berths accommodates serves feeds battery stock left remaining"
)
_LIMITED = _words("age players people guests occupancy passengers users riders rider load nights stay")
"""Where a column is a limit on one of these, the user's number must lie within it."""
_GARMENTS = _words("sample dress shoe boot ring waist collar uk eu us")
_OCCASIONS = _words("date day event start starts show departure")
"""A date with such a name is when its row takes place."""
_LISTS = _words(
    "genre genres tags amenities features cuisines languages actors cast authors categories skills "
    "allergens ingredients colours colors sizes flavours flavors facilities"
)
_OWNER = re.compile(
    r"(customer|client|user|account|patient|member|subscriber|tenant)(id|no|number|email|name)?"
)
_CODE = re.compile(r"[A-Z]{1,3}-?\d+")
"""Such as a flight's or an order's."""
_DATABASES = (".db", ".sqlite", ".sqlite3")
_SAMPLE = 2000
"""Distinct values of a column that a guess looks at."""
_MOST_SEARCHED = 10
_FEW = 12
"""So many distinct values make a column a category in a table of any size."""


class _Found(NamedTuple):
    name: str
    keys: dict[str, str]
    """Those of a task file that say where the table is."""
    table: Table

    @property
    def is_private(self) -> bool:
        return is_private_table(self.name, self.table.columns)


class _Named(NamedTuple):
    """A table, and the columns that tell its rows apart."""

    table: Table
    label: str
    key: str | None
    owner: str | None
    private: list[str]
    """The columns that look private, which `table` then lacks."""


def new_task(
    *paths: str | PathLike[str], out: str | PathLike[str] | None = None, force: bool = False
) -> Path:
    """Write a commented task file for some tables, or for those in a folder, and return its path.

    It is task.toml beside the first table, unless `out` or one of `paths` names a .toml file. The first
    path may also be a database, as a SQLite file, a URL or $NAME, and the others then name its tables.
    """
    texts, named = _sources_and_target(paths, out)
    is_url = names_database(texts[0])
    is_database = is_url or texts[0].lower().endswith(_DATABASES)
    files = [] if is_database else list(dict.fromkeys(file for t in texts for file in _tables_at(Path(t))))
    target = named or (Path() if is_url else (files or [Path(texts[0])])[0].parent)
    if target.suffix.lower() != ".toml":
        target /= "task.toml"
    if target.exists() and not force:
        raise RejoinderError(f"{target}: exists. Add --force to replace it, or name another with --out.")

    problems, found = Problems(), list[_Found]()
    if is_database:
        url = texts[0] if is_url else f"sqlite:///{_relative(Path(texts[0]), target.parent)}"
        found += _in_database(url, texts[1:], target.parent)
    for file in files[: MOST_DOMAINS + 1]:
        with problems.gather():
            found += _in_file(file, target.parent)
    if len(found) > MOST_DOMAINS:
        raise RejoinderError(f"a task may have {MOST_DOMAINS} tables, and these are more. Name fewer.")
    problems.raise_any()
    write_bytes(target, tomlkit.dumps(_document(found, target.parent)).encode())
    return target


def _sources_and_target(
    paths: Sequence[str | PathLike[str]], out: str | PathLike[str] | None
) -> tuple[list[str], Path | None]:
    """With no source named, it is the folder of the task file."""
    texts = [os.fspath(path) for path in paths]
    named = [Path(out)] if out else [Path(text) for text in texts if text.lower().endswith(".toml")]
    sources = [text for text in texts if Path(text) not in named]
    return sources or [str(named[0].parent if named else ".")], next(iter(named), None)


def _document(found: list[_Found], folder: Path) -> tomlkit.TOMLDocument:
    sources = _by_name(found)
    tables = {name: _named(name, each) for name, each in sources.items()}
    # Where every table looks private, they are what the owner meant to offer.
    public = {name: table for name, table in tables.items() if not sources[name].is_private} or tables
    domains = tomlkit.table(is_super_table=True)
    for name in public:
        domains[name] = _section(name, sources[name].keys, public)
    document = _head(folder)
    document.add("domains", domains).add(tomlkit.nl())
    for name in (name for name in tables if name not in public):
        _add_switched_off(document, name, _section(name, sources[name].keys, public | {name: tables[name]}))
    for line in (
        "A domain with only details is a form, which is read back and then handed to your `book` hook.",
        "[domains.complaint]",
        'book = { problem = "text", name = "person", email = "email" }',
    ):
        document.add(tomlkit.comment(line))
    return document


def _by_name(found: list[_Found]) -> dict[str, _Found]:
    """Each under a name of its own for its domain."""
    sources, taken = {}, {GENERAL, ""}
    for each in found:
        names = (f"{_singular(each.name)}{number if number > 1 else ''}" for number in count(1))
        name = next(name for name in names if loose(name) not in taken)
        taken.add(loose(name))
        sources[name] = each
    return sources


def _without_private_columns(found: _Found, owner: str | None) -> Table:
    table, of_people = found.table, found.is_private
    public = [slot for slot in table.columns if slot == owner or not is_private_column(slot, of_people)]
    kept = public or [guess_label(table)]  # one has to name the rows
    return table._replace(columns={slot: table.columns[slot] for slot in kept})


def _add_switched_off(document: tomlkit.TOMLDocument, name: str, section: Any) -> None:
    document.add(tomlkit.comment("This table looks private. To offer it, take the # off the lines below."))
    for line in tomlkit.dumps({"domains": {name: section}}).split("\n"):
        if line.strip():
            document.add(tomlkit.comment(line))
    document.add(tomlkit.nl())


def _named(name: str, found: _Found) -> _Named:
    """Of several columns about a customer, an id is the owner: two customers may have one name."""
    about_people = [slot for slot in found.table.columns if _OWNER.fullmatch(loose(slot))]
    owner = min(about_people, key=lambda slot: not loose(slot).endswith(("id", "no", "number")), default=None)
    table = _without_private_columns(found, owner)
    private = [slot for slot in found.table.columns if slot not in table.columns]
    others = table._replace(columns={s: cells for s, cells in table.columns.items() if s not in about_people})
    own = re.escape(loose(name))
    key = _unique_column(others, f"id|uuid|key|{own}id")
    if not (owner and others.columns):
        return _Named(table, guess_label(table), key, None, private)
    label = _unique_column(others, f"id|{own}(id|no|number)?") or guess_label(others)
    return _Named(table, label, key, owner, private)


def _unique_column(table: Table, names: str) -> str | None:
    """The first whose name fits the pattern, and that has a cell of its own in every row."""
    for slot, cells in table.columns.items():
        if re.fullmatch(names, loose(slot)) and len(set(cells)) == table.rows and all(cells):
            return slot
    return None


def _links(name: str, slots: list[str], tables: Mapping[str, _Named]) -> Iterator[tuple[str, str]]:
    """Columns that are called after another table, and whose cells are mostly its keys or its names."""
    own = tables[name]
    for (other, target), slot in product(tables.items(), slots):
        may_link = other != name and loose(other) in loose(slot) and (own.owner or not target.owner)
        if may_link and _mostly_name_rows(_sample(own.table, slot), target):
            yield slot, other


def _mostly_name_rows(texts: list[str], target: _Named) -> bool:
    known = {cell for slot in (target.label, target.key) if slot for cell in target.table.columns[slot]}
    return sum(text in known for text in texts) > 0.8 * len(texts)


def guess_label(table: Table) -> str:
    """The column that is called a name, or else the first of short texts that tell the rows apart."""

    def merit(slot: str) -> tuple[float, ...]:
        words, texts = _words_of(slot), _sample(table, slot)
        distinct = len(set(table.columns[slot])) / table.rows
        is_fact = (
            bool(words & _FACTS - {"address"})
            or not texts
            or is_prose(slot, texts)
            or bool(guess_comparison(slot, table))
        )
        is_name = loose(slot) in _NAMES, bool(words & _NAMES) and distinct > 0.2
        is_wordy = guess_kind("", texts) == "text" and not _is_list(slot, table)
        is_fit = is_wordy or bool(words & _IDS and not words & {"lat", "latitude", "lon", "lng", "longitude"})
        is_fit |= distinct == 1 and all(map(_CODE.fullmatch, texts))
        telling = min(distinct, 0.9) if distinct > 0.5 or (is_wordy and distinct > 0.05) else 0
        telling = min(telling, 0.5) if "address" in words else telling  # it names a house, but no shop
        return not is_fact, *is_name, is_fit, is_wordy and distinct > 0.2, telling, not words & _IDS

    return max(table.columns, key=merit)


def guess_comparison(slot: str, table: Table) -> str | None:
    """How a bound on a column of numbers or clock times is meant, if its name gives a hint."""
    words, kind = _words_of(slot), guess_kind(slot, _sample(table, slot), share=0.67)
    if words & _FACTS or kind not in ("number", "time"):
        return None
    if words & _LIMITED and words & {"min", "minimum", "max", "maximum"}:  # a child of 8 may play a 6+ game
        return "at most" if words & {"min", "minimum"} else "at least"
    if "size" in words and words & _GARMENTS:  # a larger size does not fit
        return None
    if words & {"travels", "radius"}:
        return "at least"
    if words == {"age", "from"} or not set(slot).isdisjoint("£$€"):
        return "at most"
    if words & _AT_MOST and not {"miles", "per"} <= words:
        return "at most"
    return "at least" if words & _AT_LEAST or kind == "time" else None


def _tables_at(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.iterdir() if not file.name.startswith((".", "~")))
    for suffixes in (SUFFIXES, WORKBOOKS):  # a CSV beside a workbook was saved from it
        if found := [file for file in files if file.suffix.lower() in suffixes]:
            return found
    raise RejoinderError(
        f"{path}: holds no table. Save one there as CSV, JSON or a workbook, or name its file."
    )


def _relative(file: Path, folder: Path) -> str:
    return Path(os.path.relpath(file, folder)).as_posix()


def _in_file(file: Path, folder: Path) -> list[_Found]:
    relative = _relative(file, folder)
    sheets = dict(read_sheets(file)) if file.suffix.lower() in WORKBOOKS else {}
    tables = {name: sheet for name, sheet in sheets.items() if sheet.may_be_table}
    if not tables:
        return [_Found(file.stem, {"table": relative}, read_table(file))]
    problems, found = Problems(), []
    for name, sheet in tables.items():
        keys = {"table": relative, "sheet": name} if len(sheets) > 1 else {"table": relative}
        table = from_sheet(sheet, f"{file}, {name}" if len(sheets) > 1 else str(file), None, problems)
        is_telling = len(tables) > 1 or is_private_table(name, ())
        found.append(_Found(name if is_telling else file.stem, keys, table))
    problems.raise_any()
    return found


def _in_database(database: str, names: list[str], folder: Path) -> Iterator[_Found]:
    from rejoinder.tasks.tables.database import SqlTable, anchored, table_names

    if mistake := database_mistake(database):
        raise RejoinderError(mistake)
    url = anchored(database, folder)
    if (
        not names and len(names := table_names(url)) != 1
    ):  # a run keeps what it reads, and some may be private
        raise RejoinderError(f"database: after it, name the tables that users may search: {some(names, 40)}.")
    for name in names[: MOST_DOMAINS + 1]:
        keys = {"database": database, "table": name}
        yield _Found(name.rpartition(".")[2], keys, SqlTable(url, name).snapshot())


def _head(folder: Path) -> tomlkit.TOMLDocument:
    head, logs = tomlkit.document(), sorted(folder.glob("*.jsonl"))
    name = folder.resolve().name[:100] or "task"
    _add(head, "Guessed from the tables. Edit it, then run `rejoinder task check` on it.", name=name)
    _add(
        head,
        "Logged dialogues to learn from. Without them, a scripted expert demonstrates.",
        'dialogues = "logs.jsonl"',
        dialogues=logs[0].name if len(logs) == 1 else None,
    )
    _add(head, "Other words that users have for a value.", 'synonyms = { cheap = ["inexpensive", "budget"] }')
    return head


def _usable(named: _Named, bookkeeping: Sequence[str]) -> list[str]:
    """The columns that users may search or ask about, with room for booking details."""
    table, apart = named.table, (named.label, named.key, named.owner, *bookkeeping)
    telling = [slot for slot in table.columns if _is_filled(table, slot) and not _words_of(slot) <= _IDS]
    return [slot for slot in telling if slot not in apart][: MOST_SLOTS - 10]


def _how_cells_are_read(name: str, named: _Named, slots: list[str]) -> DomainSchema:
    """With its lists, its decimal mark, and those bounds whose cells can all be compared."""
    table = named.table
    lists = [slot for slot in slots if _is_list(slot, table)]
    bounds: Any = {slot: how for slot in slots if (how := guess_comparison(slot, table))}
    schema = DomainSchema(table=name, label=named.label, compare=bounds, lists=lists)
    schema.decimal = _decimal_mark([Column(table, slot, schema) for slot in slots if slot not in lists])
    schema.compare = {s: how for s, how in bounds.items() if not any(Column(table, s, schema).problems())}
    return schema


def _searched(table: Table, usable: list[str], schema: DomainSchema) -> list[str]:
    bounds = schema.compare
    chosen = [s for s in usable if s in schema.lists or (s not in bounds and _is_chosen_by(s, table))]
    chosen = [*chosen[: _MOST_SEARCHED - min(len(bounds), 4)], *bounds][:_MOST_SEARCHED]
    return [slot for slot in usable if slot in chosen]


def _section(name: str, place: Mapping[str, str], tables: Mapping[str, _Named]) -> Any:
    named, section = tables[name], tomlkit.table()
    suggested = suggest_calendar(named.table)
    bookkeeping = suggested.bookkeeping if suggested else []
    usable = _usable(named, bookkeeping)
    links = dict(_links(name, usable, tables))
    schema = _how_cells_are_read(name, named, [slot for slot in usable if slot not in links])
    schema.search = _searched(named.table, usable, schema)
    schema.compare = {slot: how for slot, how in schema.compare.items() if slot in schema.search}
    section.update(place)
    _add_roles(section, named, usable, schema)
    _add_left_out(section, named, [*usable, *bookkeeping])
    _add(section, "Columns that name a row of another domain.", links=links or None)
    _add_readings(section, named.table, schema)
    reserved = {slot: f"{name} {slot}" for slot in (named.label, *usable) if loose(slot) in RESERVED_SLOTS}
    _add(
        section,
        "Acts keep these names for themselves, so there the columns go by others.",
        wire=reserved or None,
    )
    _add_bookings(section, suggested)
    return section


def _add_roles(section: Any, named: _Named, usable: list[str], schema: DomainSchema) -> None:
    owner = named.owner
    _add(section, "The column that names a row.", label=named.label)
    _add(section, "The column that tells rows apart for good.", key=named.key)
    _add(
        section,
        f"A row is seen only by the caller whose {owner!r} equals this cell. Take it out if rows are public.",
        owner=owner,
    )
    _add(
        section,
        "Columns that users choose by, and columns that they ask about. One may be in both.",
        search=[named.label, *schema.search],
        request=[slot for slot in usable if slot not in schema.search or slot in schema.compare or owner],
    )


def _add_readings(section: Any, table: Table, schema: DomainSchema) -> None:
    _add(section, "Columns whose cells hold several values.", lists=schema.lists or None)
    _add(
        section,
        'What a bare number or time means: that a row has "at least" or "at most" that.',
        'compare = { price = "at most" }',
        compare=schema.compare or None,
    )
    _add(
        section,
        "A time that comes after another, and so falls on the next day where it looks earlier.",
        after=dict(_past_midnight(table, list(schema.compare))) or None,
    )
    _add(
        section,
        'The decimal mark: with "." the cell 1,234 is over a thousand, and with "," it is under two.',
        decimal=schema.decimal,
    )


def _add_bookings(section: Any, suggested: Suggestion | None) -> None:
    comment = "To take bookings, list their details: each with the values on offer, or with its kind."
    if not suggested:
        example = (
            'book = { date = "date", time = "time", people = "number", guest = "person", phone = "phone" }'
        )
        _add(section, comment, example)
        example = 'calendar = { hours = "Mo-Fr 09:00-17:00", minutes = 30, capacity = 1 }'
        _add(section, "To offer only the times that are free. Each value may name a column instead.", example)
        return
    comments = {
        "book": "The details of a booking: each with the values on offer, or with its kind.",
        "span": "Which of them are a start and its end.",
        "fits": "Which of them counts people, and the column that says how many a row holds.",
        "calendar": "When a row can be booked, for how long, and by how many. Text names a column.",
    }
    for key, value in suggested.keys.items():
        if suggested.is_sure:
            _add(section, comments[key], **{key: value})
        else:
            _add(section, comments[key], f"{key} = {tomlkit.item(_inline(value)).as_string()}")


def _inline(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(part) for key, part in value.items()})
    return table


def _add_left_out(section: Any, named: _Named, usable: list[str]) -> None:
    used = (named.label, named.key, named.owner, *usable)
    for why, slots in (
        ("Left out", [slot for slot in named.table.columns if slot not in used]),
        ("Left out, as hidden in the workbook", named.table.hidden),
        ("Left out, as they look private (add one to `request` to offer it)", named.private),
    ):
        if slots:
            section.add(tomlkit.comment(f"{why}: {', '.join(slots)}."))


def _add(part: Any, comment: str, example: str | None = None, **keys: Any) -> None:
    """Keys under a comment. If they have no values, the example stands in their place, or else nothing."""
    given = {key: value for key, value in keys.items() if value is not None}
    for line in [comment] if given else [comment, example] if example else []:
        part.add(tomlkit.comment(line))
    for key, value in given.items():
        part.add(key, _inline(value))


def _decimal_mark(columns: list[Column]) -> Any:
    """If a column leaves it in doubt: as the others show it, or else so that 1,234 is over a thousand."""
    numeric = [column for column in columns if column.kind == "number"]
    doubtful = [t for c in numeric if not c.convention for t in c.texts if values.parse_number(t) is None]
    doubtful = [text for text in doubtful if values.readings(text)]
    shown = {column.convention for column in numeric} - {None}
    if not doubtful or len(shown) > 1:
        return None
    return shown.pop() if shown else "." if all("," in text for text in doubtful) else None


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


def _is_chosen_by(slot: str, table: Table) -> bool:
    is_its_date = _words_of(slot) <= _OCCASIONS and guess_kind(slot, _sample(table, slot)) == "date"
    return is_its_date or _is_category(slot, table)


def _is_category(slot: str, table: Table) -> bool:
    texts, distinct = _sample(table, slot), len(set(table.columns[slot]))
    if _words_of(slot) & _FACTS or is_prose(slot, texts) or len(texts) < 2:
        return False
    if guess_kind(slot, texts, share=0.67) in ("number", "time", "date"):
        return distinct <= min(10 * _FEW if "year" in _words_of(slot) else _FEW, table.rows / 2)
    return distinct <= 0.7 * table.rows or (distinct <= _FEW and (distinct < table.rows or table.rows < 5))


def _is_list(slot: str, table: Table) -> bool:
    """Short items that recur or come in any order, unlike the parts of "Austin, Texas" or of a sentence."""
    texts, words = _sample(table, slot), _words_of(slot)
    cells = list(map(values.split_list, texts))
    later = [item for items in cells for item in items[1:]]
    if words & (_FACTS | _NAMES) or 10 * len(later) <= len(cells) or guess_kind(slot, texts, 0.5) != "text":
        return False
    firsts = {items[0] for items in cells if items}
    are_short = sum(map(len, later)) < 25 * len(later)
    come_in_any_order = 4 * sum(item in firsts for item in later) > len(later)
    recur = len(set(map(len, cells))) > 2 and 2 * len(set(later)) <= len(later)
    return are_short and (bool(words & _LISTS) or come_in_any_order or recur)


def _sample(table: Table, slot: str) -> list[str]:
    return [
        t for t in islice(dict.fromkeys(table.columns[slot]), _SAMPLE) if not values.is_blank(t) and t != "NA"
    ]


def _words_of(slot: str) -> set[str]:
    return set(values.words_of(values.spaced(slot)))


def _singular(stem: str) -> str:
    name = re.sub(r"[ _-]db$", "", values.plain(values.as_text(stem)))
    return re.sub(
        r"(?<=ss)es$|(?<=[cs]h)es$|(?<=\w[^suiy])s$",
        "",
        re.sub(r"(?<=rr|it|rt|ac|ar|et|er|or|ap|nc|pp|an|ud|on)ies$", "y", name),
    )
