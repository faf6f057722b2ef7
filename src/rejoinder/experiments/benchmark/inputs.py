"""Large inputs to measure on, which nothing was tuned to."""

import csv
import json
import random
import shutil
import zipfile
from pathlib import Path

_DOMAIN = """
[domains.shop{number}]
table = "shops{number}.csv"
search = ["name", "kind", "town", "price"]
request = ["phone", "address"]
compare = {{ price = "at most" }}
book = {{ day = ["monday", "tuesday", "friday"], people = "number" }}
"""


def write_large_task(folder: Path, rows: int, domains: int = 1) -> Path:
    """A made-up task with a unique name in each row."""
    folder.mkdir()
    draw = random.Random(0).randrange
    for number in range(domains):
        with (folder / f"shops{number}.csv").open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["name", "kind", "town", "price", "phone", "address"])
            for row in range(rows):
                features = f"kind {draw(40)}", f"town {draw(300)}", f"{draw(500, 50_000) / 100:.2f}"
                writer.writerow([f"Shop {number}-{row}", *features, f"0{row:09}", f"{row} Long Road"])
    sections = (_DOMAIN.format(number=number) for number in range(domains))
    (folder / "task.toml").write_text('name = "large"\n' + "".join(sections))
    return folder


def write_large_corpus(folder: Path, data: Path, times: int = 10) -> Path:
    """MultiWOZ with a training split that is its validation split `times` over."""
    (folder / "db").mkdir(parents=True)
    for path in (*data.glob("db/*.json"), data / "val.json.zip", data / "test.json.zip"):
        shutil.copyfile(path, folder / path.relative_to(data))
    with zipfile.ZipFile(data / "val.json.zip") as archive:
        dialogues = json.loads(archive.read("val.json"))
    with (
        zipfile.ZipFile(folder / "train.json.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("train.json", "w") as file,
    ):
        for copy in range(times):
            text = json.dumps({f"{copy}-{name}": dialogue for name, dialogue in dialogues.items()})
            file.write((("," if copy else "{") + text[1:-1]).encode())
        file.write(b"}")
    return folder
