"""Other ways to cut a source into dictionary symbols, which may lead to other translations."""

import random
from collections.abc import Container

SPLIT_CHANCE = 0.2


def sampled_segmentation(symbols: list[str], known: Container[str], sample: int) -> list[str]:
    """Some symbols cut in two. The draw depends on the source, never on its batch or the run."""
    chance = random.Random(f"{sample} {' '.join(symbols)}")
    result = []
    for symbol in symbols:
        halves = ([symbol[:cut], symbol[cut:]] for cut in range(1, len(symbol)))
        is_text = symbol in known and symbol[0] != "<"  # not a byte, nor an escaped piece
        splits = [pair for pair in halves if is_text and pair[0] in known and pair[1] in known]
        result += chance.choice(splits) if splits and chance.random() < SPLIT_CHANCE else [symbol]
    return result
