"""How subword pieces are written in a fairseq dictionary."""

import re
from collections.abc import Mapping

SPECIALS = BOS, PAD, EOS, UNK = ("<s>", "<pad>", "</s>", "<unk>")
FILLER = re.compile(r"madeupword\d{4}")
_UNWRITABLE = re.compile(rf"\s|^(?:{'|'.join(SPECIALS)}|{FILLER.pattern}|<hex:.*|#fairseq:.*|)$")


def symbol_for(piece: str) -> str:
    """The piece itself, unless fairseq would split it or take it for one of its own symbols."""
    return f"<hex:{piece.encode().hex()}>" if _UNWRITABLE.search(piece) else piece


def format_dictionary(counts: Mapping[str, int]) -> bytes:
    """A dict.LANG.txt, filled up to a multiple of 8 entries as tensor cores prefer."""
    fillers = {f"madeupword{i:04d}": 0 for i in range(-(len(SPECIALS) + len(counts)) % 8)}
    return "".join(f"{symbol} {n}\n" for symbol, n in {**counts, **fillers}.items()).encode()


def parse_dictionary(file: bytes) -> list[str]:
    """The symbols of a dict.LANG.txt by id."""
    entries = [line for line in file.decode().split("\n") if line]
    return [*SPECIALS, *(entry.split(" ")[0] for entry in entries)]
