"""The `priormt` command."""

import logging

import typer

from ..errors import report_mistakes_in_one_line
from .average import average
from .compare import compare
from .doctor import doctor
from .export import export
from .plot import plot
from .prepare import prepare
from .score import score
from .translate import translate
from .user_dir import user_dir

app = typer.Typer(
    help="Translation models from little parallel text, on top of fairseq.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for verb in (prepare, translate, export, score, compare, plot, average, doctor, user_dir):
    app.command()(verb)


def main() -> None:
    report_mistakes_in_one_line()
    # Our progress notes go to stderr. Libraries keep their own, quieter, levels.
    logging.basicConfig(format="%(message)s")
    logging.getLogger(__name__.partition(".")[0]).setLevel(logging.INFO)
    typer.main.get_command(app)(prog_name="priormt")
