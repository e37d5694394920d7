import io
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..errors import UserError
from ..storage import whole_folder
from ..text.tables import Table, read_table, save_tsv
from .options import Cpu, Encoding, Overwrite, Seed, print_rows

estimate = typer.Typer(help="Learn from human ratings, and rate new text.", no_args_is_help=True)

TableFile = Annotated[Path, Argument(help="CSV or TSV, with column names in its first row.")]
Folder = Annotated[Path, Argument(help="From `priormt estimate train`.")]


@estimate.command()
def train(
    table: TableFile,
    text: Annotated[str, Option(help="The column of the rated text.")],
    target: Annotated[list[str], Option(help="A column of ratings. Repeatable.")],
    out: Annotated[Path, Option(help="The folder to write.")],
    context: Annotated[
        list[str] | None, Option(help="A column that the text answers to. Repeatable.")
    ] = None,
    feature: Annotated[
        list[str] | None, Option(help="A further numeric column. Repeatable.")
    ] = None,
    group: Annotated[str | None, Option(help="Rows that share it stay in one fold.")] = None,
    backbone: Annotated[
        str, Option(help="A Hugging Face encoder, by name or folder.")
    ] = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    frozen: Annotated[bool, Option("--frozen", help="Train no layer of it; for a CPU.")] = False,
    trained_layers: Annotated[int | None, Option(min=1, help="The upper half by default.")] = None,
    max_length: Annotated[
        int | None, Option(min=8, max=8192, help="In tokens; the backbone's own by default.")
    ] = None,
    folds: Annotated[int, Option(min=3, max=10)] = 3,
    epochs: Annotated[int, Option(min=1)] = 2,
    lr: Annotated[float, Option(min=0, help="Of the backbone.")] = 1e-4,
    batch_size: Annotated[int, Option(min=1, help="Rows in an update.")] = 16,
    seed: Seed = 1,
    cpu: Cpu = False,
    encoding: Encoding = "utf-8",
    overwrite: Overwrite = False,
) -> None:
    """Train an estimator, and report each stage's out-of-fold error."""
    from ..quality import check_installed
    from ..quality.examples import Columns, rated_examples

    check_installed()
    columns = Columns(text, context or [], feature or [], list(dict.fromkeys(target)))
    if given := set(target) & {text, *columns.contexts, *columns.extras}:
        raise UserError(f"{given.pop()} is both a target and an input; name it once")
    if frozen and trained_layers:
        raise UserError("give either --frozen or --trained-layers, not both")
    rated = read_table(table, encoding)
    examples, targets = rated_examples(rated, columns)
    # Without --group, at least the ratings of one and the same text stay together.
    groups = [cell.strip() for cell in rated.column(group or text)]

    from ..quality import estimator as estimators
    from ..quality.reader import Training
    from ..quality.report import report
    from ..quality.stacking import assign_folds, train_estimator
    from ..quality.tokens import length_limit

    assigned = assign_folds(groups, targets, folds)
    with whole_folder(out, own_names=estimators.OWN_NAMES, overwrite=overwrite) as folder:
        tokenizer, encoder = estimators.load_backbone(
            backbone, 0 if frozen else trained_layers, cpu
        )
        trained, stages = train_estimator(
            examples,
            targets,
            assigned,
            columns=columns,
            tokenizer=tokenizer,
            backbone=encoder,
            max_length=length_limit(encoder.model, max_length),
            training=Training(epochs, lr, batch_size, seed),
        )
        trained.save(folder)
        summary = report(stages, targets, columns.targets)
        save_tsv(folder / "report.tsv", summary)
        pairs = enumerate(zip(assigned, stages["blend"], strict=True), start=1)
        rows = ([row, fold, *map(_cell, values)] for row, (fold, values) in pairs)
        save_tsv(folder / "out-of-fold.tsv", [["row", "fold", *columns.predictions], *rows])
    print_rows(summary)


@estimate.command()
def predict(
    folder: Folder, table: TableFile, cpu: Cpu = False, encoding: Encoding = "utf-8"
) -> None:
    """Print the table with a pred_TARGET column for each target."""
    from ..quality import check_installed

    check_installed()
    rows = read_table(table, encoding)
    from ..quality.estimator import Estimator
    from ..quality.examples import Examples

    estimator = Estimator.load(folder, cpu=cpu)
    names = estimator.columns.predictions
    if taken := set(names) & set(rows.header):
        raise UserError(f"{table} has a column {taken.pop()} already; rename or remove it")
    predictions = estimator.predict(Examples.of_table(rows, estimator.columns))
    cells = [[*row, *map(_cell, each)] for row, each in zip(rows.rows, predictions, strict=True)]
    text = io.StringIO()
    Table(rows.header + names, cells, rows.separator).write(text)
    sys.stdout.buffer.write(text.getvalue().encode())


@estimate.command()
def test(folder: Folder, table: TableFile, cpu: Cpu = False, encoding: Encoding = "utf-8") -> None:
    """Report each stage's error on another table of ratings."""
    from ..quality import check_installed

    check_installed()
    rated = read_table(table, encoding)
    from ..quality.estimator import Estimator
    from ..quality.examples import rated_examples
    from ..quality.report import report

    estimator = Estimator.load(folder, cpu=cpu)
    examples, targets = rated_examples(rated, estimator.columns)
    print_rows(report(estimator.stages(examples), targets, estimator.columns.targets))


def _cell(prediction: float) -> str:
    return f"{prediction:.6g}"
