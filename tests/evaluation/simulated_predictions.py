"""The simulated cohorts of benchmarks/statistics_study.py, for tests."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd

simulation = SimpleNamespace(
    **runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "statistics_study.py"))
)


def cohort(people=120, planted=None, *, seed=0, **options):
    table = simulation.audited_cohort(np.random.default_rng(seed), people, planted, **options)
    return table.assign(speaker=[f"PT{number:04}" for number in table.speaker])


def from_matrix(true_positive, false_negative, false_positive, true_negative):
    counts = [true_positive, false_negative, false_positive, true_negative]
    return pd.DataFrame(
        {
            "speaker": range(sum(counts)),
            "label": np.repeat([1, 1, 0, 0], counts),
            "prediction": np.repeat([1, 0, 1, 0], counts),
        }
    )
