import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from priormt.prior.prefix_tree import PrefixTree

corpora = st.lists(st.lists(st.sampled_from([0, 1, 256, 70_000]), max_size=6), min_size=1)


def tree_of(sentences):
    return PrefixTree([np.array(sentence, np.int32) for sentence in sentences])


@given(corpora)
def test_has_one_node_for_each_distinct_prefix(sentences):
    tree = tree_of(sentences)
    assert len(tree) == len({tuple(s[:n]) for s in sentences for n in range(len(s) + 1)})
    for index, sentence in enumerate(sentences):
        path = tree.path(index).tolist()
        assert tree.tokens[path[1:]].tolist() == sentence
        assert tree.ancestors(path[-1]) == path[:-1]


@given(corpora)
def test_ignores_order_and_repeats(sentences):
    first, second = tree_of(sentences), tree_of(sentences[::-1] * 2)
    assert np.array_equal([first.tokens, first.parents], [second.tokens, second.parents])
