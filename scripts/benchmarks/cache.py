"""Building the teacher's cache, beside a length-sorted transformers forward pass.

Each way is timed on random pieces of its work and scaled to the whole training text.
"""

import random
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import typer
from measuring import print_table
from torch.nn.utils.rnn import pad_sequence

from priormt.batching import batches
from priormt.modules.precision import compute_dtype
from priormt.prior import hub
from priormt.prior.prefix_tree import PrefixTree
from priormt.prior.prior import Prior, typical_sentences
from priormt.text.lines import read_lines
from priormt.text.pipeline import TextPipeline


def main(data: Path, tokens_at_once: int = 2048, pieces: int = 3) -> None:
    text = TextPipeline.load(data)
    assert text.lm, "prepare the data with --lm"
    index = {symbol: i for i, symbol in enumerate(text.target.symbols)}
    lines = read_lines(data / "encoded" / f"train.{text.languages[1]}")
    targets = [np.array([index[symbol] for symbol in f"{line} </s>".split()]) for line in lines]
    context = [targets[i] for i in typical_sentences(np.array(list(map(len, targets))), 8)]
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    dtype = compute_dtype("auto", device.type)
    prior = Prior(text.lm, text.target, context, device=device, dtype=dtype)
    model = hub.load_model(text.lm, dtype).to(device).base_model
    sentences = [prior.map.inputs(target) for target in targets]

    def whole(
        work: list[Any], run: Callable[[Any], torch.Tensor], size: Callable[[Any], int]
    ) -> float:
        run(work[0]).cpu()
        sample, start = random.Random(1).choices(work, k=pieces), time.perf_counter()
        for piece in sample:
            run(piece).cpu()
        return (time.perf_counter() - start) * sum(map(size, work)) / sum(map(size, sample))

    def plain(before: list[int]) -> float:
        rows = sorted((torch.tensor([*before, *each.tolist()]) for each in sentences), key=len)
        return whole(
            list(batches(rows, size=len, limit=tokens_at_once)),
            lambda batch: model(pad_sequence(batch, True).to(device), use_cache=False)[0],
            lambda batch: sum(map(len, batch)),
        )

    seconds = {
        "plain, no context": plain(prior.teacher.context[:1]),
        "plain, same context": plain(prior.teacher.context),
    }
    tree = PrefixTree(sentences)
    runs = [range(len(tree))[i : i + tokens_at_once] for i in range(0, len(tree), tokens_at_once)]
    ours = seconds["priormt"] = whole(runs, lambda nodes: prior.teacher.states(tree, nodes), len)
    print(f"{len(tree):,} distinct prefixes among {sum(map(len, targets)):,} positions")
    rows = ((name, f"{value:,.0f}", f"{value / ours:.2f}") for name, value in seconds.items())
    print_table(["way", "seconds", "times priormt's"], rows)


if __name__ == "__main__":
    typer.run(main)
