"""Default training on MultiWOZ as a Python program calls it, and the processor time of its iterations.

Run as `python -m rejoinder.experiments.benchmark.from_python DATA OUT`; prints one JSON object.
"""

import json
import sys
from itertools import pairwise
from time import process_time

import rejoinder


def turns_per_processor_second(data: str, out: str) -> float:
    """Of rollouts and updates. An iteration that ends with a check is left out."""
    marks: list[tuple[dict[str, float], float]] = []
    rejoinder.train("multiwoz", data=data, out=out, watch=lambda row: marks.append((row, process_time())))
    spans = [
        (row["turns_trained"] - before["turns_trained"], end - start)
        for (before, start), (row, end) in pairwise(marks)
        if "selection_turns" not in row
    ]
    return sum(turns for turns, _ in spans) / sum(seconds for _, seconds in spans)


if __name__ == "__main__":
    print(json.dumps({"turns_per_processor_second": turns_per_processor_second(*sys.argv[1:])}))
