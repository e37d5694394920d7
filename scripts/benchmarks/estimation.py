"""An estimator's prediction beside a plain transformers loop that makes the same passes.

usage: estimation.py ESTIMATOR TABLE ROWS [CANDIDATES]
With CANDIDATES, that many rows share each context, as in reranking.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from measuring import print_table

from priormt.quality.estimator import Estimator
from priormt.quality.examples import Examples
from priormt.text.tables import read_table

BATCH = 32


@torch.inference_mode()
def plain_loop(estimator: Estimator, examples: Examples) -> None:
    """The encoder passes alone, without matching and trees, and with long contexts cut short."""
    backbone = estimator.backbone
    for start in range(0, len(examples), BATCH):
        texts = examples.texts[start : start + BATCH]
        contexts = examples.contexts[start : start + BATCH]
        passes: list[tuple[list[str], ...]] = [(texts,)] * (2 if backbone.upper else 1)
        passes += [(list(column),) for column in zip(*contexts, strict=True)]
        if estimator.long_share.any():
            passes.append((texts, list(map(" ".join, contexts))))
        for inputs in passes:
            tokens = estimator.tokenizer(
                *inputs,
                padding=True,
                truncation=True,
                max_length=estimator.max_length,
                return_tensors="pt",
            )
            layers = backbone.model(**tokens.to(backbone.device), output_hidden_states=True)
            torch.stack(layers.hidden_states[-4:])[:, :, 0].mean(0).cpu()


def main(folder: str, table: str, count: str, candidates: str = "1") -> None:
    estimator = Estimator.load(Path(folder), cpu=False)
    everything = Examples.of_table(read_table(Path(table)), estimator.columns)
    rows = np.arange(int(count))
    examples = replace(everything[rows], contexts=everything[rows // int(candidates)].contexts)
    seconds = []
    for way in (plain_loop, Estimator.predict):
        way(estimator, examples[np.arange(2)])
        start = time.perf_counter()
        way(estimator, examples)
        seconds.append(time.perf_counter() - start)
    figures = [*(f"{each:.1f} s" for each in seconds), f"{seconds[0] / seconds[1]:.2f}"]
    print_table(["Plain loop", "Ours", "Ratio"], [figures])


if __name__ == "__main__":
    main(*sys.argv[1:])
