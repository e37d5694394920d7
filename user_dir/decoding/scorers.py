"""Second opinions on candidate translations. Higher is better for each."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import UserError, first_line, import_extra
from .translator import Candidate, Translator

Scorer = Callable[[Sequence[str], Sequence[Candidate]], Sequence[float]]  # a source for each


@dataclass(frozen=True)
class ScorerNames:
    lm: str | None = None
    kenlm: str | None = None
    kenlm_pieces: str | None = None
    reverse: str | None = None
    estimator: str | None = None

    def load(self, languages: tuple[str, str], *, cpu: bool) -> dict[str, Scorer]:
        scorers = {}
        if self.kenlm:
            scorers["kenlm"] = _ngram(self.kenlm, lambda candidate: candidate.text)
        if self.kenlm_pieces:
            scorers["kenlm_pieces"] = _ngram(self.kenlm_pieces, lambda each: " ".join(each.symbols))
        if self.reverse:
            scorers["reverse"] = _reverse(self.reverse, languages, cpu)
        if self.estimator:
            scorers["estimator"] = _estimator(self.estimator, cpu)
        if self.lm:
            scorers["lm"] = _causal_lm(self.lm, cpu)
        return scorers


def _ngram(path: str, tokens: Callable[[Candidate], str]) -> Scorer:
    kenlm = import_extra("kenlm", "ngram")
    Path(path).stat()  # a plainer message than KenLM's
    config = kenlm.Config()
    config.show_progress, config.arpa_complain = False, kenlm.ARPALoadComplain.NONE
    try:
        model = kenlm.Model(path, config)
    except (OSError, UnicodeDecodeError) as error:
        raise UserError(
            f"cannot load {path} ({first_line(error)}); give an ARPA or KenLM file of order 2 to 6"
        ) from None
    return lambda _, candidates: [model.score(tokens(each)) * math.log(10) for each in candidates]


def _reverse(model: str, languages: tuple[str, str], cpu: bool) -> Scorer:
    back = Translator(model, cpu=cpu)
    back.check_languages(languages[::-1])
    return lambda sources, candidates: [
        sum(log_probs) for log_probs in back.log_probs([each.text for each in candidates], sources)
    ]


def _estimator(folder: str, cpu: bool) -> Scorer:
    from ..quality import load_pair_scorer

    score = load_pair_scorer(Path(folder), cpu=cpu)
    return lambda sources, candidates: score(sources, [each.text for each in candidates])


def _causal_lm(name: str, cpu: bool) -> Scorer:
    from ..prior.line_scorer import LineScorer

    score = LineScorer(name, cpu=cpu)
    return lambda _, candidates: score([each.text for each in candidates])
