"""The paper's methods of retrieval."""

import numpy as np
import pytest

from pss_inference.retrieval import paper


def test_the_papers_fusions_against_a_table_worked_by_hand():
    counts = np.array([[1, 0], [0, 1], [3, 4], [4, 3], [1, 0]], float)
    bags = paper.Bags(counts, np.array([0, 0, 1, 1, 2]))
    assert bags.all_scores("early")[0, 1:] == pytest.approx([1, 0.5**0.5])
    assert bags.all_scores("combmax")[0, 1:] == pytest.approx([0.8, 1])
    # Of 5 pages, the first query page ranks 5, 4, 3 and the second 3, 4, 5.
    assert bags.all_scores("borda")[0, 1:].tolist() == [3 + 4 + 5 + 4, 5 + 3]
