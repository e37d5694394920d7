import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from ..errors import UserError
from ..text.lines import STDIN, read_lines
from ..text.pipeline import MANIFEST, TextPipeline
from .options import Beam, Cpu, Encoding, Input, LengthPenalty, Model, print_lines


def translate(
    model: Model,
    beam: Beam = 5,
    lenpen: LengthPenalty = 1.0,
    no_repeat_ngram_size: Annotated[
        int, Option(min=0, help="No run of this many subwords comes twice; 6 stops most loops.")
    ] = 0,
    source: Input = STDIN,
    encoding: Encoding = "utf-8",
    cpu: Cpu = False,
    line_buffered: Annotated[
        bool, Option("--line-buffered", help="Answer each line at once, as on a terminal.")
    ] = False,
    data: Annotated[
        Path | None, Option(help="For a stock fairseq checkpoint: the folder of its dictionaries.")
    ] = None,
    source_spm: Annotated[
        Path | None, Option(help="With --data: its source SentencePiece.")
    ] = None,
    target_spm: Annotated[
        Path | None, Option(help="With --data: its target SentencePiece.")
    ] = None,
) -> None:
    """Translate raw text from stdin to stdout, one line for each line."""
    from tqdm import tqdm

    from ..decoding import Translator

    text = _stock_text(model, data, source_spm, target_spm)
    translator = Translator(
        model,
        beam=beam,
        length_penalty=lenpen,
        no_repeat_ngram_size=no_repeat_ngram_size,
        cpu=cpu,
        text=text,
    )
    lines = read_lines(source, encoding)
    by_line = line_buffered or (source == STDIN and sys.stdin.isatty())
    results = (
        (translator.translate([line]) for line in lines)
        if by_line
        else translator.in_batches(lines)
    )
    quiet = True if by_line or sys.stdout.isatty() else None  # None: shown on a terminal
    with tqdm(desc="translating", unit=" lines", disable=quiet) as progress:
        for batch in results:
            print_lines(batch)
            progress.update(len(batch))


def _stock_text(
    model: Path, data: Path | None, source_spm: Path | None, target_spm: Path | None
) -> TextPipeline | None:
    sentencepiece = (source_spm, target_spm) if source_spm and target_spm else None
    if (source_spm or target_spm) and not (data and sentencepiece):
        raise UserError("give --data, --source-spm and --target-spm together")
    if not data:
        return None
    if (data / MANIFEST).exists():
        return TextPipeline.load(data)
    from ..checkpoints import languages_of_checkpoint
    from ..decoding.ensemble import Ensemble

    languages = languages_of_checkpoint(Ensemble.named(model).checkpoints[0], data)
    return TextPipeline.of_stock_data(data, languages, sentencepiece)
