"""The distinct prefixes of a set of sentences. The teacher needs one state for each."""

from collections.abc import Sequence

import numpy as np

START = -1  # the root's token, which stands for the end of the context


class PrefixTree:
    """Nodes are numbered depth first, so a run of nodes needs only its first one's ancestors.

    The tree depends on the set of sentences alone, not on their order or repeats.
    """

    def __init__(self, sentences: Sequence[np.ndarray]) -> None:
        lengths = np.array([len(sentence) + 1 for sentence in sentences])
        self._offsets = np.concatenate([[0], lengths.cumsum()])
        self._paths = np.zeros(self._offsets[-1], np.int32)
        tokens, parents = (np.full(self._offsets[-1], START, np.int32) for _ in range(2))

        count = 1
        previous, previous_path = np.empty(0), self._paths[:1]
        for index in sorted(range(len(sentences)), key=lambda index: sentences[index].tobytes()):
            sentence, path = sentences[index], self.path(index)
            shared = _common_length(sentence, previous)
            new = slice(count, count + len(sentence) - shared)
            path[: shared + 1] = previous_path[: shared + 1]
            path[shared + 1 :] = np.arange(new.start, new.stop)
            tokens[new], parents[new] = sentence[shared:], path[shared:-1]
            count, previous, previous_path = new.stop, sentence, path
        self.tokens, self.parents = tokens[:count].copy(), parents[:count].copy()

    def __len__(self) -> int:
        return len(self.tokens)

    def path(self, sentence: int) -> np.ndarray:
        """The node that predicts each of a sentence's tokens, and then its end."""
        return self._paths[self._offsets[sentence] : self._offsets[sentence + 1]]

    def ancestors(self, node: int) -> list[int]:
        """From the root down to the node's parent."""
        found = []
        while node:
            node = int(self.parents[node])
            found.append(node)
        return found[::-1]

    def distinct_nodes(self, sentences: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """The sorted nodes on these sentences' paths, and each token's index among them."""
        return np.unique(np.concatenate([self.path(i) for i in sentences]), return_inverse=True)


def _common_length(first: np.ndarray, second: np.ndarray) -> int:
    length = 0
    for one, other in zip(first.tolist(), second.tolist(), strict=False):
        if one != other:
            break
        length += 1
    return length
