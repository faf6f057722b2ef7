"""A task with every kind of calendar, and the acts that tests say to it."""

import shutil
import tomllib
from datetime import datetime
from pathlib import Path

import tomlkit

from rejoinder.dialogue.acts import Inform

EXAMPLES = Path(__file__).parents[1] / "examples"
NOW = datetime(2027, 1, 5, 12)
"""A Tuesday."""
OTHERS = """
[studio]
table = "studios.csv"
search = ["name"]
book = { date = "date", start = "time", end = "time" }
span = ["start", "end"]
calendar = { minutes = 60, every = 30 }

[sauna]
book = { date = "date", time = "time", people = "number" }
calendar = { hours = "Mo-Su 17:00-21:00", minutes = 90, every = 30, capacity = 6, counts = "people" }
"""


def write_task(folder):
    domains = tomllib.loads(OTHERS)
    for example in (EXAMPLES / "clinic", EXAMPLES / "guesthouse"):
        domains |= tomllib.loads((example / "task.toml").read_text("utf-8"))["domains"]
        shutil.copy(next(example.glob("*.csv")), folder)
    (folder / "studios.csv").write_text("name\nLoft\nCellar\n")
    task = {"name": "clinic", "timezone": "Europe/London", "domains": domains}
    (folder / "task.toml").write_text(tomlkit.dumps(task), "utf-8")
    return folder


def given(domain="doctor", operator=None, **values):
    return [
        Inform(domain, slot, (value,) if isinstance(value, str) else value, operator)
        for slot, value in values.items()
    ]


def appointment(time="10:00", date="tomorrow", name="Dr Li Wei", mobile="07700 900123"):
    """All that a booking needs, which the agent then reads back."""
    return given(name=name, date=date, time=time, patient="Ann Lee", mobile=mobile)
