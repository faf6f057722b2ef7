"""Corrections, ten at a time. `pytest -s` prints the figures that docs/owner.md gives."""

import os
import tomllib
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from serving import Owner

from rejoinder import TextAgent, load_task
from rejoinder.agent.sources import open_sources
from rejoinder.dialogue.formats.wire import read_acts, write_acts
from rejoinder.english.values import read_value
from rejoinder.talk.context import Context
from rejoinder.talk.lessons import Lesson, Lessons
from rejoinder.talk.understanding import Heard
from rejoinder.talk.understanding.reader import Reader
from rejoinder.talk.understanding.written import businesses
from rejoinder.tasks.values import InvalidValueError
from rejoinder.training.reader.scoring import business_task, outcomes

HERE = Path(__file__).parent
CORRECTIONS = tomllib.loads((HERE / "corrections.toml").read_text("utf-8"))["correction"]
TOWN = tomllib.loads((HERE.parent / "talk" / "conversations" / "town.toml").read_text("utf-8"))
TASK = load_task("town")
KINDS = "same", "bent", "other"
full_size = pytest.mark.skipif(not os.environ.get("REJOINDER_FULL_SIZE"), reason="set REJOINDER_FULL_SIZE=1")


def reply_to(owner, correction, text):
    return owner.talk(*correction.get("before", []), text).last


def follows(owner, correction, text):
    return any(has(act, correction["has"]) for act in reply_to(owner, correction, text).get("heard", []))


def has(act, wanted):
    """Values are compared as the agent takes them: "a fortnight" is "14 nights"."""
    if act[0] == "Inform" and wanted[3:] and act[1:3] == wanted[1:3]:
        field = TASK.find(act[1]).fields[act[2]]
        with suppress(InvalidValueError):
            act, wanted = ([*each[:3], read_value(field, each[3], TOWN["now"])] for each in (act, wanted))
    return all(part.lower() in ("", own.lower()) for part, own in zip(wanted, act, strict=False))


def tally(owner, corrections, kinds):
    counts = Counter()
    for each in corrections:
        counts["own"] += follows(owner, each, each["sentence"])
        for kind in kinds:
            counts[kind] += sum(follows(owner, each, text) for text in each[kind])
    return counts


def near_readings(owner, corrections):
    return [reply_to(owner, each, text).get("heard") for each in corrections for text in each.get("near", [])]


def earlier_readings(owner):
    scripts = [
        [t if isinstance(t, str) else t["say"] for t in each["turns"]] for each in TOWN["conversation"]
    ]
    talks = [(owner.talk(), script) for script in scripts]
    return [talk.say(text).get("heard") for talk, script in talks for text in script]


def correct(owner, correction):
    """As the page does, with nothing but a plainer wording."""
    before, plainer = correction.get("before", []), correction["plainer"]
    turn = f"conversations/{owner.talk(*before, correction['sentence']).id}/turns/{len(before) + 1}"
    heard = owner("POST", f"{turn}/trial", {"text": plainer})["heard"]
    owner("PUT", turn, {"heard": heard, "plainer": plainer}, anyway=True)


def figures(speaker, folder, corrections, kinds=KINDS):
    """Each ten are made in a store of their own. A sentence that was read rightly needs none."""
    # The reader sees the last reply, so a random reference there could tip a close reading.
    hooks, counts = {"book": lambda _: "R1", "cancel": lambda _: True}, Counter()
    untaught = Owner(speaker, folder / "untaught.sqlite", **hooks)
    misread = [each for each in corrections if not follows(untaught, each, each["sentence"])]
    earlier = earlier_readings(untaught)
    for first in range(0, len(misread), 10):
        owner, ten = Owner(speaker, folder / f"{first}.sqlite", **hooks), misread[first : first + 10]
        for each in ten:
            correct(owner, each)
        counts.update(tally(owner, ten, kinds), corrections=len(ten))
        counts.update({f"{kind} before": count for kind, count in tally(untaught, ten, kinds).items()})
        counts.update({f"{kind} in all": sum(len(each[kind]) for each in ten) for kind in kinds})
        near = near_readings(untaught, ten), near_readings(owner, ten)
        for name, (old, new) in {"near": near, "earlier": (earlier, earlier_readings(owner))}.items():
            counts[f"{name} changed"] += sum(one != other for one, other in zip(old, new, strict=True))
            counts[f"{name} in all"] += len(old)
    return counts


@full_size
def test_each_holds_most_other_wordings_follow_and_little_else_changes(town_run, tmp_path):
    counts = figures(TextAgent.load(town_run, now=TOWN["now"]), tmp_path, CORRECTIONS)
    print(dict(sorted(counts.items())))
    assert counts["own"] == counts["corrections"] >= 10
    assert sum(counts[kind] for kind in KINDS) >= 0.7 * sum(counts[f"{kind} in all"] for kind in KINDS)
    assert counts["earlier changed"] < 0.01 * counts["earlier in all"]


def changes_in(business):
    """Its first ten misread messages are corrected to their labels. For each right one: did it change?"""
    task = business_task(business)
    read, reader = list(outcomes(task, business.messages)), Reader(task, open_sources(task))
    taught = [
        Lesson(
            "sentence",
            each.message.text,
            acts=(*write_acts(task, each.meant),),
            misread=(*write_acts(task, each.heard),),
        )
        for each in read
        if each.missed or each.extra
    ]
    lessons = Lessons(task, taught[:10])
    for each in (each for each in read if not (each.missed or each.extra)):
        text, situation, _ = each.message
        context = Context(task, task.find(situation.topic), reply=situation.reply)

        def heard(words, context=context):
            return Heard(read_acts(task, reader.understand(words, context).acts)[0])

        yield bool(lessons.followed(text, context, heard).taken)


@full_size
def test_corrections_of_whatever_was_misread_change_few_right_readings():
    """The settings were chosen on the other half of the held-out businesses."""
    changed = [each for business in businesses(held_out=True)[1::2] for each in changes_in(business)]
    print(f"{sum(changed)} of {len(changed)} right readings changed")
    assert sum(changed) < 0.01 * len(changed)
