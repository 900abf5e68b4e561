"""The figures of a table of predictions, over people, each with a 95% interval."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from lowtone.evaluation import ranking, risk
from lowtone.evaluation.cases import Cases, split_repeats
from lowtone.evaluation.intervals import (
    Estimate,
    Figure,
    add,
    as_figure,
    midpoint,
    over_repeats,
    proportion,
    scale,
    widen,
)

TITLES = {
    "auroc": "AUROC",
    "average_precision": "Average precision",
    "macro_f1": "Macro F1",
    "f1_depressed": "F1, depressed",
    "f1_control": "F1, controls",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "balanced_accuracy": "Balanced accuracy",
    "accuracy": "Accuracy",
    "brier": "Brier score",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
}
_OF_DEPRESSED = ("average_precision", "f1_depressed", "sensitivity", "ppv")
_OF_CONTROLS = ("f1_control", "specificity", "npv")

Estimates = dict[str, Estimate | None]


def estimate(predictions: pd.DataFrame) -> dict[str, Figure]:
    """Each figure in `TITLES` as `{"value", "low", "high"}`, with None where it is undefined.

    The intervals are computed, not resampled, so they need no seed.
    """
    found = estimate_repeats(split_repeats(predictions))
    return {name: as_figure(figure) for name, figure in found.items()}


def estimate_repeats(repeats: Sequence[Cases]) -> Estimates:
    each = [{**classification_figures(cases), **risk_figures(cases)} for cases in repeats]
    return {name: over_repeats([figures.get(name) for figures in each]) for name in TITLES}


def risk_figures(cases: Cases) -> Estimates:
    return {
        "brier": risk.brier(cases),
        "calibration_slope": risk.calibration_slope(cases),
        "calibration_intercept": risk.calibration_intercept(cases),
    }


def classification_figures(cases: Cases) -> Estimates:
    area = ranking.auroc(cases)
    found = _decision_figures(cases)
    if cases.graded:
        found["average_precision"] = ranking.average_precision(cases)
    # Cutting scores into decisions keeps about three quarters of the variance that training adds.
    # Of that, a figure about one group takes the other group's share.
    added = 0.75 * ranking.training_variance(cases, area.value) if area else 0.0
    shares = dict.fromkeys(_OF_DEPRESSED, 1 - cases.prevalence)
    shares |= dict.fromkeys(_OF_CONTROLS, cases.prevalence)
    found = {name: widen(each, added * shares.get(name, 1)) for name, each in found.items()}
    return found | {"auroc": area if cases.graded else None}


def _decision_figures(cases: Cases) -> Estimates:
    if cases.decision is None:
        return {}
    ill, flagged = cases.positive, cases.decision
    right = ill == flagged
    sensitivity, specificity = proportion(cases, right, ill), proportion(cases, right, ~ill)
    f1_depressed = _f1(proportion(cases, right, ill | flagged)) if ill.any() else None
    f1_control = _f1(proportion(cases, right, ~ill | ~flagged)) if not ill.all() else None
    return {
        "macro_f1": midpoint(f1_depressed, f1_control),
        "f1_depressed": f1_depressed,
        "f1_control": f1_control,
        "sensitivity": sensitivity,
        "specificity": specificity,
        "ppv": proportion(cases, right, flagged),
        "npv": proportion(cases, right, ~flagged),
        "balanced_accuracy": midpoint(sensitivity, specificity),
        "accuracy": proportion(cases, right, np.ones_like(ill)),
    }


def _f1(jaccard: Estimate | None) -> Estimate | None:
    """F1 rises with TP / (TP + FP + FN), a plain proportion, so it inherits that interval."""
    if jaccard is None:
        return None
    value, low, high = (2 * j / (1 + j) for j in (jaccard.value, jaccard.low, jaccard.high))
    return Estimate(value, low, high, jaccard.influence * 2 / (1 + jaccard.value) ** 2)


def at_prevalence(found: Estimates, prevalence: float) -> Estimates:
    """PPV and NPV by Bayes' rule, where `prevalence` of the people are depressed."""
    sensitivity, specificity = found["sensitivity"], found["specificity"]
    if sensitivity is None or specificity is None:
        return {"ppv": None, "npv": None}
    return {
        "ppv": _predictive_value(sensitivity, specificity, prevalence),
        "npv": _predictive_value(specificity, sensitivity, 1 - prevalence),
    }


def _predictive_value(own: Estimate, other: Estimate, prior: float) -> Estimate | None:
    """From the shares of a call's own group and of the other group that are called rightly."""
    hit, false = own.value, 1 - other.value
    if hit + false == 0:
        return None
    # The likelihood ratio's limits are the ratios r at which the interval of hit - r × false
    # just reaches 0. This holds even when nobody is called falsely.
    wrong = Estimate(false, 1 - other.high, 1 - other.low, -other.influence)
    limits = []
    for side in ("low", "high"):
        least, most = -30.0, 30.0
        for _ in range(40):
            middle = (least + most) / 2
            above = getattr(add(own, scale(wrong, -math.exp(middle))), side) > 0
            least, most = (middle, most) if above else (least, middle)
        limits.append(float(expit(logit(prior) + middle)))
    value = prior * hit / (prior * hit + (1 - prior) * false)
    influence = false * own.influence - hit * wrong.influence
    influence *= prior * (1 - prior) / (prior * hit + (1 - prior) * false) ** 2
    return Estimate(value, min(limits[0], value), max(limits[1], value), influence)


def baselines(prevalence: float) -> dict[str, dict[str, float | None]]:
    """What three detectors that hear nothing score, from their expected confusion matrices."""
    scores = {}
    for name, rate in (("always_no", 0.0), ("always_yes", 1.0), ("coin", 0.5)):
        ill, well = prevalence, 1 - prevalence
        f1_depressed = 2 * ill * rate / (ill + rate) if rate > 0 else 0.0
        f1_control = 2 * well * (1 - rate) / (well + 1 - rate) if rate < 1 else 0.0
        scores[name] = {
            "auroc": 0.5,
            "average_precision": ill,
            "macro_f1": (f1_depressed + f1_control) / 2,
            "f1_depressed": f1_depressed,
            "f1_control": f1_control,
            "sensitivity": rate,
            "specificity": 1 - rate,
            "ppv": ill if rate > 0 else None,
            "npv": well if rate < 1 else None,
            "balanced_accuracy": 0.5,
            "accuracy": ill * rate + well * (1 - rate),
            "brier": ill * (1 - rate) ** 2 + well * rate**2,
        }
    return scores


def confusion(repeats: Sequence[Cases]) -> dict[str, float] | None:
    """People in each cell: a mean over visits and repeats, so not always whole."""
    cells = np.zeros(4)
    for cases in repeats:
        if cases.decision is None:
            return None
        cells += np.bincount(2 * cases.positive + cases.decision, cases.weight, minlength=4)
    names = ("true_negative", "false_positive", "false_negative", "true_positive")
    return dict(zip(names, np.round(cells / len(repeats), 6).tolist(), strict=True))
