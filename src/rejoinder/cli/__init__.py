"""The `rejoinder` command. Each command imports its machinery when it runs, so `--help` is quick."""

import atexit
import gc
import os
import sys

import typer

from rejoinder import imports
from rejoinder.cli import benchmark, dialogue, evaluation, mcp, reader, serve, story, study, talk, task
from rejoinder.errors import RejoinderError
from rejoinder.garbage import collected_rarely

app = typer.Typer(
    help="Learn what an agent should say next.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(dialogue.app)
app.add_typer(evaluation.app)
app.add_typer(talk.app)
app.add_typer(serve.app)
app.add_typer(mcp.app)
app.add_typer(study.app)
app.add_typer(benchmark.app)
app.add_typer(task.app)
app.add_typer(reader.app, name="reader")
app.add_typer(story.app, name="story")


@collected_rarely()
def main() -> None:
    atexit.register(gc.freeze)
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # or JAX reserves 75% of a GPU's memory
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's arrays are too small to share
    imports.only_our_code = True
    sys.path.append("")  # options such as --book desk:book name modules in the current folder
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="rejoinder")
    except RejoinderError as error:
        sys.exit(f"rejoinder: {error}")
    except OSError as error:
        sys.exit(f"rejoinder: {error.filename or 'input or output'}: {error.strerror or error}")
