import json
import math
import shutil

import numpy as np
import pytest

from priormt.decoding import Translator
from priormt.selection.job import Job
from tests.commands import refusal, run
from tests.integration.jobs import prepare, train


@pytest.fixture(scope="module")
def sources(corpus):
    return (corpus / "test.ja").read_text().splitlines()


@pytest.fixture(scope="module")
def untrained(tmp_path_factory, data):
    run(*train(data, folder := tmp_path_factory.mktemp("untrained"), "--prior-lambda 0"))
    return folder / "checkpoint_last.pt"


@pytest.fixture(scope="module")
def reverse(tmp_path_factory, corpus):
    folder = tmp_path_factory.mktemp("reverse")
    run(*prepare(corpus, folder / "data", languages="-s en -t ja"))
    run(*train(folder / "data", folder, "--prior-lambda 0 --max-update 60"))
    return folder / "checkpoint_last.pt"


def test_scoring_a_pair_reproduces_the_decoders_score(generated, checkpoint, exported, sources):
    in_bits = [list(map(float, line.split())) for line in generated.records("P")]
    for model in (checkpoint, exported):
        translator = Translator(model)
        best = [each[0] for each in translator.candidates(sources, 1)]
        from_text = translator.log_probs(sources, [each.text for each in best])
        for candidate, again, theirs in zip(best, from_text, in_bits, strict=True):
            assert np.divide(candidate.log_probs, math.log(2)) == pytest.approx(theirs, abs=2e-3)
            assert again == pytest.approx(candidate.log_probs, abs=1e-4)


def test_candidates_are_distinct_ranked_and_keep_their_lines(checkpoint, sources):
    translator, lines = Translator(checkpoint), [sources[0], " ", "".join(sources[:12])]
    plain, pooled = (translator.candidates(lines, 5, count) for count in (1, 6))
    assert [each[0].text if each else "" for each in plain] == translator.translate(lines)
    assert {each.text for each in plain[0]} < {each.text for each in pooled[0]}
    assert len({each.text for each in pooled[0]}) == len(pooled[0])
    assert (np.diff([each.score for each in pooled[0]]) <= 0).all()


def test_an_ensemble_is_weighted_on_dev_and_can_be_moved(
    tmp_path, corpus, checkpoint, untrained, sources
):
    (old := tmp_path / "old").mkdir()
    copies = [shutil.copy(path, old / f"{n}.pt") for n, path in enumerate((untrained, checkpoint))]
    run("priormt", "ensemble", *copies, "--fit", corpus / "dev", "--out", old / "both.json")
    both = old.rename(tmp_path / "new") / "both.json"
    settings = json.loads(both.read_text())
    assert settings["weights"][1] > 0.95

    both.write_text(json.dumps(settings | {"weights": [3, 1]}))
    ensemble, targets = Translator(both), Translator(checkpoint).translate(sources)
    weak, strong, mixed = (
        np.exp(np.concatenate(model.log_probs(sources, targets)))
        for model in (Translator(untrained), Translator(checkpoint), ensemble)
    )
    assert mixed == pytest.approx(0.75 * weak + 0.25 * strong, rel=1e-3)
    both.write_text(json.dumps(settings | {"weights": [1, 1e-9]}))  # the search heeds them too
    assert Translator(both, beam=1).translate(sources) == Translator(untrained, beam=1).translate(
        sources
    )


def test_an_ensemble_needs_one_dictionary(checkpoint, reverse):
    assert "other dictionaries" in refusal("priormt", "translate", f"{checkpoint}:{reverse}")


def test_reranking_and_abstaining_with_every_scorer(
    tmp_path, corpus, checkpoint, teacher, reverse, sources
):
    (arpa := tmp_path / "words.arpa").write_text(
        "\\data\\\nngram 1=4\nngram 2=1\n\n\\1-grams:\n-2\t<unk>\t0\n0\t<s>\t0\n-1\t</s>\t0\n"
        "-1\tthe\t0\n\n\\2-grams:\n-0.5\t<s> the\n\n\\end\\\n"
    )
    mix, calibration, job = (
        tmp_path / name for name in ("mix.json", "calibration.json", "job.tsv")
    )
    rerank = "priormt", "rerank", checkpoint, "--mix", mix
    scorers = "--lm", teacher, "--kenlm", arpa, "--reverse", reverse
    run(*rerank, "--fit", corpus / "dev", *scorers, "--nbest", 4, "--segmentations", 2)
    assert {"lm", "kenlm", "reverse"} < json.loads(mix.read_text())["weights"].keys()
    text = "\n".join(["", *sources]) + "\n"
    translations = run(*rerank, stdin=text).stdout.splitlines()

    abstain = "priormt", "abstain", checkpoint, "--calibration", calibration
    fit = "--fit", corpus / "test", "--mix", mix, "--coverage", 2 / 3, "--plot", tmp_path / "p.png"
    assert "66.7%" in run(*abstain, *fit).stdout
    rows = [
        line.split("\t") for line in run(*abstain, "--job", job, stdin=text).stdout.splitlines()
    ]
    assert [row[0] for row in rows] == translations
    assert rows[0] == [""]
    doubtful = [line for line, row in zip(sources, rows[1:], strict=True) if row[2] == "doubtful"]
    assert len(doubtful) in (9, 10)  # one line sits on the threshold
    assert [item.phrase for item in Job(job).items] == doubtful
    assert (tmp_path / "p.png").exists()


def test_minimum_bayes_risk_on_an_exported_model(exported, sources):
    from sacrebleu import sentence_chrf

    def expected_chrf(text, candidates):
        return sum(
            math.exp(sum(c.log_probs)) * sentence_chrf(text, [c.text]).score for c in candidates
        )

    chosen = run(
        "priormt", "rerank", exported, "--mbr", stdin="\n".join(sources)
    ).stdout.splitlines()
    for text, each in zip(
        chosen, Translator(exported, beam=10).candidates(sources, 10), strict=True
    ):
        assert expected_chrf(text, each) == pytest.approx(
            max(expected_chrf(c.text, each) for c in each)
        )


def test_a_reverse_model_must_be_one(tmp_path, corpus, checkpoint):
    flags = "--fit", corpus / "dev", "--mix", tmp_path / "mix.json", "--reverse", checkpoint
    assert "give a model for en-ja" in refusal("priormt", "rerank", checkpoint, *flags)


@pytest.mark.parametrize("loss", ["kl", "dist"])
def test_distilling_draws_a_student_to_its_teachers(tmp_path, data, checkpoint, untrained, loss):
    flags = f"--distill-from {checkpoint}:{untrained} --distill-loss {loss} --distill-tau 1"
    result = run(*train(data, tmp_path, f"{flags} --max-update 60 --optimizer muon"))
    distances = [epoch["kl"] for epoch in result.logged("valid")]
    assert 0 < distances[-1] < 0.9 * distances[0]


def test_validation_bleu_is_the_students_not_the_teachers(tmp_path, data, checkpoint):
    result = run(*train(data, tmp_path, f"--distill-from {checkpoint} --eval-bleu --max-update 1"))
    assert result.logged("valid")[-1]["bleu"] < 5


def read_made(prefix):
    return [prefix.with_suffix(ending).read_text().splitlines() for ending in (".ja", ".en")]


def test_back_translation_is_tagged_and_leaves_out_dev_and_test(tmp_path, corpus, data, reverse):
    held_out = (corpus / "dev.en").read_text().upper() + (corpus / "test.en").read_text()
    flags = "--data", data, "--out", tmp_path / "made"
    run("priormt", "synthesize", "back", reverse, *flags, stdin=f"{held_out}\nA new line.\n")
    (source,), targets = read_made(tmp_path / "made")
    assert source.startswith("<BT> ")
    assert targets == ["A new line."]


def test_self_training_has_a_lower_bar_for_rare_words(tmp_path, corpus, data, exported):
    usual = (corpus / "train.ja").read_text().splitlines()[:60]
    rare = [f"鯨{line}" for line in usual]
    flags = "--data", data, "--out", tmp_path / "made", "--keep", 0.3, "--keep-rare", 1
    run("priormt", "synthesize", "self", exported, *flags, stdin="\n".join(usual + rare))
    kept, bar = read_made(tmp_path / "made")[0], json.loads((tmp_path / "made.json").read_text())
    scores = [each[0].score for each in Translator(exported).candidates(usual, 1)]
    confident = {
        line
        for line, score in zip(usual, scores, strict=True)
        if score >= bar["thresholds"]["usual"]
    }
    assert set() < set(kept) & set(usual) <= confident < set(usual)
    assert len(set(kept) & set(rare)) > 50
