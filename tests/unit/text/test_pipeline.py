from collections import Counter

from priormt.text.pipeline import Lengths


def test_lengths_ignore_a_freak_source_but_cut_no_target():
    lengths = Lengths.of(Counter({(10, 12): 900, (20, 18): 99, (700, 650): 1, (2, 250): 1}))
    assert lengths.usual_source == 20
    assert lengths.longest_output(2) == 250
