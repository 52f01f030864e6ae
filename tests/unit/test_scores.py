from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.decisions import FixedModel, page
from training.evaluation.decisions import Decisions, decide
from training.evaluation.scores import score


def stream(truth, probabilities):
    pages = [(Path("f"), 0 if start else 1) for start in truth]
    return Decisions("s", pages, np.array(probabilities) >= 0.5, np.array(probabilities))


def test_against_a_table_worked_by_hand():
    # True documents: 1-3, 4, 5-8, 9-10. Found: 1-3, 4-7, 8, 9-10.
    truth = [1, 0, 0, 1, 1, 0, 0, 0, 1, 0]
    scores = score([stream(truth, [1, 0, 0, 1, 0.45, 0, 0, 0.75, 1, 0])])
    assert vars(scores) == pytest.approx(
        {
            "pages": 10,
            "documents": 4,
            "errors": 2,
            "accuracy": 0.8,
            "kappa": (0.8 - 0.52) / 0.48,
            "precision": 2 / 3,
            "recall": 2 / 3,
            "f1": 2 / 3,
            "document_f1": 0.5,
            "panoptic_quality": (1 + 3 / 5 + 1) / 4,
            "clean_stacks": 0,
            "calibration_error": (0.55 + 0.75) / 9,
            "brier": (0.55**2 + 0.75**2) / 9,
            "errors_in_least_sure_tenth": 0.5,
        }
    )


def test_stacks_are_runs_of_25_pages():
    found = [1.0] * 80
    found[30] = 0.0
    assert score([stream([1] * 80, found)]).clean_stacks == pytest.approx(2 / 3)


@given(st.lists(st.booleans(), max_size=30))
def test_a_perfect_run_scores_one(rest):
    scores = score([stream([1, *rest], [1, *rest])])
    assert {scores.accuracy, scores.kappa, scores.f1, scores.panoptic_quality} == {1}


def test_decisions_keep_the_probability_of_uncut_pages_and_count_separators():
    kinds = [0.2, 0.3, "blank", 0.7, "separator", 0.1]
    decided = decide(
        FixedModel(), "s", [((Path("f"), i), page(kind)) for i, kind in enumerate(kinds)]
    )
    assert decided.cuts.tolist() == [1, 0, 0, 1, 0, 1]
    assert decided.probabilities.tolist() == [1, 0.3, 0, 0.7, 0, 1]
