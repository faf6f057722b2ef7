"""Markers planted in a private log reach no output."""

import gzip
import json
import os
import subprocess
import sys

import pytest

from rejoinder import load_task
from rejoinder.tasks.corpora.privacy import without_private_logs

MARKERS = ["zanzibarx", "quuxley", "4111222233334444", "wombat", "1961-07-23", "xyzzy", "plugh", "frobnitz"]
MARKERS += ["738291", "16:47"]
TASK = """name = "clinic"
dialogues = "logs.jsonl"
[domains.doctor]
table = "doctors.csv"
search = ["name", "area"]
request = ["phone"]
ranges = { people = [2, 8], at = ["10:00", "17:00"] }
[domains.doctor.book]
guest = "person"
email = "email"
born = "date"
card = "number"
pin = "number"
people = "number"
at = "time"
note = "text"
"""


@pytest.fixture
def folder(tmp_path):
    details = {"guest": "Ann Quuxley", "email": "wombat@example.org", "born": "1961-07-23", "people": "7"}
    details |= {"card": "4111222233334444", "note": "xyzzy", "pin": "738291", "at": "16:47"}
    informs = [["Inform", "doctor", slot, value] for slot, value in details.items()]
    turns = [
        {"speaker": "user", "text": "zanzibarx hurts", "acts": [["Inform", "doctor", "area", "frobnitz"]]},
        {"speaker": "system", "text": "No zanzibarx", "acts": [["NoOffer", "doctor", "area", "frobnitz"]]},
        {
            "speaker": "user",
            "text": "north, for Ann Quuxley, 4111222233334444",
            "acts": [
                ["Inform", "doctor", "area", "NORTH"],
                *informs,
                ["Inform", "general", "none", "738291"],
            ],
        },
        {
            "speaker": "system",
            "acts": [["Book", "doctor", "Ref", "plugh"], ["Book", "doctor", "guest", "Ann Quuxley"]],
        },
    ]
    goal = {"doctor": {"search": {"area": "north"}, "first": {"area": "frobnitz"}, "book": details}}
    logs = [
        {"id": f"plugh-{number}", "split": split, "goal": goal, "turns": turns}
        for number, split in enumerate(["train", "selection", "test"] * 60)
    ]
    (tmp_path / "logs.jsonl").write_text("\n".join(map(json.dumps, logs)))
    (tmp_path / "doctors.csv").write_text("name,area,phone\nAsh,north,1\nBeech,south,2\n")
    (tmp_path / "task.toml").write_text(TASK)
    return tmp_path


def test_what_the_task_holds_stays_and_the_rest_gets_stand_ins(folder):
    wish = without_private_logs(load_task(folder)).dialogues[0].goal["doctor"]
    assert wish.search == {"area": "north"}
    assert (wish.book["pin"], wish.book["people"], wish.book["at"]) == ("1", "2", "10:00")
    assert (wish.book["guest"], wish.book["email"]) == ("Guest Nb", "guest1@example.org")


def test_no_marker_reaches_the_run_its_report_or_the_cache(folder):
    out, command = folder / "out", [sys.executable, "-m", "rejoinder"]
    given = {
        "env": os.environ | {"REJOINDER_CACHE": str(out / "cache")},
        "check": True,
        "capture_output": True,
    }
    subprocess.run([*command, "train", "--task", folder, "--method", "bc", "--out", out / "run"], **given)
    subprocess.run([*command, "report", out / "run"], **given)
    subprocess.run([*command, "chat", out / "run"], input=b"a doctor in the north\n", **given)
    files = [path for path in out.rglob("*") if path.is_file()]
    assert {"report.html", "goals.json", "result.json"} <= {path.name for path in files}
    for path in files:
        data = (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).lower()
        assert not [marker for marker in MARKERS if marker.encode() in data], path
