"""Quick versions of benchmarks/statistics_study.py, with room for their own sampling error."""

from functools import partial

import numpy as np
import pytest
from evaluation.simulated_predictions import simulation


@pytest.mark.parametrize(("people", "visits"), [(50, 1), (200, 3)])
def test_intervals_cover_the_truth(people, visits):
    shares = simulation.coverage(partial(simulation.finished_model, visits=visits), people, 250)
    assert 0.93 <= np.mean(list(shares.values())) <= 0.97
    assert min(shares.values()) > 0.9


def test_cross_validation_without_signal_is_covered_and_not_claimed():
    design = partial(simulation.cross_validated, gap=0.0)
    assert simulation.coverage(design, 50, 80)["auroc"] >= 0.9
    assert simulation.claims(design, 50, 60) <= 0.05


@pytest.mark.parametrize("planted", simulation.PLANTED)
def test_planted_shortcuts_are_named(planted):
    assert simulation.naming(planted, 12) > 0.8


def test_clean_cohorts_are_seldom_accused():
    assert simulation.naming(None, 40) <= 0.1


def test_8000_people_are_quick():
    assert simulation.report_seconds(8000) < 15
