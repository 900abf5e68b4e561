"""docs/settings.md lists the settings of config.py. To update it, run this file with Python."""

import json
from pathlib import Path

from lowtone.config import Section, Settings
from lowtone.options import resolve

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
HEADER = "| Setting | Default | `paper` | Meaning |\n|---|---|---|---|\n"


def shown(value):
    return "" if value in (None, {}) else f"`{json.dumps(value).strip(chr(34))}`"


def rows(default, paper, prefix=""):
    for name, field in type(default).model_fields.items():
        ours, theirs = getattr(default, name), getattr(paper, name)
        if isinstance(ours, Section):
            yield from rows(ours, theirs, f"{name}.")
        else:
            cells = [f"`{prefix}{name}`", shown(ours), shown(theirs) * (theirs != ours)]
            yield f"| {' | '.join(cells)} | {field.description} |\n"


def current_page():
    table = rows(Settings(), resolve({"preset": "paper"})[0])
    return PAGE.read_text(encoding="utf-8").partition(HEADER)[0] + HEADER + "".join(table)


def test_the_page_is_up_to_date():
    assert PAGE.read_text(encoding="utf-8") == current_page()


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
