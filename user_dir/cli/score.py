import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import UserError
from .options import Encoding, HypothesesEncoding, Json, Lowercase, Tokenize


def score(
    hypotheses: Annotated[
        Path, Argument(help="fairseq-generate's output or plain lines; - is stdin.")
    ],
    references: Annotated[list[Path], Argument(help="Raw reference translations.")],
    tokenize: Tokenize = None,
    lowercase: Lowercase = False,
    cer: Annotated[bool, Option("--cer", help="Character error rate too.")] = False,
    as_json: Json = False,
    encoding: Encoding = "utf-8",
    hypotheses_encoding: HypothesesEncoding = None,
) -> None:
    """Score translations with sacreBLEU's BLEU and chrF."""
    from ..evaluation import scores
    from ..evaluation.hypotheses import read_hypotheses, read_references

    reference_sets = [read_references(path, encoding) for path in references]
    if len(set(counts := [len(lines) for lines in reference_sets])) > 1:
        raise UserError(f"the references have {counts} lines; they must match line for line")
    translations = read_hypotheses(hypotheses, reference_sets[0], hypotheses_encoding or encoding)
    result = scores.score(translations, reference_sets, tokenize=tokenize, lowercase=lowercase)
    if cer and len(references) > 1:
        raise UserError("--cer takes one reference; leave the others out")
    errors = {"cer": scores.character_error_rate(translations, reference_sets[0])} if cer else {}
    if as_json:
        print(json.dumps(asdict(result) | errors))
    else:
        print(f"BLEU {result.bleu:.2f}  {result.bleu_signature}  {result.bleu_details}")
        print(f"chrF {result.chrf:.2f}  {result.chrf_signature}")
        if cer:
            print(f"CER {errors['cer']:.2f}")
