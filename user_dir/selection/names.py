"""The strategies' names, apart from their code so that `priormt --help` stays quick."""

from enum import Enum


class Strategy(str, Enum):
    SENT_RAND = "sent-rand"
    NGRAM_RAND = "4gram-rand"
    SENT_BY_NGRAM = "sent-by-4gram-freq"
    NGRAM = "4gram-freq"
    MAXSUBST = "maxsubst-freq"
    REDUCED_MAXSUBST = "reduced-maxsubst-freq"
    STRUCT = "struct-freq"
    REDUCED_STRUCT = "reduced-struct-freq"

    @property
    def needs_parses(self) -> bool:
        return self in (Strategy.STRUCT, Strategy.REDUCED_STRUCT)
