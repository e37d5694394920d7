import pytest

from priormt.selection.job import Job
from priormt.text.tables import read_table
from tests.commands import refusal, run


def test_from_a_pool_to_training_pairs(tmp_path, corpus):
    job, made = tmp_path / "job.tsv", tmp_path / "bought"
    select = ["priormt", "select", "--pool", corpus / "train.ja", "--budget", 80, "--out", job]
    run(*select, "--translated", corpus / "dev.ja", "--strategy", "reduced-maxsubst-freq")
    assert read_table(job).header == [
        "id",
        "phrase",
        "count",
        "context",
        "translation",
        "confidence",
    ]
    collect = ["priormt", "collect", job, "-s", "ja", "-t", "en", "--out", made]
    assert "no translation has a confidence of 2" in refusal(*collect)

    filled = Job(job)
    assert all(item.phrase in item.context for item in filled.items)
    for index, confidence in enumerate((3, 1, 2)):
        filled.answer(index, f"=answer {index}", confidence, 60)
    assert "exists" in refusal(*select)
    report = run(*collect).stdout
    assert (tmp_path / "bought.en").read_text() == "=answer 0\n=answer 2\n"
    assert (tmp_path / "bought.ja").read_text().split() == [filled.items[n].phrase for n in (0, 2)]
    assert [line.split()[-1] for line in report.splitlines()[1:5]] == ["yes", "yes", "no", "no"]


def test_a_structural_strategy_asks_for_parses(tmp_path, corpus):
    flags = "--pool", corpus / "dev.en", "--budget", 9, "--out", tmp_path / "job.tsv"
    assert "--trees FILE" in refusal("priormt", "select", *flags, "--strategy", "struct-freq")


@pytest.fixture
def simulate(tmp_path):
    files = {
        "pool.en": "a b c d\nx a b y\n",
        "pool.fr": "D C B A\nX A B Y\n",
        "links": "0-3 1-2 2-1 3-0\n0-0 1-1 2-2 3-3\n",
        "test": "a b c d\nz z a x\n",
        "known": "z\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    flags = "-s en -t fr --poolpref pool --test test --translated known --budget 2 --budget 4"
    return lambda more: run("priormt", "simulate", *f"{flags} {more}".split(), cwd=tmp_path)


def test_simulation_measures_coverage_and_translates_through_links(tmp_path, simulate):
    simulate("--alignments links --out out")
    rows = {(row[0], row[1]): row[2:] for row in read_table(tmp_path / "out/coverage.tsv").rows}
    assert rows["4gram-freq", "0"] == ["0", "0", "25.00", "0.00"]
    assert rows["4gram-freq", "2"] == ["2", "1", "62.50", "0.00"]
    assert rows["sent-by-4gram-freq", "4"] == ["4", "1", "87.50", "50.00"]
    assert (tmp_path / "out/4gram-freq.2.fr").read_text() == "B A\n"
    assert (tmp_path / "out/sent-by-4gram-freq.4.fr").read_text() == "D C B A\n"
    assert (tmp_path / "out/coverage.png").read_bytes().startswith(b"\x89PNG")


def test_simulation_aligns_the_pool_itself(tmp_path, corpus):
    english = (corpus / "train.en").read_text()
    (tmp_path / "pool.en").write_text(english)
    (tmp_path / "pool.up").write_text(english.upper())
    flags = "-s en -t up --poolpref pool --test pool.en --budget 40 --strategy 4gram-freq --out out"
    run("priormt", "simulate", *flags.split(), cwd=tmp_path)
    sources, targets = ((tmp_path / f"out/4gram-freq.40.{x}").read_text() for x in ("en", "up"))
    pairs = list(zip(sources.upper().splitlines(), targets.splitlines(), strict=True))
    assert sum(source == target for source, target in pairs) > 0.8 * len(pairs)
