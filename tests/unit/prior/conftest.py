from collections import Counter

import numpy as np
import pytest
import torch

from priormt.prior import hub
from priormt.prior.prior import Prior
from priormt.text.codec import Side
from priormt.text.vocabularies import narrowed, whole_lm_vocabulary


@pytest.fixture
def make_prior(english):
    """A prior on a teacher's folder, and a function from lines to its targets."""

    def make(folder, context=english[:3], dictionary_from=None):
        tokenizer = hub.load_tokenizer(str(dictionary_from or folder))
        whole = whole_lm_vocabulary(Side("en", "lm"), hub.tokenizer_json(tokenizer))
        vocabulary = narrowed(whole, Counter(" ".join(whole.codec.encode(english)).split()))

        def targets(lines):
            encoded = (f"{line} </s>".split() for line in vocabulary.codec.encode(lines))
            return [np.array(list(map(vocabulary.symbols.index, line))) for line in encoded]

        device = torch.device("cpu")
        return Prior(
            str(folder), vocabulary, targets(context), device=device, dtype=torch.float32
        ), targets

    return make
