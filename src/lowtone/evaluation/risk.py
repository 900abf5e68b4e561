"""Whether the probabilities can be read as risks."""

import math

import numpy as np
from scipy.special import logit

from lowtone.evaluation.cases import Cases
from lowtone.evaluation.intervals import Estimate, bounded, student
from lowtone.evaluation.logistic import fit_logistic, information, sigmoid

# Vote shares of exactly 0 or 1 have no log odds, so they are read as this far from certain.
CERTAINTY_MARGIN = 0.001


def brier(cases: Cases) -> Estimate | None:
    if cases.probability is None:
        return None
    errors = (cases.probability - cases.positive) ** 2
    people = cases.weight.sum()
    value = float(cases.weight @ errors / people)
    return bounded(value, cases.by_person(cases.weight * (errors - value)) / people, people)


def calibration_slope(cases: Cases) -> Estimate | None:
    """1 is ideal, and less is overconfident. Undefined when the groups do not overlap."""
    logits = _log_odds(cases)
    if logits is None:
        return None
    ill, well = logits[cases.positive], logits[~cases.positive]
    if ill.min() >= well.max() or well.min() >= ill.max():
        return None
    return _last_coefficient(cases, np.column_stack([np.ones_like(logits), logits]), 0.0)


def calibration_intercept(cases: Cases) -> Estimate | None:
    """With the slope held at 1. 0 is ideal, and less means that risks are too high overall."""
    logits = _log_odds(cases)
    return None if logits is None else _last_coefficient(cases, np.ones((len(logits), 1)), logits)


def _log_odds(cases: Cases) -> np.ndarray | None:
    if cases.probability is None or not cases.has_both:
        return None
    certain = np.clip(cases.probability, CERTAINTY_MARGIN, 1 - CERTAINTY_MARGIN)
    return logit(np.where(np.isin(cases.probability, (0, 1)), certain, cases.probability))


def _last_coefficient(cases: Cases, design: np.ndarray, offset: np.ndarray | float) -> Estimate:
    """A logistic regression's last coefficient, with a sandwich variance over people."""
    fitted = fit_logistic(design, cases.positive, cases.weight, offset)
    logits = design @ fitted + offset
    risk = sigmoid(logits)
    pull = design @ np.linalg.pinv(information(design, logits, cases.weight))
    leverage = cases.by_person((pull * design).sum(axis=1) * cases.weight * risk * (1 - risk))
    influence = cases.by_person(pull[:, -1] * cases.weight * (cases.positive - risk))
    # A person pulls the fit towards themselves, which hides part of their residual.
    influence /= np.sqrt(np.maximum(1 - leverage, 0.25))
    half = student(cases.weight.sum() - len(fitted)) * math.sqrt(influence @ influence)
    return Estimate(fitted[-1], fitted[-1] - half, fitted[-1] + half, influence[None])
