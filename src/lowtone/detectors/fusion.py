"""From each part's score to one probability and a decision."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from lowtone.data.splits import Labelled
from lowtone.evaluation.calibration import Calibration, fit_calibration

Scores = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Fusion:
    """The mean of the parts' log odds, calibrated again. A part without signal barely counts.

    With no calibration it is the paper's rule: the score is a share of votes, cut at one half.
    """

    parts: dict[str, Calibration]
    whole: Calibration | None

    @classmethod
    def fit(cls, scores: Scores, people: Labelled, target_sensitivity: float | None) -> "Fusion":
        """`scores` come from members that did not train on `people`."""
        parts = {
            name: fit_calibration(values, people.labels, people.speakers)
            for name, values in scores.items()
        }
        whole = fit_calibration(
            _mean_log_odds(parts, scores),
            people.labels,
            people.speakers,
            target_sensitivity=target_sensitivity,
        )
        return cls(parts, whole)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Fusion":
        parts = {name: Calibration(**values) for name, values in stored["parts"].items()}
        return cls(parts, Calibration(**stored["whole"]) if stored["whole"] else None)

    @property
    def threshold(self) -> float:
        return self.whole.threshold if self.whole else 0.5

    def decide(self, scores: Scores) -> dict[str, np.ndarray]:
        """Columns of a predictions table."""
        if self.whole is None:
            (probability,) = scores.values()
        else:
            probability = self.whole.probability(_mean_log_odds(self.parts, scores))
        columns = {
            "probability": probability,
            "prediction": (probability > self.threshold).astype(int),
            "threshold": np.full(len(probability), self.threshold),
        }
        if len(self.parts) > 1:
            for name, calibration in self.parts.items():
                columns[f"probability_{name}"] = calibration.probability(scores[name])
        return columns


VOTES = Fusion({}, None)


def _mean_log_odds(parts: dict[str, Calibration], scores: Scores) -> np.ndarray:
    return np.mean([each.slope * scores[name] + each.intercept for name, each in parts.items()], 0)
