"""Which named voice measures differ between depressed people and controls."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lowtone.evaluation.association import Units, auroc_beyond
from lowtone.evaluation.cases import codes, split_repeats
from lowtone.evaluation.intervals import as_figure, holm
from lowtone.evaluation.ranking import auroc
from lowtone.evaluation.variables import (
    FEWEST_PEOPLE,
    USUAL_COVARIATES,
    find_variables,
    rank_design,
)


def compare_measures(measures: pd.DataFrame, everyone: pd.DataFrame) -> dict[str, Any]:
    """Each measure's medians and AUROC, also allowing for `everyone`'s sex, age and site."""
    from lowtone.audio.measures import MEASURES

    speakers = measures["speaker"].astype(str).to_numpy()
    known = everyone.assign(speaker=everyone["speaker"].astype(str)).groupby("speaker")
    table = known[[name for name in USUAL_COVARIATES if name in everyone]].first()
    table = table.reindex(pd.Index(speakers, name="speaker")).reset_index()
    covariates = [each for each in find_variables(table)[0] if len(each.levels) > 1]
    table = pd.DataFrame({"speaker": speakers, "label": measures["label"].to_numpy()})
    table["visit"] = table.groupby(codes(table, "speaker")).cumcount()
    (everybody,) = split_repeats(table.assign(raw_score=0.0))

    rows: list[dict[str, Any]] = []
    for measure in (each for each in MEASURES if each.key in measures):
        values = measures[measure.key].to_numpy(float)
        measured = np.isfinite(values)
        cases = replace(everybody, score=values).where(measured)
        if min(cases.count(cases.positive), cases.count(~cases.positive)) < FEWEST_PEOPLE:
            continue
        units = Units(table[measured])
        ill, well = units.medians(cases.score)
        columns = [variable.design[measured] for variable in covariates]
        adjusted = auroc_beyond(cases, np.column_stack(columns)) if columns else None
        rows.append(
            {
                "key": measure.key,
                "title": measure.title,
                "unit": measure.unit,
                "group": measure.group,
                "median_depressed": ill,
                "median_control": well,
                "auroc": as_figure(auroc(cases)),
                "auroc_adjusted": as_figure(adjusted),
                "p_value": units.association(rank_design(cases.score)).p_value,
            }
        )
    for row, p_value in zip(rows, holm([row["p_value"] for row in rows]), strict=True):
        row.update(p_value=p_value, differs=p_value < 0.05)
    return {"adjusted_for": [each.title for each in covariates], "measures": rows}
