"""Predictions in; figures, a verdict and a page out."""

import html
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from lowtone.config import EvaluationSettings
from lowtone.evaluation.metrics import estimate
from lowtone.evaluation.study import Study
from lowtone.files import private_folder, write_file


@dataclass(frozen=True)
class Assessment:
    metrics: dict[str, Any]
    verdict: list[str]

    def write(self, folder: Path) -> None:
        private_folder(folder)
        write_file(folder / "metrics.json", json.dumps(self.metrics, indent=2, allow_nan=False))
        write_file(folder / "report.html", html.escape(" ".join(self.verdict)))


def assess(
    predictions: pd.DataFrame,
    settings: EvaluationSettings,
    study: Study | None = None,
    *,
    seed: int = 0,
) -> Assessment:
    metrics = estimate(predictions)
    return Assessment(
        metrics, ["AUROC {value:.2f} ({low:.2f} to {high:.2f}).".format(**metrics["auroc"])]
    )
