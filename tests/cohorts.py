"""Variations on the simulated cohorts, for tests of the workflows."""

import pandas as pd

# Everything in a run but run.json, which also records where the work ran and the rows' numbers.
RESULTS = ("model.safetensors", "predictions.csv", "metrics.json", "report.html", "config.toml")
SUMMARY = {"detector": "summary", "jobs": 1}


def read(table):
    """A simulated cohort with absolute paths."""
    rows = pd.read_csv(table)
    rows["path"] = [str(table.parent / path) for path in rows.path]
    return rows


def rank_in_class(rows):
    """For each row, its speaker's number among the people with the same label."""
    return rows.groupby("label").speaker.transform(lambda ids: pd.factorize(ids)[0])


def saved(rows, folder):
    rows.to_csv(folder / "table.csv", index=False)
    return folder / "table.csv"


def assert_same_run(first, second):
    for name in RESULTS:
        assert (first / name).read_bytes() == (second / name).read_bytes(), name
