"""Options that several verbs share."""

from typing import Annotated

from typer import Option

Encoding = Annotated[str, Option(help="Of the input, such as cp932 (Shift_JIS) or utf-16.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier result.")]
Tokenize = Annotated[
    str | None, Option(help="sacreBLEU's tokenizer; 13a, or ja-mecab for a Japanese reference.")
]
Lowercase = Annotated[bool, Option("--lowercase", help="Case-insensitive BLEU.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
