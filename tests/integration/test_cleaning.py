import json

from priormt.text.tables import read_table
from tests.commands import refusal, run

CLEAN = "priormt", "clean", "-s", "ja", "-t", "en", "--pref", "noisy", "--out", "out"


def test_each_kind_of_damage_is_found_and_named(tmp_path, corpus):
    ja, en = ((corpus / f"train.{side}").read_text().splitlines() for side in ("ja", "en"))
    expected = {0: "blank"}
    en[0] = " "
    for line in range(10, 330, 40):
        en[line] = en[line + 405]
        en[line + 10] = ja[line + 10]
        en[line + 20] = " ".join(en[line + 20].split()[:2])
        en[line + 30], ja[line + 30] = ja[line + 30], en[line + 30]
        kinds = "misaligned", "untranslated", "truncated", "swapped"
        expected |= {line + 10 * place: kind for place, kind in enumerate(kinds)}
    for side, lines in (("ja", ja), ("en", en)):
        (tmp_path / f"noisy.{side}").write_text("\n".join(lines) + "\n")

    run(*CLEAN, cwd=tmp_path)
    table = read_table(tmp_path / "out/scores.tsv")
    assert table.header == ["line", "score", "reason", "kept"]
    assert table.column("line") == [str(n) for n in range(1, len(ja) + 1)]
    reasons = table.column("reason")
    for kind in kinds:
        assert sum(reasons[line] == kind for line in expected if expected[line] == kind) >= 6, kind
    assert reasons[0] == "blank"
    assert sum(reason != "ok" for line, reason in enumerate(reasons) if line not in expected) < 20
    kept = [line for line, flag in zip(en, table.column("kept"), strict=True) if flag == "1"]
    assert (tmp_path / "out/kept.en").read_text().splitlines() == kept
    assert "exists" in refusal(*CLEAN, cwd=tmp_path)


def test_neural_models_add_their_features(tmp_path, corpus):
    run(*CLEAN, "--pref", corpus / "train", "--folds", 2, "--neural", 5, cwd=tmp_path)
    weights = json.loads((tmp_path / "out/clean.json").read_text())["classifier"]["weights"]
    assert any(weights["end_log_prob"])


def test_too_few_pairs_are_refused(tmp_path):
    for side in ("ja", "en"):
        (tmp_path / f"noisy.{side}").write_text(f"{side}\n")
    assert "give 100 or more" in refusal(*CLEAN, cwd=tmp_path)
