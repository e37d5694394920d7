"""A causal LM's log-probability of whole lines."""

from collections.abc import Sequence

import numpy as np
import torch

from ..modules.precision import device_for
from ..text.subwords import LMPieces
from . import hub
from .prefix_tree import PrefixTree
from .teacher import Teacher
from .vocabulary_map import start_token

NODES_AT_ONCE = 4096
LOGIT_ROWS_AT_ONCE = 256


class LineScorer:
    """Lines are read as in training. A prefix that several of them share runs once."""

    def __init__(self, name: str, *, cpu: bool) -> None:
        tokenizer = hub.load_tokenizer(name)
        self._pieces = pieces = LMPieces(hub.tokenizer_json(tokenizer))
        newline = pieces.pieces.index(pieces.newline)
        context = [start_token(tokenizer, newline), newline]
        self._teacher = Teacher(name, context, device_for(cpu=cpu), torch.float32)
        self._head = self._teacher.head()

    def __call__(self, lines: Sequence[str]) -> list[float]:
        """In nats, with the line's end."""
        sentences = [np.array(ids, np.int32) for ids in self._pieces.encode(list(lines))]
        tree, device = PrefixTree([ids[:-1] for ids in sentences]), self._teacher.device
        nodes = np.concatenate([tree.path(index) for index in range(len(sentences))])
        order = np.argsort(nodes)
        nodes, tokens = nodes[order], np.concatenate(sentences)[order]

        log_probs = np.empty(len(nodes))
        for first in range(0, len(tree), NODES_AT_ONCE):
            run = range(first, min(first + NODES_AT_ONCE, len(tree)))
            states = self._teacher.states(tree, run).split(LOGIT_ROWS_AT_ONCE)
            for start, rows in zip(run[::LOGIT_ROWS_AT_ONCE], states, strict=True):
                wanted = slice(*np.searchsorted(nodes, [start, start + len(rows)]))
                places = torch.from_numpy(np.stack([nodes[wanted] - start, tokens[wanted]]))
                table = self._head.logits(rows).log_softmax(1)
                log_probs[order[wanted]] = table[tuple(places.to(device))].cpu().numpy()
        starts = np.cumsum([0, *map(len, sentences[:-1])])
        return np.add.reduceat(log_probs, starts).tolist()
