import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import UserError
from ..text.pipeline import MANIFEST, TextPipeline
from .options import Encoding


def translate(
    model: Annotated[Path, Argument(help="A checkpoint, or a folder from `priormt export`.")],
    beam: Annotated[int, Option(min=1, help="1 is greedy search.")] = 5,
    lenpen: Annotated[float, Option(help="Above 1 favours longer translations.")] = 1.0,
    source: Annotated[Path, Option("--input", help="A file to read instead of stdin.")] = Path("-"),
    encoding: Encoding = "utf-8",
    cpu: Annotated[bool, Option("--cpu", help="Use no GPU.")] = False,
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
    from ..text.lines import STDIN, read_lines

    text = _stock_text(model, data, source_spm, target_spm)
    translator = Translator(model, beam=beam, length_penalty=lenpen, cpu=cpu, text=text)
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
            sys.stdout.buffer.write("".join(line + "\n" for line in batch).encode())
            sys.stdout.buffer.flush()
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

    return TextPipeline.of_stock_data(data, languages_of_checkpoint(model, data), sentencepiece)
