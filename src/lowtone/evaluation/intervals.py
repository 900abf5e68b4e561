"""95% intervals from each person's influence on a figure.

The influence is how far a person's weight moves the figure. Summed within a person, it gives a
variance that visits cannot shrink falsely, and the correlation of any two figures on the same
people, all without resampling.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, stdtrit

from lowtone.evaluation.cases import Cases

Z = 1.959963984540054

Figure = dict[str, float | None]


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    # (repeats, people)
    influence: np.ndarray


def as_figure(estimate: Estimate | None) -> Figure:
    """The form in metrics.json, with null for a figure that is undefined."""
    keys = ("value", "low", "high")
    return {key: float(getattr(estimate, key)) if estimate else None for key in keys}


def student(degrees: float) -> float:
    return float(stdtrit(max(degrees, 1.0), 0.975))


def effective_count(weights: np.ndarray) -> float:
    """Kish's number of equally weighted entries."""
    return float(weights.sum() ** 2 / (weights @ weights))


def wilson(share: float, count: float) -> tuple[float, float]:
    pull = Z**2 / count
    centre = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return min(max(centre - half, 0.0), share), max(min(centre + half, 1.0), share)


def proportion(cases: Cases, hits: np.ndarray, among: np.ndarray) -> Estimate | None:
    """The share of `hits` `among` some entries, with Wilson's interval at the effective size."""
    weights = cases.weight * among
    if not weights.any():
        return None
    share = min(float((weights * hits).sum() / weights.sum()), 1.0)
    influence = cases.by_person(weights * (hits - share)) / weights.sum()
    count = effective_count(cases.by_person(weights))
    if 0 < share < 1:
        # Visits add to the people only as far as a person's visits disagree.
        variance = max(float(influence @ influence), 1e-300)
        count = min(share * (1 - share) / variance, effective_count(weights))
    return Estimate(share, *wilson(share, count), influence[None])


def bounded(value: float, influence: np.ndarray, people: float) -> Estimate:
    """A figure in [0, 1], with a t interval on the log odds. `people` are those who drive it."""
    error = math.sqrt(influence @ influence * people / max(people - 1, 1))
    if not 1e-12 < value < 1 - 1e-12 or error < 1e-12:
        value = min(max(value, 0.0), 1.0)
        return Estimate(value, *wilson(value, people), influence[None])
    half = student(people - 1) * error / (value * (1 - value))
    return Estimate(value, expit(logit(value) - half), expit(logit(value) + half), influence[None])


def widen(estimate: Estimate | None, added_variance: float) -> Estimate | None:
    """Add a share to the variance of a figure in [0, 1]."""
    if estimate is None:
        return None
    factor = math.sqrt(1 + added_variance)
    low = max(estimate.value - factor * (estimate.value - estimate.low), 0.0)
    high = min(estimate.value + factor * (estimate.high - estimate.value), 1.0)
    return Estimate(estimate.value, low, high, estimate.influence)


def over_repeats(estimates: Sequence[Estimate | None]) -> Estimate | None:
    """Average the figure and its limits: repeats reuse the people, so they narrow nothing."""
    known = [estimate for estimate in estimates if estimate]
    if not known:
        return None
    value, low, high = np.mean([(each.value, each.low, each.high) for each in known], axis=0)
    return Estimate(value, low, high, np.concatenate([each.influence for each in known]))


def add(first: Estimate, second: Estimate) -> Estimate:
    """The sum of two figures on the same people, by Zou and Donner's recovery of variances."""
    shape = (max(len(first.influence), len(second.influence)), first.influence.shape[1])
    a, b = np.resize(first.influence, shape), np.resize(second.influence, shape)
    norm = math.sqrt(np.vdot(a, a) * np.vdot(b, b))
    correlation = float(np.vdot(a, b)) / norm if norm > 1e-20 else 0.0

    def joined(one: float, other: float) -> float:
        return math.sqrt(max(one**2 + other**2 + 2 * correlation * one * other, 0.0))

    value = first.value + second.value
    below = joined(first.value - first.low, second.value - second.low)
    above = joined(first.high - first.value, second.high - second.value)
    return Estimate(value, value - below, value + above, a + b)


def scale(estimate: Estimate, factor: float) -> Estimate:
    low, high = sorted((estimate.low * factor, estimate.high * factor))
    return Estimate(estimate.value * factor, low, high, estimate.influence * factor)


def difference(first: Estimate | None, second: Estimate | None) -> Estimate | None:
    return add(first, scale(second, -1)) if first and second else None


def midpoint(first: Estimate | None, second: Estimate | None) -> Estimate | None:
    return scale(add(first, second), 0.5) if first and second else None


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust so that the chance of any false finding among them is at most the level."""
    p = np.asarray(p_values, dtype=float)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1.0).tolist()
