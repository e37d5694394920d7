"""Options that several verbs share."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Encoding = Annotated[str, Option(help="Of the input, such as cp932 (Shift_JIS) or utf-16.")]
HypothesesEncoding = Annotated[
    str | None, Option(help="Of the translations, if it differs; fairseq writes utf-8.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier result.")]
Tokenize = Annotated[
    str | None, Option(help="sacreBLEU's tokenizer; 13a, or ja-mecab for a Japanese reference.")
]
Lowercase = Annotated[bool, Option("--lowercase", help="Case-insensitive BLEU.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, help="Of the random choices.")]
SourceLanguage = Annotated[str, Option("--source-lang", "-s", help="Its files' ending, as ja.")]
TargetLanguage = Annotated[str, Option("--target-lang", "-t", help="Its files' ending, as en.")]
Cpu = Annotated[bool, Option("--cpu", help="Use no GPU.")]
Model = Annotated[
    Path,
    Argument(
        help="A checkpoint, several as a.pt:b.pt, an ensemble's .json, or an exported folder."
    ),
]
Input = Annotated[Path, Option("--input", help="A file to read instead of stdin.")]
Beam = Annotated[int, Option(min=1, help="1 is greedy search.")]
LengthPenalty = Annotated[float, Option(help="Above 1 favours longer translations.")]


def print_lines(lines: Iterable[str]) -> None:
    """In UTF-8 whatever the locale, and at once, for a program that waits for them."""
    sys.stdout.buffer.write("".join(line + "\n" for line in lines).encode())
    sys.stdout.buffer.flush()


def print_rows(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print(*("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows), sep="\n")


def short_names(paths: list[Path]) -> list[str]:
    """Labels for files: their own names or their folders', whichever tell them apart."""
    for names in ([path.stem for path in paths], [path.parent.name for path in paths]):
        if len(set(names)) == len(paths) and all(names):
            return names
    return [str(path) for path in paths]
