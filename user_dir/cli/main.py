"""The `priormt` command."""

import logging

import typer

from ..errors import report_mistakes_in_one_line
from .abstain import abstain
from .annotate import annotate
from .average import average
from .clean import clean
from .collect import collect
from .compare import compare
from .doctor import doctor
from .ensemble import ensemble
from .estimate import estimate
from .export import export
from .plot import plot
from .prepare import prepare
from .rerank import rerank
from .score import score
from .select import select
from .simulate import simulate
from .synthesize import synthesize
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
for verb in (
    *(prepare, translate, export, score, compare, plot, average),
    *(ensemble, rerank, abstain, synthesize, clean),
    *(select, annotate, collect, simulate),
    *(doctor, user_dir),
):
    app.command()(verb)
app.add_typer(estimate, name="estimate")


def main() -> None:
    report_mistakes_in_one_line()
    # Our progress notes go to stderr. Libraries keep their own, quieter, levels.
    logging.basicConfig(format="%(message)s")
    logging.getLogger(__name__.partition(".")[0]).setLevel(logging.INFO)
    typer.main.get_command(app)(prog_name="priormt")
