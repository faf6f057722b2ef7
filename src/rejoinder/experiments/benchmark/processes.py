"""Timing whole processes, start-up and compilation included."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

from rejoinder.errors import RejoinderError
from rejoinder.files import parse_json

REJOINDER = sys.executable, "-m", "rejoinder"


class Timed(NamedTuple):
    seconds: float
    megabytes: float
    """The peak resident memory."""
    output: bytes

    def json(self) -> Any:
        return parse_json(self.output.splitlines()[-1], "a measured command's output")


def timed(command: Sequence[str | Path], typed: bytes = b"", **variables: str | Path) -> Timed:
    """Run a command to its end, with `typed` as its input and `variables` added to its environment."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        given.write(typed)
        given.seek(0)
        began = perf_counter()
        process = subprocess.Popen(command, stdin=given, stdout=out, stderr=err, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = perf_counter() - began, os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode:
            said = err.read()[-2000:].decode(errors="replace")
            raise RejoinderError(f"{' '.join(map(str, command))} failed:\n{said}")
        return Timed(seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), out.read())
