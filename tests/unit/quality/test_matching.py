import numpy as np
import pytest
import torch

from priormt.quality import matching, tokens
from priormt.quality.estimator import load_backbone
from priormt.quality.examples import Examples
from priormt.quality.reader import Reader, Training
from tests.teachers import make_encoder


def plain_matches(model, tokenizer, text, context, length):
    def states(line, **options):
        pieces = tokenizer([line], truncation=True, max_length=length, **options)["input_ids"]
        layers = [model(torch.tensor([ids]), output_hidden_states=True) for ids in pieces]
        return torch.cat([torch.cat(each.hidden_states[2::2]) for each in layers], dim=1).numpy()

    def cosine(a, b):
        return a @ b / np.linalg.norm(a) / np.linalg.norm(b)

    figures = []
    for ours, theirs in zip(
        states(text), states(context, return_overflowing_tokens=True), strict=True
    ):
        figures.append([cosine(ours.mean(0), theirs.mean(0))])
        for one, other in ((ours, theirs), (theirs, ours)):
            best = [max(cosine(a, b) for b in other) for a in one]
            figures[-1] += [np.mean(best), min(best), np.std(best)]
    return np.ravel(figures, order="F")


@pytest.mark.parametrize("characters_at_once", [100, 10_000])
def test_matches_are_the_pretrained_models_whatever_was_trained(
    tmp_path, english, characters_at_once, monkeypatch
):
    monkeypatch.setattr(matching, "CHARACTERS_AT_ONCE", characters_at_once)
    make_encoder(tmp_path, english, num_hidden_layers=8)
    tokenizer, backbone = load_backbone(str(tmp_path), None, cpu=True)
    contexts = [(" ".join(english[: row % 4]), english[row]) for row in range(7)]
    examples = Examples([*english[10:16], ""], contexts, np.empty((7, 0)))
    expected = [
        np.ravel([plain_matches(backbone.model, tokenizer, text, each, 12) for each in contexts])
        for text, contexts in zip(examples.texts, examples.contexts, strict=True)
    ]

    rows, _ = matching.read_and_match(backbone, tokenizer, examples, 12)
    Reader.fit(backbone, rows, np.arange(7.0)[:, None], Training(2, 0.1, 2, seed=1))(rows)
    _, matches = matching.read_and_match(backbone, tokenizer, examples, 12)
    np.testing.assert_allclose(matches, expected, atol=1e-4)


def test_an_endless_context_is_matched_by_its_start(tmp_path, monkeypatch):
    monkeypatch.setattr(tokens, "MATCHED_TOKENS", 20)
    tokenizer, _ = load_backbone(str(make_encoder(tmp_path, ["a"])), 0, cpu=True)
    assert list(map(len, tokens.windows(tokenizer, ["a " * 999, "a " * 11, ""], 12))) == [2, 2, 1]
