"""An estimator's prediction beside a plain transformers loop over the same two inputs.

usage: estimation.py ESTIMATOR TABLE ROWS
"""

import sys
import time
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
    """The encoder passes alone, without the features and trees."""
    backbone = estimator.readers["long"].backbone
    for start in range(0, len(examples), BATCH):
        texts = examples.texts[start : start + BATCH]
        contexts = [" ".join(each) for each in examples.contexts[start : start + BATCH]]
        for inputs in ((texts, contexts), (texts,)):
            tokens = estimator.tokenizer(
                *inputs,
                padding=True,
                truncation=True,
                max_length=estimator.max_length,
                return_tensors="pt",
            )
            layers = backbone.model(**tokens.to(backbone.device), output_hidden_states=True)
            torch.stack(layers.hidden_states[-4:])[:, :, 0].mean(0).cpu()


def main(folder: str, table: str, rows: str) -> None:
    estimator = Estimator.load(Path(folder), cpu=False)
    examples = Examples.of_table(read_table(Path(table)), estimator.columns)[np.arange(int(rows))]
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
