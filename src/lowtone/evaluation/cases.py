"""A table of predictions as arrays, one set for each repeat."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from lowtone.errors import LowtoneError

MOST_REPEATS = 1000


@dataclass(frozen=True)
class Cases:
    """One repeat: an entry for each person and visit."""

    # Where each entry stands in the table.
    row: np.ndarray
    # Numbers below `people`, the same in every repeat.
    person: np.ndarray
    people: int
    positive: np.ndarray
    # A person's visits sum to 1, so that every figure is over people.
    weight: np.ndarray
    # Probabilities, else raw scores, else the decisions.
    score: np.ndarray
    probability: np.ndarray | None
    decision: np.ndarray | None
    fold: np.ndarray | None
    # Whether `score` says more than the decisions.
    graded: bool

    def where(self, keep: np.ndarray) -> Self:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        kept: dict[str, Any] = {k: v[keep] for k, v in values.items() if isinstance(v, np.ndarray)}
        kept["weight"] = share_weight(kept["person"])
        return replace(self, **kept)

    def by_person(self, values: np.ndarray) -> np.ndarray:
        """Sum (entries,) into (people,)."""
        return np.bincount(self.person, values, minlength=self.people)

    def count(self, among: np.ndarray) -> int:
        """The people with at least one entry `among`."""
        return int(np.count_nonzero(self.by_person(among)))

    @property
    def has_both(self) -> bool:
        return bool(self.positive.any() and not self.positive.all())

    @property
    def prevalence(self) -> float:
        return float(np.average(self.positive, weights=self.weight))

    @cached_property
    def share_of_people(self) -> float:
        return float(self.weight.sum() / self.people)

    @cached_property
    def cross_validated(self) -> bool:
        return self.fold is not None and bool(np.ptp(self.fold))


def share_weight(person: np.ndarray) -> np.ndarray:
    return 1.0 / np.bincount(person)[person]


def split_repeats(table: pd.DataFrame) -> list[Cases]:
    """Check a table with a row for each speaker, visit and repeat, and split it by repeat."""
    _check(table)
    person, speakers = pd.factorize(table["speaker"].astype(str), sort=True)
    probability, raw = _numbers(table, "probability"), _numbers(table, "raw_score")
    prediction = _numbers(table, "prediction")
    if prediction is None and probability is not None:
        threshold = _numbers(table, "threshold")
        prediction = probability > (0.5 if threshold is None else threshold)
    score = next(values for values in (probability, raw, prediction) if values is not None)
    everything = Cases(
        row=np.arange(len(table)),
        person=person,
        people=len(speakers),
        positive=table["label"].to_numpy(float) == 1,
        weight=share_weight(person),
        score=score,
        probability=probability,
        decision=None if prediction is None else prediction == 1,
        fold=codes(table, "fold") if "fold" in table else None,
        graded=probability is not None or raw is not None,
    )
    repeat = codes(table, "repeat")
    if repeat.max() >= MOST_REPEATS:
        raise LowtoneError(
            f"The predictions have {repeat.max() + 1:,} repeats; the limit is {MOST_REPEATS:,}. "
            "If that column means something else, rename it."
        )
    return [everything.where(repeat == index) for index in range(repeat.max() + 1)]


def codes(table: pd.DataFrame, column: str) -> np.ndarray:
    """A column's values numbered from 0 in their order; all 0 where there is no such column."""
    if column not in table:
        return np.zeros(len(table), dtype=int)
    return pd.factorize(table[column], sort=True, use_na_sentinel=False)[0]


def _numbers(table: pd.DataFrame, column: str) -> np.ndarray | None:
    return table[column].to_numpy(float) if column in table else None


def _check(table: pd.DataFrame) -> None:
    outputs = [name for name in ("probability", "raw_score", "prediction") if name in table]
    if not outputs or "speaker" not in table or "label" not in table or table.empty:
        raise LowtoneError(
            "Predictions need at least one row, with `speaker`, `label`, and `probability` or "
            "`prediction`."
        )
    for name in ("label", *outputs):
        values = pd.to_numeric(table[name], errors="coerce").astype(float)
        if name == "raw_score":
            valid, wanted = values.abs() < np.inf, "a number"
        elif name == "probability":
            valid, wanted = values.between(0, 1), "between 0 and 1"
        else:
            valid, wanted = values.isin([0, 1]), "0 or 1"
        if not valid.all():
            raise LowtoneError(
                f"Every `{name}` must be {wanted}, but one is {table[name][~valid].iloc[0]}."
            )
    if table.duplicated([key for key in ("speaker", "visit", "repeat") if key in table]).any():
        raise LowtoneError(
            "Predictions need one row for each speaker, visit and repeat. `lowtone report` "
            "joins a person's rows for you."
        )
    refuse_shared_people(table)


def refuse_shared_people(table: pd.DataFrame) -> None:
    """A person in two folds of one repeat was scored by a model that had trained on them."""
    if "fold" not in table:
        return
    keys = [table["speaker"], codes(table, "repeat")]
    folds = table.groupby(keys, observed=True)["fold"].nunique()
    shared = folds[folds > 1].index.get_level_values(0).unique()
    if len(shared):
        raise LowtoneError(
            f"Speaker {shared[0]} is in more than one fold ({len(shared)} in all), so the model "
            "was tested on voices that it had trained on, and no figure from it is valid. Make "
            "the folds over people. If these rows are repeats of a cross-validation, number "
            "them in a `repeat` column."
        )
