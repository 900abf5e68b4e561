"""Build the wheel, install it in an empty environment outside the checkout, and run the demo."""

import os
import shutil
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    environment = os.environ | {"LOWTONE_CACHE": str(folder / "cache")}

    def run(*command):
        subprocess.run(command, cwd=folder, env=environment, check=True)

    # From a copy, since files left by an earlier build would hide one that is not packaged.
    leftovers = shutil.ignore_patterns("__pycache__", "*.egg-info")
    source = shutil.copytree(ROOT / "src", folder / "source" / "src", ignore=leftovers)
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, source.parent)
    files = {path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()}
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", source.parent)
    (wheel,) = folder.glob("*.whl")
    if missing := files - set(zipfile.ZipFile(wheel).namelist()):
        sys.exit(f"The wheel lacks {sorted(missing)}")

    venv.create(folder / "env")
    pip = [sys.executable, "-m", "pip", "--python", folder / "env"]
    run(*pip, "install", "--quiet", "--constraint", ROOT / "requirements-dev.txt", wheel)
    run(folder / "env" / "bin" / "lowtone", "--version")
    run(folder / "env" / "bin" / "lowtone", "demo", "--quiet")
