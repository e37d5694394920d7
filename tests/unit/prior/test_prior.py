import math

import numpy as np
import pytest
import torch
import transformers

from priormt.errors import UserError
from priormt.prior import hub
from tests.references import teacher_logits
from tests.teachers import make_teacher

TEACHERS = {
    "llama": {},
    "llama with merged endings": {"style": "merging"},
    "qwen3": {"architecture": "qwen3", "head_dim": 8},
    "sliding window": {"architecture": "mistral", "sliding_window": 6},
    "capped logits": {"architecture": "gemma2", "head_dim": 8, "final_logit_softcapping": 2.0},
    "multiplied logits": {"architecture": "cohere", "logit_scale": 0.3},
    "divided logits": {"architecture": "granite", "logits_scaling": 4.0},
    "biased logits": {"architecture": "phi"},
    "learned positions": {"architecture": "gpt2"},
}


def direct_calls(folder, context, lines):
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    calls = [teacher_logits(model, tokenizer, context, line) for line in lines]
    return torch.cat([logits for logits, _ in calls]), [t for _, tokens in calls for t in tokens]


@pytest.mark.parametrize(
    ("kind", "context_lines"),
    [*((kind, 3) for kind in TEACHERS), ("llama", 0), ("capped logits", 0)],
)
def test_gives_the_probabilities_of_a_direct_call_at_the_right_position(
    kind, context_lines, make_prior, english, tmp_path
):
    folder = make_teacher(tmp_path, english, **TEACHERS[kind])
    context, lines = english[:context_lines], [*english[10:50], " ".join(english[:20])]
    prior, targets_of = make_prior(folder, context)
    tokens = torch.from_numpy(np.concatenate(targets_of(lines)))
    expected, predicted_tokens = direct_calls(folder, context, lines)

    states, taught = prior.live(targets_of(lines)), prior.taught(tokens)
    found = prior.head.logits(states["distinct"][states["rows"]])[taught]

    assert prior.map.lm_ids[tokens[taught]].tolist() == predicted_tokens
    known = prior.head.known
    expected = expected[:, prior.map.lm_ids[known]].log_softmax(1)
    torch.testing.assert_close(found[:, known].log_softmax(1), expected, atol=1e-2, rtol=0)
    assert (expected - expected.roll(1, 0)).abs().max() > 0.5  # so a shift could not pass


@pytest.mark.parametrize("style", ["plain", "merging"])
def test_fit_counts_line_ends_wherever_the_tokenizer_puts_them(
    style, make_prior, english, tmp_path
):
    folder = make_teacher(tmp_path, english, style=style)
    prior, targets_of = make_prior(folder)
    logits, tokens = direct_calls(folder, english[:3], english[10:30])
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    inside = prior.map.lm_ids[prior.head.known].tolist()
    ends = [token for token in inside if tokenizer.decode([token]).endswith("\n")]
    assert (".\n" in tokenizer.batch_decode([[end] for end in ends])) == (style == "merging")

    fit = prior.fit(targets_of(english[10:30]), None, tau=2)

    probs, at_end = logits.softmax(1), [token in ends for token in tokens]
    nll = torch.nn.functional.cross_entropy(logits, torch.tensor(tokens))
    assert sum(at_end) == 20
    assert fit.perplexity == pytest.approx(math.exp(nll), rel=1e-2)
    assert fit.end_probability == pytest.approx(
        probs[at_end][:, ends].sum(1).mean().item(), rel=1e-2
    )
    assert fit.dictionary_mass == pytest.approx(probs[:, inside].sum(1).mean().item(), rel=1e-2)
    softened = (logits / 2).softmax(1)[:, inside].sum(1).mean().item()
    assert fit.dictionary_mass_at_tau == pytest.approx(softened, rel=1e-2)


def test_fairseqs_own_symbols_have_no_row_even_where_the_teacher_has_their_names(
    make_prior, teacher
):
    prior, _ = make_prior(teacher)
    assert prior.head.known[:5].tolist() == [False, False, True, False, True]


def test_refuses_a_model_whose_logits_it_cannot_reproduce(make_prior, english, tmp_path):
    folder = make_teacher(tmp_path, english, architecture="bert", is_decoder=True)
    with pytest.raises(UserError, match="cannot reproduce"):
        make_prior(folder)


def test_refuses_another_teachers_dictionary(make_prior, teacher, english, tmp_path):
    other = make_teacher(tmp_path, english[:100])
    with pytest.raises(UserError, match=f"priormt prepare` again with --lm {other}"):
        make_prior(other, dictionary_from=teacher)


def test_refuses_text_beyond_the_teachers_window(make_prior, english, tmp_path):
    prior, targets_of = make_prior(make_teacher(tmp_path, english, max_position_embeddings=64))
    with pytest.raises(UserError, match="--prior-context"):
        prior.live(targets_of([" ".join(english[:9])]))


def test_a_model_out_of_reach_explains_logging_in_and_keeps_the_token_secret(monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    with pytest.raises(UserError, match="hf auth login") as caught:
        hub.load_tokenizer("meta-llama/Llama-3.2-1B-Instruct")
    assert "hf_secret" not in str(caught.value)


def test_never_runs_a_models_own_code(tmp_path):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "config.json").write_text(
        '{"model_type": "own", "auto_map": {"AutoConfig": "own.C"}}'
    )
    with pytest.raises(UserError, match="remote code"):
        hub.load_model(str(tmp_path), torch.float32)
    assert not (tmp_path / "ran").exists()
