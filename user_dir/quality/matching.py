"""How much of a text's meaning its contexts have, and the reverse, from the pretrained backbone.

Each token is matched with the most similar one on the other side, as in BERTScore (Zhang et al.,
2020). The sides are read apart: read together, even unrelated tokens come to look alike.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, normalize
from tqdm import tqdm

from ..batching import batches
from .backbone import Backbone, Row
from .examples import Examples
from .tokens import tokenize, windows

CHARACTERS_AT_ONCE = 60_000  # bounds the memory for every token's states


def read_and_match(
    backbone: Backbone, tokenizer: Any, examples: Examples, max_length: int
) -> tuple[list[Row], np.ndarray]:
    """The short model's rows with their frozen layers run, and features [rows, matches]."""
    rows = list(map(Row, tokenize(tokenizer, examples, max_length, with_contexts=False)))
    matches = [np.empty(0)] * len(rows)
    with tqdm(desc="matching", total=len(rows), unit=" rows", disable=None, leave=False) as bar:
        for group in _groups(examples):
            contexts = {text for index in group for text in examples.contexts[index]}
            states_of = _read_contexts(backbone, tokenizer, sorted(contexts), max_length)
            read = backbone.run_pretrained([rows[index] for index in group])
            for index, (row, states) in zip(group, read, strict=True):
                rows[index] = row
                found = [match(states, states_of[text]) for text in examples.contexts[index]]
                matches[index] = np.ravel(found)
            bar.update(len(group))
    return rows, np.array(matches)


def match(text: Tensor, context: Tensor) -> np.ndarray:
    """Seven figures for each layer, from states [layers, tokens, width]."""
    similarities = normalize(text, dim=2) @ normalize(context, dim=2).mT
    figures = [cosine_similarity(text.mean(1), context.mean(1))]
    for best in (similarities.amax(2), similarities.amax(1)):
        figures += [best.mean(1), best.amin(1), best.std(1, correction=0)]
    return torch.cat(figures).cpu().numpy()


def _groups(examples: Examples) -> Iterator[list[int]]:
    """Rows of like lengths, with those that share their contexts together."""
    texts, contexts = examples.texts, examples.contexts
    lengths = [sum(map(len, each)) for each in contexts]
    order = sorted(range(len(texts)), key=lambda i: (lengths[i], contexts[i], len(texts[i])))
    pays_for_context = set({contexts[index]: index for index in reversed(order)}.values())
    return batches(
        order,
        size=lambda index: 10 + len(texts[index]) + lengths[index] * (index in pays_for_context),
        limit=CHARACTERS_AT_ONCE,
    )


def _read_contexts(
    backbone: Backbone, tokenizer: Any, contexts: list[str], max_length: int
) -> dict[str, Tensor]:
    cut = windows(tokenizer, contexts, max_length)
    read = iter(backbone.run_pretrained([Row(tokens) for each in cut for tokens in each]))
    return {
        context: torch.cat([states for _, states in islice(read, len(each))], dim=1)
        for context, each in zip(contexts, cut, strict=True)
    }
