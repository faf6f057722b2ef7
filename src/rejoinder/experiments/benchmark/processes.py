"""Timing whole processes, start-up and compilation included."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from time import perf_counter, sleep
from typing import Any, NamedTuple

import psutil

from rejoinder.errors import RejoinderError
from rejoinder.files import parse_json

REJOINDER = sys.executable, "-m", "rejoinder"


class Timed(NamedTuple):
    seconds: float
    megabytes: float
    """The peak resident memory, from twenty readings a second."""
    output: bytes
    processor_seconds: float
    """Of all its threads and children. Windows does not count them."""
    other_cores: float
    """How many the rest of the machine kept busy meanwhile. Unless it is near 0, `seconds` is too long."""

    def json(self) -> Any:
        return parse_json(self.output.splitlines()[-1], "a measured command's output")


def timed(command: Sequence[str | Path], typed: bytes = b"", **variables: str | Path) -> Timed:
    """Run a command to its end, with `typed` as its input and `variables` added to its environment."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        given.write(typed)
        given.seek(0)
        began, before = perf_counter(), _processor_seconds()
        process = subprocess.Popen(command, stdin=given, stdout=out, stderr=err, env=environment)
        with ThreadPoolExecutor(1) as aside:
            peak = aside.submit(_peak_bytes, process)
            process.wait()
            seconds = perf_counter() - began
        own, machine = (now - then for now, then in zip(_processor_seconds(), before, strict=True))
        out.seek(0)
        err.seek(0)
        if process.returncode:
            said = err.read()[-2000:].decode(errors="replace")
            raise RejoinderError(f"{' '.join(map(str, command))} failed:\n{said}")
        return Timed(seconds, peak.result() / 1e6, out.read(), own, max(0, machine - own) / seconds)


def _processor_seconds() -> tuple[float, float]:
    """So far: of this process's ended children, and of the whole machine."""
    own, machine = os.times(), psutil.cpu_times()
    return own.children_user + own.children_system, machine.user + machine.system + getattr(
        machine, "nice", 0
    )


def _peak_bytes(process: "subprocess.Popen[bytes]") -> int:
    peak = 0
    with suppress(psutil.Error):
        watched = psutil.Process(process.pid)
        while process.returncode is None:
            peak = max(peak, watched.memory_info().rss)
            sleep(0.05)
    return peak
