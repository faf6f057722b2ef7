"""Ten corrections, made as the page makes them. `pytest -s` prints the figures that docs/owner.md gives."""

import os
import tomllib
from collections import Counter
from pathlib import Path

import pytest
from serving import Owner

from rejoinder import TextAgent

HERE = Path(__file__).parent
CORRECTIONS = tomllib.loads((HERE / "corrections.toml").read_text("utf-8"))["correction"]
TOWN = tomllib.loads((HERE.parent / "talk" / "conversations" / "town.toml").read_text("utf-8"))
NEAR_MISSES = ["I'm starving", "can I eat there?", "is there a bank nearby?", "can I bring my dog?"]


def follows(owner, correction, text):
    heard = owner.talk(*correction.get("before", []), text).last.get("heard", [])
    return any(
        all(part.lower() in ("", own.lower()) for part, own in zip(correction["has"], act, strict=False))
        for act in heard
    )


def tally(owner):
    counts = Counter()
    for each in CORRECTIONS:
        counts["own"] += follows(owner, each, each["sentence"])
        for kind in ("alike", "unlike"):
            counts[kind] += sum(follows(owner, each, text) for text in each[kind])
    return counts


def earlier_readings(owner):
    scripts = [
        [t if isinstance(t, str) else t["say"] for t in each["turns"]] for each in TOWN["conversation"]
    ]
    talks = [(owner.talk(), script) for script in (*scripts, NEAR_MISSES)]
    return [talk.say(text).get("heard") for talk, script in talks for text in script]


def correct(owner, correction):
    before = correction.get("before", [])
    turn = f"conversations/{owner.talk(*before, correction['sentence']).id}/turns/{len(before) + 1}"
    tried = owner("POST", f"{turn}/trial", {"text": correction["plainer"]})
    phrase = dict(zip(("words", "means"), correction["phrase"], strict=True))
    return owner.send("PUT", turn, {"heard": tried["heard"], "phrase": phrase}, anyway=True).is_success


@pytest.mark.skipif(not os.environ.get("REJOINDER_FULL_SIZE"), reason="set REJOINDER_FULL_SIZE=1")
def test_each_holds_most_wordings_with_its_phrase_follow_and_nothing_else_changes(town_run, sqlite):
    # The reader sees the last reply, so a random reference there could tip a close reading.
    hooks = {"book": lambda _: "R1", "cancel": lambda _: True}
    owner = Owner(TextAgent.load(town_run, now=TOWN["now"]), sqlite, **hooks)
    before, earlier = tally(owner), earlier_readings(owner)
    saved = sum(correct(owner, each) for each in CORRECTIONS)
    after = tally(owner)
    changed = sum(old != new for old, new in zip(earlier, earlier_readings(owner), strict=True))
    print(
        f"before {before}, {saved} saved, after {after}, {changed} of {len(earlier)} earlier readings changed"
    )
    assert after["own"] == len(CORRECTIONS) > before["own"]
    assert after["alike"] >= 0.7 * sum(len(each["alike"]) for each in CORRECTIONS) and not changed
