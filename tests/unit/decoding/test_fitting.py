import numpy as np
import pytest
from sacrebleu import BLEU, CHRF

from priormt.decoding.abstention import Calibration, sentence_quality, threshold_for
from priormt.decoding.reranking import Mix, NBest
from priormt.decoding.segmentation import sampled_segmentation
from priormt.decoding.translator import Candidate
from priormt.decoding.tuning import tuned_weights
from priormt.evaluation.scores import character_error_rate
from priormt.linear import likeliest_weights


def test_ensemble_weights_recover_a_known_mixture():
    tokens = [0] * 66 + [1] * 34  # 0.7 * [0.9, 0.1] + 0.3 * [0.1, 0.9]
    log_probs = np.log([[0.9, 0.1], [0.1, 0.9]])[tokens]
    assert likeliest_weights(log_probs) == pytest.approx([0.7, 0.3], abs=1e-3)


@pytest.mark.parametrize("metric", [BLEU(), CHRF()])
def test_tuning_finds_the_feature_that_knows(english, metric):
    random, n_bests = np.random.default_rng(0), []
    for reference in english[:200]:
        texts = random.permutation([reference, "wrong", reference[:8]]).tolist()
        features = {name: random.normal(size=3) for name in ("model", "noise")}
        features |= {"flat": np.ones(3), "knows": 100.0 * (np.array(texts) == reference)}
        n_bests.append(NBest("", [Candidate(text, [], [], 0) for text in texts], features))
    weights = tuned_weights(n_bests, english[:200], metric)
    assert np.mean([each.best(weights) in english for each in n_bests]) > 0.97
    assert weights["flat"] == 0


def test_confidence_is_calibrated_and_survives_saving(tmp_path, english):
    random, n_bests = np.random.default_rng(0), []
    for reference in english[:400]:
        share = random.uniform(0.2, 1)
        candidate = Candidate(reference[: int(share * len(reference))], [], [np.log(share)], 0)
        n_bests.append(NBest("x", [candidate], {"model": np.zeros(1), "consensus": np.ones(1)}))
    Calibration.fit(Mix(), n_bests[:200], english[:200], 0.85).save(tmp_path / "c.json")
    calibration = Calibration.load(tmp_path / "c.json")
    confidence = np.array(list(map(calibration.confidence, n_bests)))
    quality = sentence_quality([each.candidates[0].text for each in n_bests], english[:400])
    assert np.abs(confidence - quality)[200:].mean() < 0.05
    assert (confidence[:200] >= calibration.threshold).sum() == 170


def test_full_coverage_keeps_even_a_line_worse_than_any_on_dev():
    assert threshold_for([-1.0, -2.0], 1) < -1e9
    assert threshold_for([-1.0, -2.0], 0.5) == -1


def test_a_sampled_segmentation_spells_the_same_text_in_known_symbols():
    symbols, known = ["▁ab", "<0x41>", "cd"] * 20, {"▁ab", "▁a", "b", "<0x41>", "<", "0x41>", "cd"}
    first, again, other = (sampled_segmentation(symbols, known, n) for n in (1, 1, 2))
    assert first == again != other
    assert "".join(first) == "".join(symbols)
    assert set(first) == {"▁ab", "▁a", "b", "<0x41>", "cd"}


def test_character_error_rate():
    assert character_error_rate(["kitten ", "a  b"], ["sitting", "a b"]) == 30
