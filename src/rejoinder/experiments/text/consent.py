"""How many of people's real yeses to a read-back the consent grammar takes at once."""

import zipfile
from collections.abc import Iterator
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from rejoinder.english.assent import is_plain_yes
from rejoinder.files import parse_json
from rejoinder.tasks.corpora.sgd_files import read_sgd

_STAR_READ_BACKS = (
    "ride_ask_confirm_booking",
    "restaurant_ask_confirm_booking",
    "hotel_ask_confirm_booking",
    "doctor_inform_booking_available",
    "plane_flight_available",
)


class Reply(NamedTuple):
    text: str
    values: list[str]
    """Those of the booking that was read back."""


def consent_figures(star: str | PathLike[str], sgd: str | PathLike[str]) -> dict[str, dict[str, float]]:
    """The share that is taken as a plain yes, on dialogues that the grammar was not written from."""
    groups = {"STAR, yes": list(star_yeses(Path(star), held_out=True))}
    for kind, reply in sgd_replies(Path(sgd), "dev"):
        groups.setdefault(f"SGD, {kind}", []).append(reply)
    return {
        name: {"replies": len(replies), "taken": sum(is_plain_yes(*r) for r in replies) / len(replies)}
        for name, replies in groups.items()
    }


def star_yeses(path: Path, held_out: bool) -> Iterator[Reply]:
    """Replies to a read-back on which the human assistant booked just what it had checked."""
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if name.startswith("dialogues/") and (Path(name).stem[-1] in "012") == held_out:
                yield from _yeses_in(parse_json(archive.read(name), name)["Events"])


def sgd_replies(path: Path, split: str) -> Iterator[tuple[str, Reply]]:
    """Each reply to a read-back, with its kind by the corpus's labels."""
    for dialogue in read_sgd(path).splits[split]:
        for asked, answer in pairwise(dialogue.turns):
            read_back = [act for frame in asked.frames for act in frame.actions if act.act == "CONFIRM"]
            if not read_back:
                continue
            acts = {act.act for frame in answer.frames for act in frame.actions}
            kind = "yes" if acts == {"AFFIRM"} else "yes and a question" if "AFFIRM" in acts else "no"
            yield kind, Reply(answer.utterance, [value for act in read_back for value in act.values])


def _yeses_in(events: list[dict[str, Any]]) -> Iterator[Reply]:
    checked: dict[str, str] = {}
    replies: list[str] | None = None
    for event in events:
        if event["Action"] == "query":
            terms = {slot: str(v).strip('"') for part in event["Constraints"] for slot, v in part.items()}
            books = terms.pop("RequestType", "") == "Book"
            if books and replies and terms == checked:
                yield Reply(" ".join(replies), list(terms.values()))
            checked, replies = terms, None
        elif event["Agent"] == "User" and event["Action"] == "utter" and replies is not None:
            replies.append(event["Text"])
        elif event["Action"] in ("pick_suggestion", "utter"):
            replies = [] if event.get("ActionLabel") in _STAR_READ_BACKS else None
