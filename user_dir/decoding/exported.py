"""Beam search on an exported model, with CTranslate2 alone."""

import json
import os
from pathlib import Path

import ctranslate2

from ..batching import batches
from ..errors import UserError, first_line
from ..storage import check_format
from ..text.pipeline import TextPipeline
from ..text.symbols import PAD

FORMAT = 1
MARKER = "export.json"


class ExportedSearch:
    def __init__(self, folder: Path, *, beam: int, length_penalty: float, cpu: bool) -> None:
        if not (folder / MARKER).exists():
            raise UserError(
                f"{folder} is not an exported model; name a checkpoint file, or a folder that "
                "`priormt export` has made"
            )
        check_format(
            json.loads((folder / MARKER).read_bytes())["format"], newest=FORMAT, what=folder
        )
        self.text = TextPipeline.load(folder)
        self._options = {"beam_size": beam, "length_penalty": length_penalty}

        on_gpu = not cpu and ctranslate2.get_cuda_device_count() > 0
        # Small batches, each on a core of its own, beat large ones on all cores.
        self._tokens_at_once = (50_000 if on_gpu else 3_000) // beam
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

    def __call__(self, sources: list[list[str]]) -> list[list[str]]:
        by_length = sorted(range(len(sources)), key=lambda index: -len(sources[index]))
        pending: dict[int, ctranslate2.AsyncTranslationResult] = {}
        for batch in batches(by_length, size=lambda i: len(sources[i]), limit=self._tokens_at_once):
            results = self._translator.translate_batch(
                [sources[index] for index in batch],
                asynchronous=True,
                max_input_length=0,
                max_decoding_length=self.text.lengths.longest_output(len(sources[batch[0]])),
                suppress_sequences=[[PAD]],  # as fairseq does
                **self._options,
            )
            pending.update(zip(batch, results, strict=True))
        return [pending[index].result().hypotheses[0] for index in range(len(sources))]


def _cores() -> int:
    if (requested := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return max(int(requested), 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
