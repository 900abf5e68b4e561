"""A user's table as a Dataset."""

from pathlib import Path

from lowtone.audio.source import Source
from lowtone.config import DataSettings
from lowtone.data.columns import SPLITS, assign_roles, known_names
from lowtone.data.dataset import Dataset, Recording
from lowtone.data.labels import parse_labels
from lowtone.data.sheets import read_columns


def read_table(source, settings: DataSettings, *, labelled: bool) -> Dataset:
    sheet = read_columns(source, known=known_names(settings), sheet=settings.sheet)
    cells = {
        r: sheet.columns[t] for r, t in assign_roles(sheet, settings, labelled=labelled).items()
    }
    base = source.parent.resolve() if isinstance(source, Path) else Path.cwd()
    labels = parse_labels(cells["label"], settings.positive) if labelled else None
    recordings = []
    for i, number in enumerate(sheet.rows):
        row = {role: column[i] for role, column in cells.items()}
        covariates = {
            k: float(row[k]) if k == "age" else row[k] for k in ("sex", "age", "site") if row.get(k)
        }
        recordings.append(
            Recording(
                Source(base / row["path"]),
                row.get("speaker", row["path"]),
                f"row {number}",
                labels[i] if labels else None,
                row.get("visit", ""),
                SPLITS.get(row.get("split", "")),
                row.get("fold"),
                covariates,
            )
        )
    return Dataset(recordings)
