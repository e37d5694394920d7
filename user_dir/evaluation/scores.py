"""BLEU and chrF, as the sacrebleu command computes them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sacrebleu.metrics import BLEU, CHRF

from ..errors import UserError

_KANA, _HAN = re.compile("[\u3041-\u30ff]"), re.compile("[\u3400-\u9fff]")


@dataclass(frozen=True)
class Scores:
    bleu: float
    chrf: float
    bleu_signature: str
    chrf_signature: str
    bleu_details: str
    sentences: int


def tokenizer_for(references: Sequence[str]) -> str:
    """sacreBLEU's tokenizer for the references' script: 13a would see a Japanese line as a word."""
    text = "".join(references[:1000]).replace(" ", "")
    kana, han = len(_KANA.findall(text)), len(_HAN.findall(text))
    if kana + han <= 0.3 * len(text):
        return "13a"
    return "ja-mecab" if kana > 0.02 * han else "zh"


def bleu_metric(references: Sequence[str], *, tokenize: str | None, lowercase: bool) -> BLEU:
    if tokenize and tokenize not in BLEU.TOKENIZERS:
        raise UserError(f"unknown --tokenize {tokenize}; choose from {', '.join(BLEU.TOKENIZERS)}")
    # `force` only silences a warning about text that is already tokenised.
    return BLEU(lowercase, force=True, tokenize=tokenize or tokenizer_for(references))


def metrics_for(
    references: Sequence[str], *, tokenize: str | None = None, lowercase: bool = False
) -> dict[str, Any]:
    return {"BLEU": bleu_metric(references, tokenize=tokenize, lowercase=lowercase), "chrF": CHRF()}


def character_error_rate(hypotheses: Sequence[str], references: Sequence[str]) -> float:
    """Edits for each 100 characters of the references, with runs of white space as one space."""
    from rapidfuzz.distance.Levenshtein import distance

    ours, theirs = ([" ".join(line.split()) for line in each] for each in (hypotheses, references))
    return 100 * sum(map(distance, ours, theirs)) / max(sum(map(len, theirs)), 1)


def score(
    hypotheses: Sequence[str],
    references: Sequence[Sequence[str]],
    *,
    tokenize: str | None = None,
    lowercase: bool = False,
) -> Scores:
    """`references` holds one list of lines for each reference file."""
    bleu, chrf = bleu_metric(references[0], tokenize=tokenize, lowercase=lowercase), CHRF()
    result = bleu.corpus_score(hypotheses, references)
    return Scores(
        bleu=result.score,
        chrf=chrf.corpus_score(hypotheses, references).score,
        bleu_signature=str(bleu.get_signature()),
        chrf_signature=str(chrf.get_signature()),
        bleu_details=result.format().split(" ", 3)[3],
        sentences=len(hypotheses),
    )
