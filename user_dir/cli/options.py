"""Options that several verbs share."""

from pathlib import Path
from typing import Annotated

from typer import Option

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


def short_names(paths: list[Path]) -> list[str]:
    """Labels for files: their own names or their folders', whichever tell them apart."""
    for names in ([path.stem for path in paths], [path.parent.name for path in paths]):
        if len(set(names)) == len(paths) and all(names):
            return names
    return [str(path) for path in paths]
