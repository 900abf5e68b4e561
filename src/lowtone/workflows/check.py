"""What is in the data and what is wrong with it. Nothing is written, not even the cache."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from lowtone.data.cohort import examine
from lowtone.data.dataset import Problem
from lowtone.data.load import has_labels, load_dataset
from lowtone.data.splits import CLASSES, Labelled, plan_training
from lowtone.errors import LowtoneError
from lowtone.jobs import Workers
from lowtone.options import Options, resolve
from lowtone.progress import duration

if TYPE_CHECKING:
    import pandas as pd

_SEVERITIES = ("error", "unusable", "warning")


@dataclass(frozen=True)
class Findings:
    """The counts are of what is usable."""

    layout: str
    speakers: int
    recordings: int
    seconds: float
    # People in each class and split, where the data has them.
    classes: dict[str, int]
    splits: dict[str, int]
    label_rule: str
    # How `train` would estimate performance, if it could.
    design: str | None
    corrections: list[str]
    problems: list[Problem]

    @property
    def ready(self) -> bool:
        return all(problem.severity == "warning" for problem in self.problems)

    def lines(self) -> Iterator[str]:
        yield (
            f"Usable in this {self.layout}: {self.speakers} speakers, {self.recordings} "
            f"recordings, {duration(self.seconds)}."
        )
        for title, counts in (("People", self.classes), ("Splits", self.splits)):
            if counts:
                yield f"{title}: {', '.join(f'{n} {name}' for name, n in counts.items())}."
        if self.label_rule:
            yield f"Counted as depressed: {self.label_rule}."
        if self.design:
            yield f"`train` would estimate performance by {self.design}."
        if not self.classes:
            yield "There are no labels, so it serves `pretrain` and `predict` but not `train`."
        yield from (f"note: {text}" for text in self.corrections)
        yield from (f"{problem.severity}: {problem}" for problem in self.problems)
        if stopping := sum(problem.severity != "warning" for problem in self.problems):
            yield f"Problems to mend before training: {stopping}."
        else:
            yield "Nothing stops training."

    def __repr__(self) -> str:
        return "\n".join(self.lines())


def check(
    data: str | Path | pd.DataFrame, *, folds: int | None = None, **options: Unpack[Options]
) -> Findings:
    """Read all of `data` and list every problem, each with its place and remedy."""
    settings, progress = resolve(options, {"evaluation.folds": folds})
    labelled = has_labels(data, settings.data)
    dataset = load_dataset(data, settings.data, labelled=labelled)
    with Workers(settings.compute) as workers:
        cohort = examine(dataset, workers, progress, cache=None)
    cases = [case.first for case in cohort.cases]
    problems, classes, design = list(cohort.dataset.problems), {}, None
    if labelled:
        classes = dict(zip(CLASSES, Labelled.of(cases).people_by_class(), strict=True))
        try:
            design = plan_training(cases, settings).design
        except LowtoneError as error:
            message, _, remedy = f"{error} ".partition(". ")
            problems.append(Problem("error", "design", "the cohort", f"{message}.", remedy.strip()))
    splits = Counter(split for _, split in {(c.speaker, c.split) for c in cases} if split)
    return Findings(
        layout=dataset.layout,
        speakers=cohort.people,
        recordings=len(cohort.recordings),
        seconds=round(cohort.seconds, 3),
        classes=classes,
        splits={name: splits[name] for name in sorted(splits)},
        label_rule=dataset.label_rule,
        design=design,
        corrections=dataset.corrections,
        problems=sorted(problems, key=lambda problem: _SEVERITIES.index(problem.severity)),
    )
