from dataclasses import replace

import numpy as np
import pytest

from priormt.errors import UserError
from priormt.quality import trees
from priormt.quality.estimator import Estimator, load_backbone
from priormt.quality.examples import Columns, Examples
from priormt.quality.features import plain_features
from priormt.quality.reader import Training
from priormt.quality.stacking import assign_folds, train_estimator
from tests.teachers import make_encoder


@pytest.mark.parametrize("trained_layers", [0, 1])
def test_no_label_reaches_its_own_folds_predictions(tmp_path, english, trained_layers, monkeypatch):
    monkeypatch.setattr(trees, "ROUNDS", 20)
    make_encoder(tmp_path / "encoder", english)
    examples = Examples.of_pairs(english[90:180], english[:90])
    targets = np.random.default_rng(0).normal(size=(90, 2))
    targets[5, 1] = np.nan
    groups = [str(row % 9) for row in range(90)]
    folds = assign_folds(groups, targets, 3)
    assert len(set(zip(groups, folds, strict=True))) == 9

    def trained(targets):
        tokenizer, backbone = load_backbone(str(tmp_path / "encoder"), trained_layers, cpu=True)
        return train_estimator(
            examples,
            targets,
            folds,
            columns=Columns("text", ["context"], [], ["a", "b"]),
            tokenizer=tokenizer,
            backbone=backbone,
            max_length=40,
            training=Training(epochs=1, learning_rate=1e-2, batch_size=16, seed=1),
        )

    estimator, before = trained(targets)
    _, after = trained(np.where(folds[:, None] == 1, 5 - targets, targets))
    for stage in before:
        np.testing.assert_array_equal(before[stage][folds == 1], after[stage][folds == 1], stage)
        assert not np.allclose(before[stage][folds != 1], after[stage][folds != 1]), stage

    estimator.save(tmp_path)
    loaded = Estimator.load(tmp_path, cpu=True)
    np.testing.assert_allclose(loaded.predict(examples), estimator.predict(examples), atol=1e-6)
    for share in (0.0, 0.5):  # at 0, prediction skips the long model
        mixed = replace(loaded, long_share=np.array([share, 0.0]))
        np.testing.assert_array_equal(mixed.predict(examples), mixed.stages(examples)["blend"])


def test_two_groups_are_too_few():
    with pytest.raises(UserError, match="more groups"):
        assign_folds(["a", "b"] * 20, np.ones((40, 1)), 3)


def test_features_are_ratios_that_ignore_the_contexts_length():
    text, context = 'Kyotox "has old temples" and tempels', "Kyotox has old temples."
    short, long = plain_features(Examples.of_pairs([context, context + " More." * 99], [text] * 2))
    np.testing.assert_array_equal(short, long)
    assert short[0] == 6
    assert short[-8:] == pytest.approx([3 / 4, 0, 4 / 6, 3 / 5, 2 / 4, 0, 1, 1 / 6])
