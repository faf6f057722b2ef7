"""`reader train` and `reader score`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from rejoinder.cli.shared import JsonOption, print_json, print_scores

app = typer.Typer(help="Train the reader of text, or score it on public corpora.", no_args_is_help=True)

SgdOption = Annotated[Path, Option(help="The folder or zip file of the Schema-Guided Dialogue data set.")]
RestaurantsOption = Annotated[Path, Option(help="The training file of RESTAURANTS-8K.")]
MultiwozOption = Annotated[Path | None, Option(help="The folder of MultiWOZ. [default: downloaded]")]


@app.command()
def train(
    sgd: SgdOption,
    restaurants: RestaurantsOption,
    out: Annotated[Path, Option(help="The folder for the weights.")],
    multiwoz: MultiwozOption = None,
    steps: Annotated[int, Option(min=100, help="Each learns from 32 examples.")] = 36_000,
) -> None:
    """Train the weights that the package ships, from scratch."""
    from rejoinder.training.reader.fitting import train_reader

    train_reader(sgd, multiwoz, restaurants, out, steps, print)


@app.command()
def score(
    sgd: SgdOption,
    restaurants: RestaurantsOption,
    multiwoz: MultiwozOption = None,
    weights: Annotated[Path | None, Option(help="A reader.safetensors. [default: the package's]")] = None,
    json: JsonOption = False,
) -> None:
    """Score the reader on turns that it did not learn from, with the pretrained encoder and offline."""
    from rejoinder.experiments.text.understanding import reader_figures
    from rejoinder.talk.understanding.reader import read_weights

    figures = reader_figures(sgd, multiwoz, restaurants, read_weights(weights) if weights else None)
    if json:
        return print_json(figures)
    for name, scores in figures.items():
        print(f"\n{name}")
        print_scores(scores)
