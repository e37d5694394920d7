"""Beam search on an exported model, with CTranslate2 alone."""

import json
import os
from pathlib import Path

import ctranslate2

from ..batching import map_by_length
from ..errors import UserError, first_line
from ..storage import check_format
from ..text.pipeline import TextPipeline
from ..text.symbols import PAD
from .translator import SearchOptions

FORMAT = 1
MARKER = "export.json"


class ExportedSearch:
    def __init__(self, folder: Path, options: SearchOptions, *, cpu: bool) -> None:
        if not (folder / MARKER).exists():
            raise UserError(
                f"{folder} is not an exported model; name a checkpoint file, or a folder that "
                "`priormt export` has made"
            )
        check_format(
            json.loads((folder / MARKER).read_bytes())["format"], newest=FORMAT, what=folder
        )
        self.text = TextPipeline.load(folder)
        self._options = {
            "beam_size": options.beam,
            "length_penalty": options.length_penalty,
            "no_repeat_ngram_size": options.no_repeat_ngram_size,
        }

        on_gpu = not cpu and ctranslate2.get_cuda_device_count() > 0
        # Small batches, each on a core of its own, beat large ones on all cores.
        self._tokens_at_once = (50_000 if on_gpu else 3_000) // options.beam
        try:
            self._translator = ctranslate2.Translator(
                str(folder),
                "cuda" if on_gpu else "cpu",
                inter_threads=1 if on_gpu else _cores(),
                intra_threads=1,
            )
        except RuntimeError as error:
            raise UserError(
                f"cannot load {folder} ({first_line(error)}); copy or export it again"
            ) from None

    def __call__(self, sources: list[list[str]], n_best: int) -> list[list[list[str]]]:
        def start(batch: list[list[str]]) -> list[ctranslate2.AsyncTranslationResult]:
            return self._translator.translate_batch(
                batch,
                asynchronous=True,
                num_hypotheses=n_best,
                max_input_length=0,
                max_decoding_length=self.text.lengths.longest_output(len(batch[0])),
                suppress_sequences=[[PAD]],  # as fairseq does
                **self._options,
            )

        pending = map_by_length(start, sources, size=len, limit=self._tokens_at_once)
        return [each.result().hypotheses for each in pending]

    def log_probs(self, pairs: list[tuple[list[str], list[str]]]) -> list[list[float]]:
        results = self._translator.score_batch(
            [source for source, _ in pairs],
            [target for _, target in pairs],
            max_batch_size=self._tokens_at_once,
            batch_type="tokens",
            max_input_length=0,
        )
        return [result.log_probs for result in results]


def _cores() -> int:
    if (requested := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return max(int(requested), 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
