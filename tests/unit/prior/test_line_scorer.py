import pytest
import torch

from priormt.prior import hub, line_scorer


def test_matches_the_model_run_on_each_line_alone(teacher, english, monkeypatch):
    monkeypatch.setattr(line_scorer, "NODES_AT_ONCE", 50)
    monkeypatch.setattr(line_scorer, "LOGIT_ROWS_AT_ONCE", 16)
    lines = [*english[:20], english[0], english[1][:9], ""]
    tokenizer, model = hub.load_tokenizer(teacher), hub.load_model(teacher, torch.float32)
    expected = []
    for line in lines:
        ids = torch.tensor([0, *tokenizer.encode("\n"), *tokenizer.encode(f" {line}\n")])
        log_probs = model(ids[None]).logits[0, 1:-1].log_softmax(1)
        expected.append(log_probs.gather(1, ids[2:, None]).sum().item())
    assert line_scorer.LineScorer(str(teacher), cpu=True)(lines) == pytest.approx(
        expected, abs=0.02
    )
