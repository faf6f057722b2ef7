"""Write a made-up task of any size, to try the limits: python large_task.py FOLDER ROWS [DOMAINS]"""

import csv
import random
import sys
from pathlib import Path

SECTION = """
[domains.shop{number}]
table = "shops{number}.csv"
search = ["name", "kind", "town", "price"]
request = ["phone", "address"]
compare = {{ price = "at most" }}
book = {{ day = ["monday", "tuesday", "friday"], people = "number" }}
"""


def main(folder: str, rows: str, domains: str = "1") -> None:
    path, draw = Path(folder), random.Random(0).randrange
    path.mkdir(parents=True)
    for number in range(int(domains)):
        with (path / f"shops{number}.csv").open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["name", "kind", "town", "price", "phone", "address"])
            for row in range(int(rows)):
                features = f"kind {draw(40)}", f"town {draw(300)}", f"{draw(500, 50_000) / 100:.2f}"
                writer.writerow([f"Shop {number}-{row}", *features, f"0{row:09}", f"{row} Long Road"])
    sections = (SECTION.format(number=number) for number in range(int(domains)))
    (path / "task.toml").write_text('name = "large"\n' + "".join(sections))


if __name__ == "__main__":
    main(*sys.argv[1:])
