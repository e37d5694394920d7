import pytest
from hypothesis import given
from hypothesis import strategies as st

from priormt.errors import UserError
from priormt.evaluation.hypotheses import parse_hypotheses, read_hypotheses
from priormt.text.codec import one_line

LOG = "2027-01-01 10:00:00 | INFO | fairseq_cli.generate | loading model(s)"
sentences = st.one_of(st.text().map(one_line), st.sampled_from(["", "-1.5", "12", "D-3 [x]"]))


def records(index, *n_best):
    found = [f"{kind}-{index}\t-1.25e-05\t{text}" for text in n_best for kind in "HD"]
    return [f"S-{index}\tsource", f"T-{index}\ttarget", *found, f"P-{index}\t-0.1 -0.2"]


@given(st.lists(st.lists(sentences, min_size=1, max_size=3), min_size=12), st.randoms())
def test_restores_the_order_and_takes_the_best_of_each_list(n_bests, random):
    blocks = [records(index, *n_best) for index, n_best in enumerate(n_bests)] + [[LOG]] * 3
    random.shuffle(blocks)
    lines = [line for block in blocks for line in block]
    assert parse_hypotheses(lines, len(n_bests), "out") == [n_best[0] for n_best in n_bests]


def test_reads_trimmed_lines_and_lines_after_a_progress_bar():
    lines = ["D-0\t-0.5", " 50%|##   | 1/2 [00:01<00:01, wps=9]D-1\t-0.5\tcat"]
    assert parse_hypotheses(lines, 2, "out") == ["", "cat"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (records(0, "a") + records(2, "c"), "missing 1 of .* first id 1"),
        (records(0, "a") + records(1, "b"), "missing 1 of .* first id 2"),
        (records(3, "d"), "4 sentences but the reference has 3"),
        (records(0, "a") * 2, "sentence 0 twice"),
        ([LOG] * 3, "no D- lines"),
        (["a", "b"], "2 lines but the reference has 3"),
    ],
)
def test_refusals(lines, message):
    with pytest.raises(UserError, match=message):
        parse_hypotheses(lines, 3, "out")


def test_notices_undecoded_pieces(tmp_path):
    (tmp_path / "out").write_text("\n".join(records(0, "Ġa Ġcat")))
    with pytest.raises(UserError, match="--user-dir"):
        read_hypotheses(tmp_path / "out", ["a cat"])
