"""A task from the Schema-Guided Dialogue data set: a domain for each service. See docs/tasks.md."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from rejoinder.errors import RejoinderError, unknown, validated
from rejoinder.files import digest
from rejoinder.tasks.corpora.sgd_files import Frame, Intent, LabelledAct, Service, Sgd, SgdDialogue, read_sgd
from rejoinder.tasks.corpus import Act, Dialogue, Split, Turn, Wish
from rejoinder.tasks.schema.definition import GENERAL, TaskSchema
from rejoinder.tasks.tables.files import Table
from rejoinder.tasks.task import Task
from rejoinder.tasks.values import spaced

_ID = "id"
"""The label of rows that have no name."""
_TRUTH = {"True": "yes", "False": "no"}
_KINDS = {"date": r"\d{4}-\d\d-\d\d", "time": r"\d\d:\d\d", "number": r"\d+"}
_MOST_ANSWERS = 10
_COURTESIES = {"THANK_YOU": "thank", "GOODBYE": "bye", "REQ_MORE": "reqmore"}
_MOVES = {
    "AFFIRM": "Affirm", "AFFIRM_INTENT": "Affirm", "SELECT": "Affirm", "NEGATE": "Negate",
    "NEGATE_INTENT": "Negate", "REQUEST_ALTS": "Reqalts", "NOTIFY_SUCCESS": "Book",
}  # fmt: skip
_WITH_SLOTS = {"INFORM": "Inform", "SELECT": "Inform", "OFFER": "Recommend", "CONFIRM": "Confirm"}


def load_sgd(path: Path | None, services: Sequence[str] = ()) -> Task:
    """The named services, or else those of the training split, with the dialogues that keep to them."""
    if path is None:
        raise RejoinderError("--task sgd needs --data: the folder or zip file with train/ and dev/ in it.")
    task = sgd_task(read_sgd(path), services)
    task.hashes = {path.name: digest(path)} if path.is_file() else {}
    return task


def sgd_task(corpus: Sgd, services: Sequence[str] = ()) -> Task:
    domains = _domains_of(corpus, services)
    dialogues, notes = list(_dialogues_of(corpus, domains)), []
    if "test" not in corpus.splits:
        notes.append("No test/: dev/ takes its place, and a tenth of train/ is held out to select on.")
    if left_out := sum(map(len, corpus.splits.values())) - len(dialogues):
        notes.append(f"{left_out:,} dialogues use other services than the task's, and are left out.")
    document = {
        "name": "sgd",
        "keep_logs": True,
        "domains": {name: domain.schema() for name, domain in domains.items()},
        "synonyms": {name: [domain.noun] for name, domain in domains.items()},
        "phrases": {f"noun.{name}": domain.noun for name, domain in domains.items()},
    }
    tables = {name: domain.table() for name, domain in domains.items() if domain.searches}
    return Task(validated(TaskSchema, document, "sgd"), tables, dialogues, notes)


def _domains_of(corpus: Sgd, services: Sequence[str]) -> dict[str, "_Domain"]:
    """A service needs results to have rows."""
    frames = _frames_by_service(corpus)
    learned_from = corpus.splits.get("train") or next(iter(corpus.splits.values()))
    names = services or sorted({name for dialogue in learned_from for name in dialogue.services})
    known = [name for name in corpus.services if any(frame.service_results for frame in frames[name])]
    for name in services:
        if name not in known:
            raise RejoinderError(f"sgd: {unknown('service', name, known)}")
    return {name: _Domain(corpus.services[name], frames[name]) for name in names if name in known}


def _frames_by_service(corpus: Sgd) -> dict[str, list[Frame]]:
    frames = defaultdict(list)
    for dialogue in chain.from_iterable(corpus.splits.values()):
        for frame in (frame for turn in dialogue.turns for frame in turn.frames):
            frames[frame.service].append(frame)
    return frames


def _dialogues_of(corpus: Sgd, domains: dict[str, "_Domain"]) -> Iterator[Dialogue]:
    has_test = "test" in corpus.splits
    splits: dict[str, Split] = {"train": "train", "dev": "selection" if has_test else "test", "test": "test"}
    for split, raws in corpus.splits.items():
        kept = [raw for raw in raws if domains.keys() >= set(raw.services)]
        for number, raw in enumerate(kept):
            held_out = split == "train" and not has_test and number % 10 == 9
            yield _dialogue(raw, split, "selection" if held_out else splits[split], domains)


class _Domain:
    """A service's slots, sorted into columns and booking details, and its rows."""

    def __init__(self, service: Service, frames: list[Frame]) -> None:
        self.service = service
        self.searches = [intent for intent in service.intents if not intent.is_transactional]
        self.bookings = {intent.name: intent for intent in service.intents if intent.is_transactional}
        self.results = [row for frame in frames for row in frame.service_results]
        offers = (frame for frame in frames if not self.books(frame))
        offered = {act.slot for frame in offers for act in frame.actions if act.act == "OFFER"}
        booked = _parameters(self.bookings.values())
        self.details = self._details(booked, offered)
        self._sort_columns(booked, offered)
        self.rows: dict[tuple[str, ...], dict[str, str]] = {}
        for row in self.results:
            self.rows.setdefault(self._key(row), {_ID: str(len(self.rows) + 1)} | row)

    def _details(self, booked: list[str], offered: set[str]) -> dict[str, str | list[str]]:
        """Results repeat a search's dates and numbers, and a booking's defaults. Those describe no row."""
        found = {slot for intent in self.searches for slot in intent.result_slots}
        sought = _parameters(self.searches)
        chosen = {slot for slot in booked if slot not in sought or self._kind(slot) in tuple(_KINDS)}
        return {slot: self._kind(slot) for slot in booked if slot not in found or slot in chosen - offered}

    def _sort_columns(self, booked: list[str], offered: set[str]) -> None:
        told = set().union(*self.results).difference(self.details)
        self.columns = [slot.name for slot in self.service.slots if slot.name in told]
        names = [slot for slot in self.columns if slot in offered and slot.endswith(("name", "title"))]
        self.label = max(names, key=booked.__contains__, default=_ID)
        given = *_parameters(self.searches), *booked, self.label
        self.searched = [slot for slot in self.columns if slot in given]
        # A named entity is one row, though its price may vary with the search.
        self._identity = [s for s in self.columns if s in self.searched or (s in offered and not names)]

    @property
    def noun(self) -> str:
        """A therapist, if rows have a `therapist_name`; or else the service's own name."""
        named = self.label.removesuffix("_name")
        if named not in (self.label, "place", "property"):
            return spaced(named)
        return re.sub(r"(?<=us)es$|s$", "", spaced(self.service.service_name.partition("_")[0]))

    def books(self, frame: Frame) -> bool:
        return frame.service_call is not None and frame.service_call.method in self.bookings

    def label_of(self, row: dict[str, str]) -> str:
        return self.rows[self._key(row)].get(self.label, "")

    def schema(self) -> dict[str, Any]:
        slots = [slot for slot in self.service.slots if slot.name in (*self.columns, *self.details)]
        described = {
            "description": self.service.description,
            "descriptions": {slot.name: slot.description for slot in slots},
            "book": self.details,
        }
        if not self.searches:
            return described | {"answers": {s: self._values(s)[:_MOST_ANSWERS] for s in self.columns}}
        intents = self.service.intents
        return described | {
            "table": self.service.service_name,
            "label": self.label,
            "search": self.searched,
            "request": [slot for slot in self.columns if slot != self.label],
            "required": [s for s in self.searched if all(s in intent.required_slots for intent in intents)],
        }

    def table(self) -> Table:
        slots = dict.fromkeys([self.label, *self.columns])
        columns = {slot: [_text(row.get(slot, "")) for row in self.rows.values()] for slot in slots}
        return Table(columns, self.service.service_name, decimal=".")

    def _key(self, row: dict[str, str]) -> tuple[str, ...]:
        return tuple(row.get(slot, "") for slot in self._identity)

    def _values(self, slot: str) -> list[str]:
        return list(dict.fromkeys(_text(row[slot]) for row in self.results if row.get(slot)))

    def _kind(self, slot: str) -> str | list[str]:
        listed = next((each.possible_values for each in self.service.slots if each.name == slot), [])
        values = self._values(slot) or listed
        kinds = (kind for kind, form in _KINDS.items() if all(re.fullmatch(form, text) for text in values))
        return next(kinds, list(map(_text, listed)) or "text") if values else "text"


def _parameters(intents: Iterable[Intent]) -> list[str]:
    return list(dict.fromkeys(slot for intent in intents for slot in intent.parameters))


def _dialogue(raw: SgdDialogue, folder: str, split: Split, domains: dict[str, _Domain]) -> Dialogue:
    """Its goal is read off the calls: the last search, the last booking, and what the user asked."""
    dialogue = Dialogue([], {}, f"{folder}/{raw.dialogue_id}", split)
    results: dict[str, list[dict[str, str]]] = defaultdict(list)
    for turn in raw.turns:
        acts: list[Act] = []
        for frame in turn.frames:
            name, domain = frame.service, domains[frame.service]
            wish = dialogue.goal.setdefault(name, Wish())
            if frame.service_call:
                results[name] = frame.service_results
                given = {slot: _text(text) for slot, text in frame.service_call.parameters.items()}
                if not (domain.books(frame) and wish.search):
                    wish.search = {slot: text for slot, text in given.items() if slot in domain.searched}
                if domain.books(frame):
                    wish.book = {slot: text for slot, text in given.items() if slot in domain.details}
            for act in frame.actions:
                if act.act == "NOTIFY_SUCCESS" and domain.searches and results[name]:
                    dialogue.booked[name] = domain.label_of(results[name][0])
                elif (turn.speaker, act.act) == ("USER", "REQUEST") and act.slot in domain.columns:
                    wish.request = list(dict.fromkeys([*wish.request, act.slot]))
            acts += _acts(frame, domain, results[name])
        dialogue.turns.append(Turn("user" if turn.speaker == "USER" else "system", acts, turn.utterance))
    return dialogue


def _acts(frame: Frame, domain: _Domain, results: list[dict[str, str]]) -> Iterator[Act]:
    yield from filter(None, (_act(action, frame, domain) for action in frame.actions))
    offer = {act.slot: act.canonical_values[0] for act in frame.actions if act.act == "OFFER"}
    if offer and domain.label == _ID and domain.searches:
        row = next((row for row in results if offer.items() <= row.items()), None)
        yield "Recommend", frame.service, _ID, domain.label_of(row) if row else "none"


def _act(action: LabelledAct, frame: Frame, domain: _Domain) -> Act | None:
    name, kind, values = frame.service, action.act, list(map(_text, action.canonical_values))
    if kind in _COURTESIES:
        return _COURTESIES[kind], GENERAL, "none", "none"
    if kind == "INFORM_INTENT":
        return "Book" if values[0] in domain.bookings else "Inform", name, "none", "none"
    if kind == "OFFER_INTENT" and values[0] in domain.bookings:
        return "OfferBook", name, "none", "none"
    if kind == "NOTIFY_FAILURE":
        return "NoBook" if domain.books(frame) else "NoOffer", name, "none", "none"
    if kind == "INFORM_COUNT":
        return "Inform", name, "Choice", values[0]
    if action.slot in (*domain.columns, *domain.details):
        intent, value = (_WITH_SLOTS[kind], values[0]) if kind in _WITH_SLOTS and values else ("Request", "?")
        return intent, name, action.slot, value
    if kind in _MOVES:
        return _MOVES[kind], name, "Ref" if kind == "NOTIFY_SUCCESS" else "none", "none"
    return None


def _text(value: str) -> str:
    return _TRUTH.get(value, value)
