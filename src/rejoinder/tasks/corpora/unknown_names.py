"""Names in logged dialogues that a task does not know."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from rejoinder.errors import unknown
from rejoinder.tasks.corpora.logs import Logs
from rejoinder.tasks.corpus import Dialogue
from rejoinder.tasks.schema.definition import GENERAL, RESERVED_SLOTS, TaskSchema
from rejoinder.tasks.values import loose

_NO_DOMAIN = (GENERAL, "booking", "none")
"""Acts may name these in place of a domain."""


@dataclass
class UnknownName:
    name: str
    """A domain, or a domain's slot as "domain.slot"."""
    complaint: str
    place: str
    """Of its first use."""
    uses: int = 0

    def __str__(self) -> str:
        return f"{self.place}{f' and {self.uses - 1:,} more uses' * (self.uses > 1)}: {self.complaint}"


def drop_unknown_names(schema: TaskSchema, logs: Logs) -> list[UnknownName]:
    """Take what the task lacks out of the dialogues' acts and goals, and list what `ignore` does not."""
    domains = {loose(name): (name, part, part.names) for name, part in schema.domains.items()}
    ignored = set(map(loose, schema.ignore))
    found: dict[str, UnknownName] = {}

    @cache
    def fault(domain: str, slot: str | None, role: str) -> tuple[str, str] | None:
        """The role is "act", "goal" for what a goal names, or "wish" for a slot that it gives a value."""
        if loose(domain) not in domains:
            fine = role == "act" and loose(domain) in _NO_DOMAIN
            return None if fine else (domain, unknown("domain", domain, schema.domains))
        name, part, names = domains[loose(domain)]
        known = names.get(loose(slot or ""))
        if known is None and slot is not None and (role != "act" or loose(slot) not in RESERVED_SLOTS):
            return f"{name}.{slot}", f"{name} has an {unknown('slot', slot, part.slots)}"
        if role == "wish" and known not in (*part.search, *part.book):
            return (
                f"{name}.{slot}",
                f"a goal sets {name}.{slot}, which is not listed under `search` or `book`.",
            )
        return None

    def stays(domain: str, slot: str | None, role: str, place: str) -> bool:
        if not (named := fault(domain, slot, role)):
            return True
        if ignored.isdisjoint(map(loose, (named[0], slot or domain))):
            found.setdefault(loose(named[0]), UnknownName(*named, place)).uses += 1
        return False

    for dialogue, place in zip(logs.dialogues, logs.places, strict=True):
        for turn in dialogue.turns:
            turn.acts = [act for act in turn.acts if stays(act[1], act[2], "act", place)]
        dialogue.goal = {d: wish for d, wish in dialogue.goal.items() if stays(d, None, "goal", place)}
        for domain, wish in dialogue.goal.items():
            wish.request = [slot for slot in wish.request if stays(domain, slot, "goal", place)]
            for part in (wish.search, wish.book, wish.first):
                for slot in [slot for slot in part if not stays(domain, slot, "wish", place)]:
                    del part[slot]
    return list(found.values())


def acts_of(dialogues: list[Dialogue], speaker: str) -> Iterator[tuple[str, str, str, str]]:
    return (act for each in dialogues for turn in each.turns if turn.speaker == speaker for act in turn.acts)
