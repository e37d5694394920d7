"""Matching a fairseq dictionary to a teacher's tokens."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import UserError
from ..text.pipeline import Vocabulary
from ..text.subwords import LMPieces
from ..text.symbols import EOS, FILLER, SPECIALS, symbol_for
from . import hub

NO_TOKEN = -1


class VocabularyMap:
    def __init__(self, target: Vocabulary, tokenizer: Any, name: str) -> None:
        subwords = LMPieces(hub.tokenizer_json(tokenizer))
        id_of = {symbol_for(piece): index for index, piece in enumerate(subwords.pieces)}
        id_of[EOS] = id_of[symbol_for(subwords.newline)]
        if not _is_cut_by(target, id_of):
            raise UserError(
                f"the target dictionary was not made with the tokenizer of {name}; "
                f"run `priormt prepare` again with --lm {name}"
            )

        self.lm_ids = np.array([id_of.get(symbol, NO_TOKEN) for symbol in target.symbols])
        self.newline = id_of[EOS]
        # Besides </s>, these are merged tokens such as Llama 3's ".\n".
        self.ends_line = np.array(
            [i != NO_TOKEN and subwords.pieces[i].endswith(subwords.newline) for i in self.lm_ids]
        )
        self._start = start_token(tokenizer, self.newline)
        self._inputs = np.where(self.lm_ids == NO_TOKEN, self._start, self.lm_ids).astype(np.int32)

    def inputs(self, target: np.ndarray) -> np.ndarray:
        """What the teacher reads of a target: its tokens without the closing </s>."""
        return self._inputs[target[:-1]]

    def line(self, target: np.ndarray) -> list[int]:
        """A whole target, with one line end."""
        has_end = len(target) > 1 and self.ends_line[target[-2]]
        return [*self.inputs(target).tolist(), *([] if has_end else [self.newline])]

    def context(self, targets: Sequence[np.ndarray]) -> list[int]:
        """The start of a document, and these targets as its first lines."""
        return [self._start, *(token for target in targets for token in self.line(target))]


def start_token(tokenizer: Any, newline: int) -> int:
    starts = tokenizer.bos_token_id, tokenizer.eos_token_id, newline
    return next(token for token in starts if token is not None)


def _is_cut_by(target: Vocabulary, id_of: dict[str, int]) -> bool:
    if target.side.tokenizer == "words":  # the user has cut the text
        words = target.symbols[len(SPECIALS) :]
        return all(word in id_of or FILLER.fullmatch(word) for word in words)
    # Instruct models rename reserved tokens, which no text is ever cut into.
    return target.side.tokenizer == "lm" and all(
        id_of.get(symbol) == index or symbol.startswith("<|")
        for symbol, index in target.codec.piece_ids.items()
    )
