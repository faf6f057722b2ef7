"""Where in its message a logged value was said."""

import re
from collections.abc import Sequence

from rejoinder.talk.understanding.labels import Mention
from rejoinder.talk.understanding.lexicon import Message, SlotIndex, value_key
from rejoinder.talk.understanding.wholes import meaning
from rejoinder.tasks.task import Field

Place = tuple[int, int]


def locate(
    message: Message, each: Field, value: str, index: SlotIndex, taken: Sequence[Mention]
) -> Place | None:
    """In its own spelling or a synonym, or else in words that amount to it. None if that is in doubt."""
    runs = _free_runs(message, taken)
    found = _spelling(runs, value, index) or _amounting(runs, message.text, each, value)
    found = [run for run in found if not any(_holds(run, other) for other in found)]
    if len(found) > 1:  # "2 people for 2 nights"
        following = dict(zip((word.end() for word in message.places), message.stems[1:], strict=False))
        found = [run for run in found if following.get(run[1]) in index.name_stems]
    return found[0] if len(found) == 1 else None


def _free_runs(message: Message, taken: Sequence[Mention]) -> dict[Place, str]:
    """Each run of words that no mention has, with its key."""
    words = message.places
    runs = {(words[first].start(), words[end - 1].end()): key for first, end, key in message.phrases}
    return {
        run: key for run, key in runs.items() if not any(m.start < run[1] and run[0] < m.end for m in taken)
    }


def _spelling(runs: dict[Place, str], value: str, index: SlotIndex) -> list[Place]:
    wanted = value_key(value)
    own = [run for run, key in runs.items() if key == wanted]
    if own or wanted not in index.values:
        return own
    return [run for run, key in runs.items() if index.values.get(key) == index.values[wanted]]


def _amounting(runs: dict[Place, str], text: str, each: Field, value: str) -> list[Place]:
    if each.kind not in ("number", "time", "date") or not (meant := meaning(each, value)):
        return []
    said = {run: text[slice(*run)] for run in runs}
    short = [run for run in runs if said[run].count(" ") < 3 and re.search(r"\d|\w{3}", said[run])]
    return [run for run in short if meaning(each, said[run]) == meant]


def _holds(run: Place, other: Place) -> bool:
    return run != other and run[0] <= other[0] and other[1] <= run[1]
