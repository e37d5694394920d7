"""Cutting text into pieces: with SentencePiece, with a language model's tokenizer, or at spaces."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from typing import Protocol

from ..errors import UserError, first_line


class Subwords(Protocol):
    pieces: list[str]  # by id
    unknown: int | None  # the id given to text that no piece covers
    newline: str  # the piece that fairseq's </s> stands for, or ""

    def encode(self, lines: list[str]) -> list[list[int]]: ...

    def decode(self, ids: list[int]) -> str: ...


class SentencePieces:
    newline = ""

    def __init__(self, model: bytes) -> None:
        from sentencepiece import SentencePieceProcessor

        self._processor = SentencePieceProcessor(model_proto=model)
        self.pieces: list[str] = self._processor.id_to_piece(list(range(len(self._processor))))
        self.unknown: int | None = self._processor.unk_id()

    def encode(self, lines: list[str]) -> list[list[int]]:
        return self._processor.encode(lines)

    def decode(self, ids: list[int]) -> str:
        return self._processor.decode(ids)


def train_sentencepiece(lines: Iterator[str], *, size: int, lossless: bool) -> bytes:
    """A BPE model of `size` pieces at most. Unless `lossless`, it folds text to NFKC."""
    from sentencepiece import SentencePieceTrainer

    model = io.BytesIO()
    try:
        SentencePieceTrainer.train(
            sentence_iterator=lines,
            model_writer=model,
            model_type="bpe",
            vocab_size=size,
            hard_vocab_limit=False,
            byte_fallback=True,
            normalization_rule_name="identity" if lossless else "nmt_nfkc",
            bos_id=-1,
            eos_id=-1,
            max_sentence_length=1 << 20,
            num_threads=os.cpu_count(),
            minloglevel=2,
        )
    except RuntimeError as error:
        if needed := re.search(r"smaller than required_chars\. \d+ vs (\d+)", str(error)):
            raise UserError(
                f"a vocabulary of {size} cannot hold this text's characters and the 256 bytes; "
                f"set --source-vocab-size or --target-vocab-size to {needed[1]} or more"
            ) from None
        raise UserError(f"SentencePiece cannot learn this text: {first_line(error)}") from None
    return model.getvalue()


class LMPieces:
    """Encodes a line as the language model meets it: after a space and before a newline.

    The newline is encoded with the line, because Llama 3 has single tokens such as ".\\n".
    """

    unknown: int | None = None

    def __init__(self, tokenizer_json: bytes) -> None:
        from tokenizers import Tokenizer

        self._tokenizer = tokenizer = Tokenizer.from_buffer(tokenizer_json)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # so that a literal <|eot_id|> stays text
        piece_of = {index: piece for piece, index in tokenizer.get_vocab().items()}
        self.pieces = [piece_of.get(index, f"<gap:{index}>") for index in range(max(piece_of) + 1)]

        newline = tokenizer.encode("\n", add_special_tokens=False).ids[-1:]
        if self.decode(newline) != "\n":
            raise UserError("this tokenizer has no newline token; choose a causal LM, as a Llama")
        self.newline = self.pieces[newline[0]]
        first_piece = tokenizer.encode("a", add_special_tokens=False).tokens[0]
        self._space = "" if first_piece.startswith(("▁", "Ġ")) else " "

    def encode(self, lines: list[str]) -> list[list[int]]:
        texts = [f"{self._space}{line}\n" for line in lines]
        encodings = self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        return [encoding.ids for encoding in encodings]

    def decode(self, ids: list[int]) -> str:
        return self._tokenizer.decode(ids)

    def alphabet(self) -> list[str]:
        """The pieces that together spell any text."""
        if byte_pieces := [piece for piece in self.pieces if re.fullmatch("<0x..>", piece)]:
            return [*byte_pieces, "▁"]
        return [piece for piece in self.pieces if len(piece) == 1]


class Words:
    """For text that its user has already cut, as in an ordinary fairseq data-bin."""

    newline = ""

    def __init__(self, words: Sequence[str]) -> None:
        self.pieces = [*words, ""]
        self.unknown: int | None = len(words)
        self._id_of = {word: index for index, word in enumerate(words)}

    def encode(self, lines: list[str]) -> list[list[int]]:
        unknown = len(self.pieces) - 1
        return [[self._id_of.get(word, unknown) for word in line.split()] for line in lines]

    def decode(self, ids: list[int]) -> str:
        return " ".join(self.pieces[index] for index in ids)
