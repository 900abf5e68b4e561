"""Reading tables as people save them, and writing CSV that is safe to open."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from lowtone.data import grids
from lowtone.data.cells import cell_text, column_key, listing, parse_number
from lowtone.errors import LowtoneError
from lowtone.files import write_file

if TYPE_CHECKING:
    import pandas as pd

__all__ = [
    "Sheet",
    "column_key",
    "csv_text",
    "parse_number",
    "read_columns",
    "read_sheet",
    "write_csv",
]

TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"})

_HEADER_ROWS = 100
_DELIMITERS = ",;\t|"

# A spreadsheet set to another separator starts a new cell after these, whatever the quoting.
_CELL_START = r"(?:^|(?<=[;\t\r\n]))"
_FORMULA_AHEAD = r"""(?='*[ "]*[=+\-@])"""
_NEEDS_ESCAPE = re.compile(_CELL_START + _FORMULA_AHEAD)
_ESCAPE = re.compile(_CELL_START + "'" + _FORMULA_AHEAD)


@dataclass(frozen=True)
class Sheet:
    """Columns of stripped text under their headers as written."""

    name: str
    # The number that the user sees beside each row.
    rows: list[int]
    columns: dict[str, list[str]]


def read_sheet(
    source: Path | pd.DataFrame, *, known: Collection[str], sheet: str | None = None
) -> pd.DataFrame:
    """A table as stripped text, "" where blank, indexed by the row numbers that the user sees.

    The header is the row that has most of the `known` names. Headers stay as written: compare
    them through `column_key`. Empty rows and unnamed columns are left out.
    """
    import pandas as pd

    table = read_columns(source, known=known, sheet=sheet)
    return pd.DataFrame(table.columns, index=table.rows, dtype=object)


def read_columns(
    source: Path | pd.DataFrame, *, known: Collection[str], sheet: str | None = None
) -> Sheet:
    """`read_sheet` without the cost of importing pandas."""
    keys = {column_key(name) for name in known}
    if not isinstance(source, str | Path):
        return _from_frame(source, keys)
    name = str(source)
    content = grids.read_bytes(Path(source))
    if not grids.is_workbook(content):
        return parse_columns(grids.decode_text(content, name), name, known=keys)
    worksheets = grids.workbook_grids(content, name, sheet)
    counts = {title: _find_header(grid, keys)[0] for title, grid in worksheets.items()}
    enough = min(2, max(counts.values()))
    titles = [title for title, count in counts.items() if count >= enough]
    if enough and len(titles) > 1:
        raise LowtoneError(
            f"{name} has several worksheets that could be the table: {listing(titles)}. "
            "Choose one with --set data.sheet=NAME."
        )
    return _from_grid(worksheets[titles[0]], name, keys)


def parse_columns(
    text: str, name: str, *, known: Collection[str], line_a_row: bool = False
) -> Sheet:
    """A table from delimited text. The delimiter is the one that reveals most `known` names."""
    keys = {column_key(column) for column in known}
    grids.check_size(name, max(text.count("\n"), text.count("\r")))
    grids.check_size(name, 1, max(map(text.count, _DELIMITERS)))
    split = partial(grids.text_rows, name=name, line_a_row=line_a_row)
    opening = text[:1_000_000]

    def fit(delimiter: str) -> tuple[int, int]:
        rows: grids.Grid = []
        with suppress(LowtoneError):
            for row in islice(split(opening, delimiter), _HEADER_ROWS):
                rows.append(row)
        count, position = _find_header(rows, keys)
        return count, len(rows[position]) if rows else 0

    delimiter = max(_DELIMITERS, key=fit)
    return _from_grid(list(split(text, delimiter)), name, keys)


def _find_header(grid: grids.Grid, keys: set[str]) -> tuple[int, int]:
    """How many known names the best row has, and its position."""
    fits = [
        (len(keys.intersection(map(column_key, row))), min(2, sum(map(bool, row))))
        for row in grid[:_HEADER_ROWS]
    ]
    best = max(fits, default=None)
    return (0, 0) if best is None else (best[0], fits.index(best))


def _from_grid(grid: grids.Grid, name: str, keys: set[str]) -> Sheet:
    if not any(map(any, grid)):
        raise LowtoneError(f"{name} is empty. Give a table with a header and a row a recording.")
    _, position = _find_header(grid, keys)
    return _assemble(name, grid[position], enumerate(grid[position + 1 :], position + 2), keys)


def _from_frame(frame: pd.DataFrame, keys: set[str]) -> Sheet:
    name = "The DataFrame"
    grids.check_size(name, len(frame) + 1, frame.shape[1])
    numbered = frame.index.dtype.kind in "iu" and frame.index.is_unique
    numbers = frame.index.tolist() if numbered else range(len(frame))
    if levels := [level for level in frame.index.names if level and level not in frame.columns]:
        frame = frame.reset_index(levels)
    cells = frame.astype(object).where(frame.notna(), "").to_numpy().tolist()
    rows = ([cell_text(cell) for cell in row] for row in cells)
    header = [cell_text(column) for column in frame.columns]
    return _assemble(name, header, zip(numbers, rows, strict=True), keys)


def _assemble(
    name: str, header: list[str], body: Iterable[tuple[int, list[str]]], keys: set[str]
) -> Sheet:
    # Tables that were pasted together repeat their header.
    kept = [(number, row) for number, row in body if any(row) and row != header]
    width = len(header)
    grids.check_size(name, len(kept) + 1, width)
    if wide := [str(number) for number, row in kept if any(row[width:])]:
        raise LowtoneError(
            f"{name}, row {', '.join(wide[:12])}: there are more cells than the {width} in the "
            f"header ({listing(header)}). Put quotes around cells that hold the separator, such "
            "as decimal commas, or name every column."
        )
    columns: dict[str, list[str]] = {}
    seen: Counter[str] = Counter()
    for index, title in enumerate(map(_unescape, header)):
        if not title:
            continue
        cells = [_unescape(row[index]) if index < len(row) else "" for _, row in kept]
        key = column_key(title) or title
        seen[key] += 1
        if seen[key] > 1 and key in keys:
            if cells == next(old for each, old in columns.items() if column_key(each) == key):
                continue
            raise LowtoneError(f"{name} has two columns named {title!r}. Rename or delete one.")
        columns[f"{title} ({seen[key]})" if title in columns else title] = cells
    return Sheet(name, [number for number, _ in kept], columns)


def _unescape(text: str) -> str:
    return _ESCAPE.sub("", text) if "'" in text else text


def _escape(value: object) -> str:
    text = str(value)
    return text if parse_number(text) is not None else _NEEDS_ESCAPE.sub("'", text)


def csv_text(frame: pd.DataFrame) -> str:
    """CSV without the index. Text that a spreadsheet would run is put behind an apostrophe."""
    cells = frame.astype(object).where(frame.notna(), "").to_numpy().tolist()
    lines = []
    for row in [list(frame.columns), *cells]:
        # The writer quotes only the line ends in its own terminator, so it is given both.
        line = io.StringIO()
        csv.writer(line, lineterminator="\r\n").writerow(map(_escape, row))
        lines.append(line.getvalue()[:-2] + "\n")
    return "".join(lines)


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    write_file(path, csv_text(frame))
