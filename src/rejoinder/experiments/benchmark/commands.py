"""Every command and its Python twin, each as a whole process, on small and large inputs."""

import shlex
import sys
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

from rejoinder.experiments.benchmark.inputs import write_large_corpus, write_large_task
from rejoinder.experiments.benchmark.processes import REJOINDER, timed
from rejoinder.files import write_bytes

# A command's arguments, its twin, and its input. The first command of a world writes {run} for the others.
TRAIN = {
    "train": ("train --task {task} {data_option} --out {out}", "train({task}, data={data}, out={out})", ""),
}
DIALOGUE = TRAIN | {
    "task check": ("task check {task} {data_option}", "check_task({task}, {data})", ""),
    "evaluate": ("evaluate {run}", "evaluate({run})", ""),
    "agent": ("agent {run}", "Agent.load({run}).respond([])", '{"user": []}\n'),
    "chat": ("chat {run}", "TextAgent.load({run}).chat().say('hello')", "hello\n"),
    "report": ("report {run} --out {out}", "report({run}, {out})", ""),
}
CORPUS = {
    "evaluate --human": ("evaluate --human {data_option}", "evaluate_human({task}, {data})", ""),
    "score": ("score {run} {logs}", "score({run}, {logs})", ""),
}
STUDY = {"study": ("study {study} --out {out}", "study({study}, {out})", "")}
STORY = {
    "story train": ("story train --out {out}", "train_detective(out={out})", ""),
    "story evaluate": ("story evaluate {run}", "evaluate_detective({run})", ""),
    "story export": ("story export {run} --out {out}", "export_story({run}, {out})", ""),
}
MYSTERY = STORY | {
    "story train": ("story train orchard --out {out}", "train_detective('orchard', out={out})", ""),
}
_SMALL_STUDY = (
    b'name = "small"\ntask = "town"\ncontrols = false\n[[grid]]\nmethod = "vrb"\nseeds = 2\nturns = 100_000\n'
)


def time_commands(
    data: Path, scratch: Path, postgres: str | None, announce: Callable[[str], None]
) -> dict[str, Any]:
    """`cold` follows the commands before it, as a user's first call would; `python` is warm."""
    inputs: dict[str, tuple[str | Path, Path | None, dict[str, tuple[str, str, str]]]] = {
        "town": ("town", None, DIALOGUE | STUDY),
        "MultiWOZ": ("multiwoz", data, DIALOGUE | CORPUS),
        "MultiWOZ x 10": ("multiwoz", write_large_corpus(scratch / "corpus", data), DIALOGUE),
        "10,000 rows": (write_large_task(scratch / "rows", 10_000), None, TRAIN),
        "100,000 rows": (write_large_task(scratch / "more-rows", 100_000), None, DIALOGUE),
        "20 domains": (write_large_task(scratch / "domains", 200, 20), None, TRAIN),
        "story": ("", None, STORY),
        "orchard": ("", None, MYSTERY),
    }
    rows = []
    for number, (name, (task, corpus, calls)) in enumerate(inputs.items()):
        for row in _time_input(scratch / f"input-{number}", task, corpus, calls):
            rows.append({"input": name} | row)
            announce(f"{name}, {row['command']}: {row['cold']:.1f} s cold, {row['warm']:.1f} s warm")
    announce("Loading the server, and growing the story's case")
    # Imported late: a child's peak memory starts from its parent's.
    from rejoinder.experiments.benchmark.look_ups import benchmark_look_ups
    from rejoinder.experiments.benchmark.serving import benchmark_serving, benchmark_text_turn
    from rejoinder.experiments.benchmark.sources import benchmark_sources
    from rejoinder.experiments.story.measures import measure_growth

    runs = {name: scratch / f"input-{number}" / "0" for number, name in enumerate(inputs)}
    return {
        "commands": rows,
        "text_turn": {name: benchmark_text_turn(runs[name]) for name in ("town", "100,000 rows")},
        "serving": benchmark_serving(runs["town"]),
        "sources": benchmark_sources(runs["town"], postgres),
        "look_ups": benchmark_look_ups(scratch / "look-ups", postgres),
        "story_growth": measure_growth(),
    }


def _time_input(
    folder: Path, task: str | Path, data: Path | None, calls: dict[str, tuple[str, str, str]]
) -> Iterator[dict[str, Any]]:
    run, outs = folder / "0", (folder / str(number) for number in count())
    write_bytes(folder / "study.toml", _SMALL_STUDY)
    paths = {
        "task": task,
        "run": run,
        "logs": run / "task" / "dialogues.jsonl.gz",
        "study": folder / "study.toml",
    }

    def as_command(arguments: str) -> list[str]:
        words = {name: shlex.quote(str(path)) for name, path in (paths | {"out": next(outs)}).items()}
        option = f"--data {shlex.quote(str(data))}" if data else ""
        return [*REJOINDER, *shlex.split(arguments.format(**words, data_option=option))]

    def as_python(call: str) -> list[str]:
        values = {
            name: repr(path and str(path))
            for name, path in (paths | {"out": next(outs), "data": data}).items()
        }
        return [sys.executable, "-c", f"import rejoinder; rejoinder.{call.format(**values)}"]

    for name, (arguments, call, typed) in calls.items():
        commands = as_command(arguments), as_command(arguments), as_python(call)
        cold, warm, twin = (
            timed(each, typed.encode(), REJOINDER_CACHE=folder / "cache") for each in commands
        )
        seconds = {"cold": cold.seconds, "warm": warm.seconds, "python": twin.seconds}
        seconds |= {"cold_processor": cold.processor_seconds, "warm_processor": warm.processor_seconds}
        yield {"command": name, **seconds, "megabytes": cold.megabytes}
