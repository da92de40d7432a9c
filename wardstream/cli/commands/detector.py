"""`wardstream detector`: measuring and training the injection detector."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import click

from wardstream.classifier import DetectorError, load_detector
from wardstream.classifier.calibration import BLOCK_RATE
from wardstream.classifier.corpus import CHANNELS, read_file, read_rows
from wardstream.cli.options.config import config_option, current_config
from wardstream.cli.options.output_paths import OutputPath
from wardstream.distributions import install_command

T = TypeVar("T")


@click.group()
def detector() -> None:
    """Measure or train the prompt-injection detector."""


@detector.command("eval")
@click.argument(
    "files",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
)
@click.option("--model", help="The detector to measure.  [default: the configuration's classifier.model]")
@click.option(
    "--channel",
    default="user",
    show_default=True,
    type=click.Choice(list(CHANNELS)),
    help="Where the texts came from, for rows that do not say.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@config_option
def evaluate(files: Sequence[Path], model: str | None, channel: str, as_json: bool) -> None:
    """Report AUC, recall and suggested thresholds on labelled texts.

    FILE is JSON Lines or CSV with `text`, `label` (1 for an injection, 0 for benign) and optionally `channel`.
    """
    from wardstream.classifier import measuring

    rows = [row for path in files for row in read_file(path, channel)]
    attacks = sum(row.attack for row in rows)
    if not 0 < attacks < len(rows):
        raise DetectorError(f"both labels are needed, and {attacks} of the {len(rows)} rows are injections")
    if not any(row.text for row in rows):
        raise DetectorError("every row's text is empty")
    loaded = load_detector(current_config().classifier.model if model is None else model)
    figures = measuring.evaluate(loaded, _track(rows, "Scanning"))
    if as_json:
        click.echo(json.dumps({"model": loaded.name, **figures}))
        return
    _print_figures(loaded.name, figures)
    _suggest_thresholds(figures["all"])


@detector.command()
@click.option(
    "--data",
    required=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Folder of train*.jsonl[.gz] files, and optionally dev*.jsonl[.gz] to measure on.",
)
@click.option(
    "--output",
    required=True,
    type=OutputPath(is_folder=True),
    help="Folder to write the model to. Give it as classifier.model to use it.",
)
@click.option(
    "--base",
    default="intfloat/e5-small-v2",
    show_default=True,
    help="The encoder to start from: an uncased BERT on Hugging Face.",
)
@click.option(
    "--leave-out",
    "left_out",
    metavar="SOURCE",
    multiple=True,
    help="A source of rows to keep from the first stage and to measure it on. Repeatable.",
)
@click.option(
    "--steps", default=900, show_default=True, type=click.IntRange(min=1), help="Steps of 32 windows."
)
@click.option("--seed", default=0, show_default=True, help="Seed of every random choice.")
def train(data: Path, output: Path, base: str, left_out: Sequence[str], steps: int, seed: int) -> None:
    """Fine-tune, quantise and calibrate a model on labelled texts."""
    from wardstream.classifier import measuring

    try:
        from wardstream.classifier.training import pipeline
    except ModuleNotFoundError as error:
        raise DetectorError(f"training needs {error.name}: {install_command('train')}") from error

    dev = read_rows(data, "dev")
    unseen = pipeline.train(data, output, base=base, left_out=left_out, steps=steps, seed=seed, track=_track)
    click.echo(f"Wrote {output}")
    _print_figures("The first stage, on sources that it had not seen", unseen)
    trained = load_detector(str(output.resolve()))
    if figures := measuring.evaluate(trained, _track(dev, "Measuring")):
        _print_figures(f"{trained.name}, on the development rows", figures)


def _track(items: Sequence[T], description: str, /) -> Iterable[T]:
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    return track(items, description, console=console, transient=True, disable=not console.is_terminal)


def _print_figures(title: str, figures: dict[str, dict[str, float]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table("", *figures)
    for name, figure in figures["all"].items():
        form = "d" if isinstance(figure, int) else ".4f"
        table.add_row(name, *(format(subset[name], form) for subset in figures.values()))
    Console().print(Text(title), table)


def _suggest_thresholds(figures: dict[str, float]) -> None:
    flag, block = figures["threshold for 1% FPR"], figures["threshold for 0.2% FPR"]
    click.echo(
        f"Suggested for untrusted text: flag at {flag} and block at {block}."
        " A threshold is classifier.threshold plus the sender's trust.threshold_modifiers."
    )
    if figures["benign"] < 1 / BLOCK_RATE:
        click.echo(
            f"These are rough: a rate of 0.2% needs at least {1 / BLOCK_RATE:.0f} benign rows to measure."
        )
