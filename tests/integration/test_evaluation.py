import json
import random
import re
import statistics

import pytest
import torch
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest

from priormt.checkpoints import read_checkpoint
from priormt.evaluation.curves import read_curves
from tests.commands import refusal, run
from tests.integration.jobs import generate, train


def damaged(reference, path, share, seed=0):
    """The reference with some of its characters upper-cased or lost."""
    rng = random.Random(seed)
    kept = (
        rng.choice(["", c.upper()]) if c != "\n" and rng.random() < share else c
        for c in reference.read_text()
    )
    path.write_text("".join(kept))
    return path


def as_json(*command):
    return json.loads(run(*command).stdout)


@pytest.mark.parametrize(
    ("language", "ours", "theirs"),
    [
        ("en", "", ""),
        ("en", "--tokenize intl --lowercase", "--tokenize intl --lowercase"),
        ("ja", "", "-l en-ja"),
    ],
)
def test_score_equals_the_sacrebleu_command(language, ours, theirs, corpus, tmp_path):
    reference = corpus / f"test.{language}"
    system = damaged(reference, tmp_path / "system", 0.1)
    found = as_json("priormt", "score", system, reference, "--json", *ours.split())
    bleu, chrf = as_json(
        "sacrebleu", reference, "-i", system, *f"-m bleu chrf -w 6 {theirs}".split()
    )
    assert 0 < found["bleu"] < 100
    assert (found["bleu"], found["chrf"]) == pytest.approx((bleu["score"], chrf["score"]))
    assert (found["bleu_signature"], found["chrf_signature"]) == (
        bleu["signature"],
        chrf["signature"],
    )


def test_a_reference_may_have_another_encoding_than_the_translations(corpus, tmp_path):
    (tmp_path / "reference").write_bytes((corpus / "test.ja").read_text().encode("cp932"))
    command = "priormt", "score", corpus / "test.ja", tmp_path / "reference", "--json"
    assert "reference, line 1" in refusal(*command)
    assert "--hypotheses-encoding" in refusal(*command, "--encoding", "cp932")
    scores = as_json(*command, "--encoding", "cp932", "--hypotheses-encoding", "utf-8")
    assert scores["chrf"] == 100


def test_an_n_best_list_scores_as_its_first_lines(generated, data, checkpoint, corpus):
    outputs = (
        run(*generate(data, checkpoint, "--nbest 3")).stdout,
        "\n".join(generated.records("D")),
    )
    scores = [
        run("priormt", "score", "-", corpus / "test.en", stdin=text).stdout for text in outputs
    ]
    assert scores[0] == scores[1]
    assert "missing" in refusal(
        "priormt", "score", "-", corpus / "train.en", stdin=generated.stdout
    )


def test_compare_equals_sacrebleus_paired_bootstrap(corpus, tmp_path):
    reference = corpus / "test.en"
    systems = [damaged(reference, tmp_path / f"s{seed}", 0.1, seed) for seed in (0, 1)]
    found = as_json("priormt", "compare", reference, *systems, "--json")
    named = [(path.name, path.read_text().splitlines()) for path in systems]
    metrics, references = {"BLEU": BLEU(), "chrF": CHRF()}, [reference.read_text().splitlines()]
    _, expected = PairedTest(named, metrics, references, test_type="bs")()
    for ours, theirs in (("BLEU", "BLEU"), ("chrF", "chrF2")):
        for system, result in zip(found.values(), expected[theirs], strict=True):
            numbers = [system[ours][key] or 0 for key in ("score", "interval", "p_value")]
            assert numbers == pytest.approx(
                [result.score, result.ci, result.p_value or 0], rel=1e-3
            )


def test_compare_averages_seeds_and_finds_no_gain_in_a_copy(corpus, tmp_path):
    reference = corpus / "test.en"
    runs = [damaged(reference, tmp_path / f"run{seed}", 0.1, seed) for seed in range(3)]
    seeds = ",".join(map(str, runs))
    found = as_json(
        "priormt", "compare", reference, f"a={seeds}", f"copy={seeds}", reference, "--json"
    )
    singles = [as_json("priormt", "score", each, reference, "--json")["bleu"] for each in runs]
    assert found["a"]["BLEU"]["score"] == pytest.approx(statistics.mean(singles))
    assert found["a"]["BLEU"]["spread"] == pytest.approx(statistics.stdev(singles))
    assert found["copy"]["BLEU"]["p_value"] == 1
    assert found["test"]["BLEU"]["p_value"] < 0.01


def test_the_report_keeps_users_text_as_text(tmp_path):
    for name, line in {
        "ref": "a <b>cat</b> sat",
        "<i>": "<script>x</script>",
        "new": "a <b>cat</b>",
    }.items():
        (tmp_path / name).write_text(line + "\n")
    command = "priormt", "compare", "ref", "<i>", "new", "--html", "report.html"
    run(*command, cwd=tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert not re.search("<script|<b>|<i>|http", page)
    assert "--overwrite" in refusal(*command, cwd=tmp_path)


@pytest.mark.parametrize("log_format", ["simple", "tqdm"])
def test_curves_read_alike_from_every_log_format(log_format, data, tmp_path):
    for name in ("json", log_format):
        result = run(*train(data, tmp_path, f"--log-format {name} --no-save --max-update 25"))
        (tmp_path / name).write_text(result.stdout + result.stderr)
    curves = read_curves(tmp_path / log_format)
    assert curves == read_curves(tmp_path / "json")
    assert curves["kl", "valid"][25] > 0


def test_plot(training, tmp_path):
    folder, result = training
    logged = {epoch["num_updates"]: epoch["bleu"] for epoch in result.logged("valid")}
    assert read_curves(folder / "train.log")["bleu", "valid"] == logged
    run("priormt", "plot", folder / "train.log", "--out", tmp_path / "curves.svg")
    assert "BLEU" in (tmp_path / "curves.svg").read_text()
    assert "no finished epoch" in refusal(
        "priormt", "plot", "README.md", "--out", tmp_path / "x.png"
    )


@pytest.mark.parametrize("choice", ["--last 2", "--best 2", "--ema"])
def test_average_makes_an_ordinary_checkpoint(choice, training, data, tmp_path):
    folder, mean = training[0], tmp_path / "mean.pt"
    run("priormt", "average", folder, *choice.split(), "--out", mean)
    states = [read_checkpoint(path) for path in folder.glob("*.pt")]
    by_update = {state["optimizer_history"][-1]["num_updates"]: state for state in states}
    in_order = [by_update[update] for update in sorted(by_update)]
    if choice == "--best 2":
        in_order.sort(key=lambda state: state["extra_state"]["val_loss"])
    first, second = (state["model"] for state in in_order[-2:])
    expected = {name: (first[name] + second[name]) / 2 for name in first}
    if choice == "--ema":
        expected = in_order[-1]["extra_state"]["ema"]
    torch.testing.assert_close(read_checkpoint(mean)["model"], expected)
    assert len(run(*generate(data, mean)).records("D")) == 27
