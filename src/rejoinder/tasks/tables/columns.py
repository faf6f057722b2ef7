"""A column's cells as values of their kind, and which of them meet a constraint.

Everything is worked out once for each distinct cell, and only when it is first needed.
"""

import re
from calendar import monthrange
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from functools import cached_property
from itertools import count, islice

import numpy as np

from rejoinder.tasks import values
from rejoinder.tasks.constraints import Constraint
from rejoinder.tasks.schema.definition import DomainSchema
from rejoinder.tasks.tables.files import Table
from rejoinder.tasks.values import Kind, Names, loose

_LADDERS = [
    ladder.split(", ")
    for ladder in (
        "free, very cheap, cheap, inexpensive, budget, moderate, mid-range, pricey, expensive, "
        "very expensive, ultra high-end, luxury",
        "none, very low, low, medium, moderate, high, very high",
        "xxs, xs, tiny, s, small, compact, m, medium, midsize, l, large, full-size, xl, huge, xxl",
        "economy, budget, basic, standard, mid, mid-range, superior, premium, deluxe, luxury",
        "mild, medium, hot, very hot, extra hot",
        "poor, fair, average, good, very good, excellent",
        "beginner, very easy, easy, intermediate, medium, moderate, advanced, tricky, fussy, demanding, "
        "challenging, hard, difficult, strenuous, expert",
    )
]
"""Words whose order needs no `levels`."""
_SIGNS = re.compile(r"([*★⭐$¢-¥\u20a0-\u20bf])\1{0,4}")
"""A level that is told by its length, such as $$ or ★★★."""
_PRICE_WORDS = {
    **dict.fromkeys(("cheap", "inexpensive", "budget"), (1, 1)),
    **dict.fromkeys(("moderate", "midrange"), (2, 2)),
    **dict.fromkeys(("expensive", "pricey"), (3, 5)),
}
"""The fewest and most currency signs that each stands for."""
_SAMPLE = 300
"""Distinct cells that the guess of a kind looks at."""
_NEAR = 10
"""A bound within this factor of a column's numbers is one that a person might name."""
_PLAIN = re.compile(r"(?:-?[0-9]{1,15}(?:\.[0-9][0-9]?)?)?")
_CODES = {"id", "zip", "zipcode", "postcode", "plz", "isbn", "code", "sku"}
_PROSE = {"description", "summary", "synopsis", "overview", "plot", "about", "notes", "blurb", "bio"}
_PHONES = {"phone", "telephone", "tel", "telefon", "telefono", "mobile", "fax"}


class Column:
    def __init__(
        self,
        table: Table,
        slot: str,
        schema: DomainSchema,
        synonyms: Mapping[str, list[str]] | None = None,
        like: "Column | None" = None,
    ) -> None:
        """`like` is the column that the task was trained with, whose kind and conventions hold here too."""
        self.table, self.slot, self._schema, self._like = table, slot, schema, like
        self.synonyms = synonyms or {}
        cells = table.columns[slot]
        places: dict[str, int] = defaultdict(count().__next__)
        rows = np.fromiter(map(places.__getitem__, cells), np.int32, len(cells))
        self.written = list(places)
        """The distinct cells."""
        self.rows = rows.astype(np.min_scalar_type(len(places)))
        """Each row's place among them."""

    @cached_property
    def texts(self) -> list[str]:
        """The distinct cells, empty where unknown."""
        blanks = self._blanks
        return ["" if text.casefold() in blanks else text for text in self.written]

    def known(self, cell: str) -> str:
        """The cell, or nothing if it stands for an unknown value."""
        return "" if cell.casefold() in self._blanks else cell

    @cached_property
    def _blanks(self) -> frozenset[str]:
        """A film may be called Unknown, and a country NA."""
        if self._like:
            return self._like._blanks
        if self.slot == self._schema.label_slot:
            return frozenset(text for text in values.BLANKS if not text.isalpha())
        has_codes = any(len(t) == 2 and t.isalpha() and t.isupper() and t != "NA" for t in self.written[:50])
        return values.BLANKS if has_codes else values.BLANKS | {"na"}

    @cached_property
    def items(self) -> list[list[str]]:
        """The values in each distinct cell."""
        if self.slot in self._schema.lists:
            return list(map(values.split_list, self.texts))
        return [[text] if text else [] for text in self.texts]

    @cached_property
    def kind(self) -> Kind:
        schema, slot = self._schema, self.slot
        if self._like:
            return self._like.kind
        if slot in schema.lists:
            return "list"
        if isinstance(declared := schema.book.get(slot, schema.types.get(slot)), str):
            return declared
        if slot == schema.label_slot or slot in schema.levels or slot in schema.links:
            return "text"
        sample = list(islice(filter(None, self.texts), _SAMPLE))
        if schema.compare.get(slot, "equal") == "equal":
            return guess_kind(slot, sample)
        if 2 * sum(map(values.looks_like_time, sample)) >= max(len(sample), 1):
            return "time"
        return "date" if 2 * sum(bool(values.date_readings(t)) for t in sample) > len(sample) else "number"

    @cached_property
    def is_prose(self) -> bool:
        """Whether the cells are descriptions, which are searched by their words."""
        if self._like:
            return self._like.is_prose
        if self.kind != "text" or self.slot == self._schema.label_slot:
            return False
        return is_prose(self.slot, list(islice(filter(None, self.texts), _SAMPLE)))

    @cached_property
    def levels(self) -> list[str]:
        """For words that have an order, such as cheap and expensive: those words, from the lowest."""
        if self.slot in self._schema.levels or self.kind != "text":
            return self._schema.levels.get(self.slot, [])
        if self._like:
            return self._like.levels
        if self._are_signs:
            sign = next(filter(None, self.texts))[0]
            return [sign * length for length in range(1, 6)]
        return _usual_ladder(self.texts)

    @property
    def has_order(self) -> bool:
        """Whether bounds mean anything here. Other columns sort by the alphabet."""
        return self.kind in ("number", "time", "date", "weekday") or bool(self.levels)

    @cached_property
    def convention(self) -> str | None:
        """The decimal mark or the order of dates: as given, or as cells like 4,50 and 31/01/2027 show."""
        if self._are_plain:
            shown = {"."} if any("." in text for text in self.texts) else set()
        else:
            shown = {name for readings in self._readings if len(readings) == 1 for name in readings}
        only = shown.pop() if len(shown) == 1 else None
        known = self._like.convention if self._like else None
        if self.kind == "date":
            return self._schema.dates or only or known
        return self._schema.decimal or only or self.table.decimal or known

    @cached_property
    def unit(self) -> str:
        """What usually stands beside the numbers, in `loose` form and without a plural's s."""
        return next(iter(Counter(filter(None, self._units)).most_common(1)), ("",))[0]

    def amount(self, text: str) -> float | None:
        """What a wish or a cell amounts to. The size of the column's numbers settles 1,200."""
        readings = self._read(text)
        if self.kind == "number" and len(set(readings.values())) > 1:
            least, most = self._plausible
            near = {number for number in readings.values() if least <= abs(number) <= most}
            if len(near) == 1 and text not in self.written:
                return near.pop()
        found = values.choose(readings, self.convention if len(readings) > 1 else None)
        return found // 1 if found and self.kind == "date" else found

    @cached_property
    def amounts(self) -> np.ndarray:
        """For each row, NaN where unknown. A time that follows a later one is on the next day."""
        amounts = self._amounts[self.rows]
        if self.kind == "time" and (earlier := self._schema.after.get(self.slot)) in self.table.columns:
            starts = Column(self.table, earlier, self._schema).amounts
            return amounts + values.DAY * (amounts < starts)
        return np.floor(amounts) if self.kind == "date" else amounts

    @cached_property
    def extent(self) -> tuple[float, float] | None:
        """The least and the most of the amounts, if there are any."""
        known = self.amounts[~np.isnan(self.amounts)]
        return (known.min(), known.max()) if len(known) else None

    @cached_property
    def ranks(self) -> np.ndarray:
        """For each row, a number to sort by; NaN where unknown."""
        if self.has_order:
            return self._amounts[self.rows] if self.kind == "date" else self.amounts
        keys = list(map(values.plain, self.texts))
        places = {key: place if key else np.nan for place, key in enumerate(sorted(set(keys)))}
        return np.array([places[key] for key in keys], float)[self.rows]

    def meeting(self, constraint: Constraint) -> np.ndarray:
        """Whether each row meets a constraint on whole values."""
        operator, wanted = constraint.operator, constraint.values
        if operator not in ("is", "is not", "any of"):
            least, most = self.interval(constraint)
            return (self.amounts >= least) & (self.amounts <= most)
        equal = self._rows_of({place for text in wanted for place in self._equal_to(text)})
        return self.is_known & ~equal if operator == "is not" else equal

    def with_any_word(self, words: Iterable[str]) -> np.ndarray:
        """Whether each row's cell has one of these words, as `words_of` gives them."""
        return self._rows_of(place for word in words for place in self._by_word.get(word, ()))

    @cached_property
    def is_known(self) -> np.ndarray:
        """Whether each row's cell holds a value."""
        return np.array(list(map(bool, self.items if self.kind == "list" else self.texts)), bool)[self.rows]

    def interval(self, constraint: Constraint) -> tuple[float, float]:
        """The least and the most amount that meet a bound or a range. NaN if it cannot be read."""
        spans = list(map(self.span, constraint.values))
        if len(spans) != (2 if constraint.operator == "between" else 1):
            return np.nan, np.nan
        (start, end), (other_start, other_end) = spans[0], spans[-1]
        if start > other_start:  # from 22:00 to 01:00 runs past midnight
            return (start, other_end + values.DAY) if self.kind == "time" else (other_start, end)
        return {
            "at least": (start, np.inf),
            "above": (np.nextafter(end, np.inf), np.inf),
            "at most": (-np.inf, end),
            "below": (-np.inf, np.nextafter(start, -np.inf)),
        }.get(constraint.operator, (start, other_end))

    def span(self, text: str) -> tuple[float, float]:
        """The first and last amount that a value covers: its own, or the days of 2027 or 2027-02."""
        if self.kind == "date" and (found := re.fullmatch(r"([12]\d{3})(?:-(0[1-9]|1[0-2]))?", text)):
            year, first, last = int(found[1]), int(found[2] or 1), int(found[2] or 12)
            return date(year, first, 1).toordinal(), date(year, last, monthrange(year, last)[1]).toordinal()
        if self._are_signs and self.levels[0] not in "*★⭐" and loose(text) in _PRICE_WORDS:
            return _PRICE_WORDS[loose(text)]
        amount = self.amount(text)
        return (np.nan, np.nan) if amount is None else (amount, amount)

    def spelling(self, text: str) -> str | None:
        """The column's own spelling of a value, if it has that value."""
        if code := self._names[0].code(text):
            return self._names[0].text(code)
        return next((self.texts[place] for place in self._equal_to(text)), None)

    @cached_property
    def commonest(self) -> list[str]:
        """The distinct values, the commonest first."""
        return list(self.tally(np.ones(len(self.rows))))

    def tally(self, weights: np.ndarray) -> dict[str, int]:
        """How many rows hold each value, the commonest first. A row counts as often as its weight says."""
        names, holders = self._names
        cells = np.bincount(self.rows, weights, len(self.texts)).astype(int).tolist()
        counts = Counter({code: sum(map(cells.__getitem__, places)) for code, places in holders.items()})
        return {names.text(code): count for code, count in counts.most_common() if count}

    def problems(self) -> Iterator[str]:
        """Cells that cannot be compared. Nothing doubtful is guessed."""
        for row in np.flatnonzero(self.is_known & np.isnan(self.amounts)).tolist():
            place = self.rows[row]
            yield f"{self.table.where(row)}: {self.slot} is {self.texts[place]!r}, which {self._fault(place)}"

    def _fault(self, place: int) -> str:
        readings = self._readings[place]
        if not readings:
            forms = {"time": "clock time. Write it as 09:05", "date": "date. Write it as 2027-02-09"}
            return f"is not a {forms.get(self.kind, 'number. Mend it')}, or leave it blank."
        if values.choose(readings, self.convention) is not None:
            return f"is not in {self.unit!r} like the rest. Use one unit in a column."
        key = "dates" if self.kind == "date" else "decimal"
        one, other = (
            (name, values.amount_text("date", amount) if self.kind == "date" else f"{amount:g}")
            for name, amount in readings.items()
        )
        return (
            f'can be read in two ways. Add {key} = "{one[0]}" to its domain for {one[1]}, '
            f'or {key} = "{other[0]}" for {other[1]}.'
        )

    def _read(self, text: str) -> dict[str, float]:
        """The amount under each convention that fits the text."""
        found: float | None = None
        if self.kind == "number":
            return {".": 0, ",": 0} if text in ("free", "Free", "FREE") else values.readings(text)
        if self.kind == "date":
            return values.date_readings(text)
        if self.kind == "time":
            found = values.parse_time(text)
        elif self.kind == "weekday":
            found = values.place_in(values.WEEKDAYS, text)
        elif self.kind == "yes or no":
            found = values.parse_truth(text)
        elif self.levels:
            found = self._level(text)
        return {} if found is None else {"": found}

    def _level(self, text: str) -> int | None:
        return len(text) if self._are_signs and _SIGNS.fullmatch(text) else self._levels.code(text)

    @cached_property
    def _are_signs(self) -> bool:
        """Whether the cells are like $ and $$$. Their currencies may differ."""
        if self._like:
            return self._like._are_signs
        if self.slot in self._schema.levels or self.kind != "text":
            return False
        return any(self.texts) and all(map(_SIGNS.fullmatch, filter(None, self.texts)))

    @cached_property
    def _levels(self) -> Names:
        names = Names(self.synonyms)
        for level in self.levels:
            names.add(level)
        return names

    @cached_property
    def _are_plain(self) -> bool:
        """Most columns of numbers: no cell has a unit, groups or doubt."""
        return self.kind == "number" and all(map(_PLAIN.fullmatch, self.texts))

    @cached_property
    def _readings(self) -> list[dict[str, float]]:
        return list(map(self._read, self.texts))

    @cached_property
    def _units(self) -> list[str]:
        have_units = self.kind == "number" and not self._are_plain
        return list(map(values.unit_of, self.texts)) if have_units else [""] * len(self.texts)

    @cached_property
    def _amounts(self) -> np.ndarray:
        if self._are_plain:
            return np.array([text or "nan" for text in self.texts], float)
        usual, convention = ("", self.unit), self.convention
        pairs = zip(self._readings, self._units, strict=True)
        return np.array(
            [values.choose(read, convention) if unit in usual else None for read, unit in pairs], float
        )

    @cached_property
    def _plausible(self) -> tuple[float, float]:
        sizes = np.abs(self._amounts[np.abs(self._amounts) > 0])
        return (sizes.min() / _NEAR, sizes.max() * _NEAR) if len(sizes) else (0, 0)

    @cached_property
    def _names(self) -> tuple[Names, dict[int, list[int]]]:
        """The values, and for the code of each the distinct cells that hold it."""
        names, holders = Names(self.synonyms), defaultdict(list)
        codes = iter(names.add_all([item for items in self.items for item in items]))
        for place, items in enumerate(self.items):
            for code in dict.fromkeys(islice(codes, len(items))):
                holders[code].append(place)
        return names, dict(holders)

    @cached_property
    def _by_word(self) -> dict[str, list[int]]:
        holders = defaultdict(list)
        for place, text in enumerate(self.texts):
            for word in values.words_of(text):
                holders[word].append(place)
        return dict(holders)

    def _equal_to(self, text: str) -> list[int]:
        """The distinct cells that hold this value: in any spelling, or as the same amount."""
        if (self.kind != "text" or self._are_signs) and not np.isnan((span := self.span(text))[0]):
            held = np.floor(self._amounts) if self.kind == "date" else self._amounts
            if places := np.flatnonzero((held >= span[0]) & (held <= span[1])).tolist():
                return places
        names, holders = self._names
        return holders.get(names.code(text) or 0, [])

    def _rows_of(self, places: Iterable[int]) -> np.ndarray:
        places = list(places)
        if len(places) > 8:
            chosen = np.zeros(len(self.texts), bool)
            chosen[places] = True
            return chosen.take(self.rows)
        found = np.zeros(len(self.rows), bool)
        for place in places:
            found |= self.rows == place
        return found


def is_prose(slot: str, texts: list[str]) -> bool:
    """Whether some distinct cells are sentences. Under a name such as "summary", shorter ones are."""
    is_named = not _PROSE.isdisjoint(values.words_of(values.spaced(slot)))
    return sum(map(len, texts)) > (20 if is_named else 60) * len(texts)


def _usual_ladder(texts: list[str]) -> list[str]:
    held = {loose(text) for text in texts[:20] if text}
    return next((ladder for ladder in _LADDERS if len(held) > 1 and held <= set(map(loose, ladder))), [])


def guess_kind(slot: str, texts: list[str], share: float = 0.85) -> Kind:
    """What at least `share` of some distinct cells are. 0123 is a code, and so is any number called an id."""

    def mostly(test: Iterable[object]) -> bool:
        return sum(map(bool, test)) >= share * len(texts)

    words = set(values.words_of(values.spaced(slot)))
    if not texts:
        return "text"
    if words & _PHONES and mostly(sum(map(str.isdigit, text)) > 4 for text in texts):
        return "phone"
    if mostly(re.fullmatch(r"\S+@\S+\.\S+", text) for text in texts):
        return "email"
    if _are_truths(texts):
        return "yes or no"
    if all(values.place_in(values.WEEKDAYS, text) is not None for text in texts):
        return "weekday"
    if mostly(map(values.looks_like_time, texts)):
        return "time"
    if mostly(map(values.date_readings, texts)):
        return "date"
    is_code = words & _CODES or "address" in words
    return "number" if not is_code and _are_amounts(texts, share) else "text"


def _are_truths(texts: list[str]) -> bool:
    truths = set(map(values.parse_truth, texts))
    return None not in truths and (len(truths) == 2 or loose(texts[0]) in ("yes", "no", "true", "false"))


def _are_amounts(texts: list[str], share: float) -> bool:
    """Whether that share of them are numbers, bare or in one unit."""
    numbers = [text for text in texts if loose(text) != "free"]
    units = Counter(values.unit_of(t) for t in numbers if values.readings(t) and not re.match(r"0\d", t))
    usual = units[""] + max((uses for unit, uses in units.items() if unit), default=0)
    return usual > 0 and usual >= share * len(numbers)
