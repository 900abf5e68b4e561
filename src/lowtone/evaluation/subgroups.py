"""Results for each level of each covariate."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import chdtrc

from lowtone.evaluation.cases import Cases
from lowtone.evaluation.intervals import as_figure, holm, over_repeats
from lowtone.evaluation.metrics import classification_figures
from lowtone.evaluation.ranking import auroc_variance
from lowtone.evaluation.variables import FEWEST_PEOPLE, Variable


def subgroups(variables: Sequence[Variable], repeats: Sequence[Cases]) -> list[dict[str, Any]]:
    """For each covariate: its levels' figures, and a p-value for unequal AUROCs among them."""
    results: list[dict[str, Any]] = []
    for variable in (each for each in variables if not each.family):
        rows = [_level(variable, index, repeats) for index in range(len(variable.levels))]
        levels = [row for row in rows if row]
        results.append({"name": variable.title, "levels": levels, "p_value": _unequal(levels)})
    tested = [result for result in results if result["p_value"] is not None]
    for result, p_value in zip(tested, holm([each["p_value"] for each in tested]), strict=True):
        result["p_value"] = p_value
    return results


def _level(variable: Variable, index: int, repeats: Sequence[Cases]) -> dict[str, Any] | None:
    masks = [variable.level[cases.row] == index for cases in repeats]
    parts = [cases.where(mask) for cases, mask in zip(repeats, masks, strict=True) if mask.any()]
    if not parts:
        return None
    ill = max(cases.count(cases.positive) for cases in parts)
    well = max(cases.count(~cases.positive) for cases in parts)
    sizes = {"auroc": min(ill, well), "sensitivity": ill, "specificity": well}
    each = [classification_figures(cases) for cases in parts]
    return {
        "level": variable.levels[index],
        "people": max(round(cases.weight.sum()) for cases in parts),
        "depressed": ill,
        "controls": well,
        "too_small": min(ill, well) < FEWEST_PEOPLE,
        **{
            name: as_figure(
                over_repeats([found.get(name) for found in each if size >= FEWEST_PEOPLE])
            )
            for name, size in sizes.items()
        },
    }


def _unequal(levels: list[dict[str, Any]]) -> float | None:
    """Cochran's Q. Variances are taken at the common AUROC: their own would favour high ones."""
    judged = [level for level in levels if level["auroc"]["value"] is not None]
    if len(judged) < 2:
        return None
    values = np.array([level["auroc"]["value"] for level in judged])
    sizes = [(level["depressed"], level["controls"]) for level in judged]
    common = float(np.average(values, weights=[ill * well / (ill + well) for ill, well in sizes]))
    variances = np.array([max(auroc_variance(common, *size), 1e-12) for size in sizes])
    return float(chdtrc(len(judged) - 1, np.sum((values - common) ** 2 / variances)))
