"""`reader adapt`, `reader train`, `reader score` and `reader errors`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from rejoinder.cli.shared import JsonOption, print_json, print_scores

app = typer.Typer(help="Adapt the reader of text, train it, or score it.", no_args_is_help=True)

SgdOption = Annotated[Path, Option(help="The folder or zip file of the Schema-Guided Dialogue data set.")]
RestaurantsOption = Annotated[Path, Option(help="The training file of RESTAURANTS-8K.")]
MultiwozOption = Annotated[Path | None, Option(help="The folder of MultiWOZ. [default: downloaded]")]


@app.command()
def adapt(
    run: Annotated[Path, Argument(help="A run's folder.")],
    logs: Annotated[
        Path | None, Option(help="Logs with text and acts. [default: those that the run keeps]")
    ] = None,
) -> None:
    """Adapt a run's reader to logged turns, in place of any earlier adaptation."""
    from rejoinder.training.reader.adaptation import adapt_run

    if adapt_run(run, logs):
        print(f"The reader of {run} is adapted.")
    else:
        print(f"The standard reader reads those logs rightly, so {run} uses it.")


@app.command()
def train(
    sgd: SgdOption,
    restaurants: RestaurantsOption,
    star: Annotated[Path, Option(help="The zip file of STAR.")],
    out: Annotated[Path, Option(help="The folder for the weights.")],
    multiwoz: MultiwozOption = None,
    steps: Annotated[int, Option(min=10, help="Each learns from about 35 messages.")] = 19_300,
) -> None:
    """Train the weights that the package ships, from the published encoder."""
    from rejoinder.training.reader.fitting import Corpora, train_reader

    train_reader(Corpora(sgd, restaurants, star, multiwoz), out, steps, print)


@app.command()
def score(
    sgd: SgdOption,
    restaurants: RestaurantsOption,
    multiwoz: MultiwozOption = None,
    weights: Annotated[
        Path | None, Option(help="A folder that `train` wrote. [default: the package's]")
    ] = None,
    json: JsonOption = False,
) -> None:
    """Score the reader on messages that it did not learn from."""
    from rejoinder.experiments.text.understanding import reader_figures
    from rejoinder.talk.understanding.reader import weights_in

    figures = reader_figures(sgd, multiwoz, restaurants, weights_in(weights) if weights else None)
    if json:
        return print_json(figures)
    for name, scores in figures.items():
        print(f"\n{name}")
        print_scores(scores)


@app.command()
def errors(
    out: Annotated[Path | None, Option(help="Write them to this file, as JSON.")] = None,
) -> None:
    """Count the reader's errors by kind of slot. Training's default noise is a copy of them."""
    import msgspec

    from rejoinder.dialogue.environment.errors import SlotErrors
    from rejoinder.files import write_bytes
    from rejoinder.training.evaluation.reader_errors import measure_reader

    measured = measure_reader()
    print(f"{'':<12}", *(f"{name.replace('_', ' '):>15}" for name in SlotErrors._fields))
    for kind, (said, *shares) in measured.slots.items():
        print(f"{kind:<12}", f"{said:>15,}", *(f"{share:>15.3f}" for share in shares))
    if out:
        write_bytes(out, msgspec.json.encode(measured) + b"\n")
