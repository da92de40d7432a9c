"""`wardstream detector`: training the injection detector."""

from pathlib import Path

import click

from wardstream.classifier import DetectorError


@click.group()
def detector() -> None:
    """Train the prompt-injection detector."""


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
    type=click.Path(file_okay=False, path_type=Path),
    help="Folder to write the model to. Give it as classifier.model to use it.",
)
@click.option(
    "--epochs", default=2, show_default=True, type=click.IntRange(min=1), help="Passes over the data."
)
@click.option("--seed", default=0, show_default=True, help="Seed of every random choice.")
def train(data: Path, output: Path, epochs: int, seed: int) -> None:
    """Fine-tune, quantise and calibrate a model on labelled texts."""
    from rich.console import Console
    from rich.progress import track
    from rich.table import Table

    try:
        from wardstream.classifier.training import pipeline
    except ModuleNotFoundError as error:
        raise DetectorError(f"training needs {error.name}: pip install 'wardstream[train]'") from error

    figures = pipeline.train(data, output, epochs=epochs, seed=seed, track=track)
    if figures:
        table = Table("dev rows", *figures)
        for name in figures["all"]:
            table.add_row(name, *(f"{subset[name]:.3f}" for subset in figures.values()))
        Console().print(table)
    click.echo(f"Wrote {output}")
