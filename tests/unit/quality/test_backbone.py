import numpy as np
import pytest
import torch

from priormt.errors import UserError
from priormt.quality.estimator import load_backbone, long_rows
from priormt.quality.examples import Examples
from priormt.quality.tokens import length_limit, tokenize
from tests.teachers import make_encoder

DEBERTA = {
    "relative_attention": True,
    "position_biased_input": False,
    "pos_att_type": ["p2c", "c2p"],
}


@pytest.mark.parametrize("trained_layers", [None, 0, 5])
@pytest.mark.parametrize(
    "architecture", ["bert", "xlm-roberta", "deberta-v2", "distilbert", "mpnet"]
)
def test_kept_states_give_the_plain_models_vector(tmp_path, english, architecture, trained_layers):
    settings = DEBERTA if architecture == "deberta-v2" else {}
    make_encoder(tmp_path, english, architecture, num_hidden_layers=6, **settings)
    tokenizer, backbone = load_backbone(str(tmp_path), trained_layers, cpu=True)
    examples = Examples.of_pairs([" ".join(english[:n]) for n in range(9)], english[:9])
    rows = long_rows(tokenizer, examples, length_limit(backbone.model, None))

    expected = []
    for row in rows:
        inputs = {name: torch.tensor([ids]) for name, ids in row.tokens.items()}
        layers = backbone.model(**inputs, output_hidden_states=True).hidden_states
        expected.append(torch.stack(layers[-4:]).mean(0)[0, 0])
    torch.testing.assert_close(backbone.all_vectors(rows), torch.stack(expected), atol=1e-4, rtol=0)
    from_kept = backbone.all_vectors(backbone.run_frozen(rows))
    torch.testing.assert_close(from_kept, torch.stack(expected), atol=2e-2, rtol=0)


@pytest.mark.parametrize(
    ("length", "expected"),
    [
        (20, "a b c [SEP] x y [SEP] z"),
        (8, "a b c [SEP] x y"),
        (7, "a b c [SEP] x"),
        (5, "a b [SEP]"),
    ],
)
def test_contexts_give_way_before_the_text(tmp_path, length, expected):
    tokenizer, _ = load_backbone(str(make_encoder(tmp_path, ["a b c x y z"])), 0, cpu=True)
    examples = Examples(["a b c"] * 2, [("x y", "z")] * 2, np.empty((2, 0)))
    for row in tokenize(tokenizer, examples, length, with_contexts=True):
        assert (
            tokenizer.convert_ids_to_tokens(row["input_ids"]) == f"[CLS] {expected} [SEP]".split()
        )


def test_a_causal_lm_is_refused_as_its_first_token_reads_nothing(teacher):
    with pytest.raises(UserError, match="is not an encoder"):
        load_backbone(str(teacher), None, cpu=True)
