"""Time and memory of each command on growing amounts of distinct, simulated speech.

    python benchmarks/scale.py --out DIR [--hours 6 60]

A person has three minutes, as in CONVERGE. Memory is the peak, over all of a command's processes,
of what is not a mapped file. It needs Linux, and 150 MB of disk an hour.
"""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from detectors import print_table

from lowtone.data.simulated import simulate_cohort

PEOPLE_AN_HOUR, SECONDS_A_PERSON = 20, 180
# One pass over an hour, in each stage of PIS.
PRETRAINING_STEPS_AN_HOUR = 94


def simulate_hour(folder, hour):
    table = folder / str(hour) / "cohort.csv"
    if not table.exists():
        size = {"people": PEOPLE_AN_HOUR, "seconds": SECONDS_A_PERSON, "recordings": 1}
        simulate_cohort(table.parent, seed=hour, **size)
    rows = pd.read_csv(table)
    return rows.assign(path=[table.parent / path for path in rows["path"]])


def measure(*arguments, cache):
    command = [sys.executable, "-m", "lowtone", *map(str, arguments), "--quiet"]
    began, peak = time.perf_counter(), 0
    environment = os.environ | {"LOWTONE_CACHE": str(cache)}
    running = psutil.Popen(command, stdout=subprocess.DEVNULL, env=environment)
    while running.poll() is None:
        with suppress(psutil.NoSuchProcess):
            used = [each.memory_info() for each in (running, *running.children(recursive=True))]
            peak = max(peak, sum(each.rss - each.shared for each in used))
        time.sleep(0.1)
    if running.returncode:
        sys.exit(f"{command} failed")
    return [f"{time.perf_counter() - began:.0f} s", f"{peak / 1e6:,.0f} MB"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--hours", type=int, nargs="+", default=[6, 60])
    arguments = parser.parse_args()
    out, most, cells = arguments.out.absolute(), max(arguments.hours), {}
    with ProcessPoolExecutor() as pool:
        parts = list(pool.map(simulate_hour, [out / "audio"] * most, range(most)))
    for hours in arguments.hours:
        folder = out / f"{hours}h"
        folder.mkdir()
        rows, table, run = pd.concat(parts[:hours]), folder / "cohort.csv", folder / "run"
        rows.assign(split=np.where(np.arange(len(rows)) % 5, "train", "test")).to_csv(
            table, index=False
        )
        steps = PRETRAINING_STEPS_AN_HOUR * hours
        commands = {
            "`check`": ["check", table],
            "`train`, one split, cold cache": ["train", table, "--out", run],
            "`pretrain`, warm cache": [
                "pretrain",
                table,
                "--steps",
                steps,
                "--out",
                folder / "encoder",
            ],
            "`predict`": ["predict", run, table],
        }
        for name, command in commands.items():
            cells.setdefault(name, []).extend(measure(*command, cache=folder / "cache"))
            print(name, cells[name], file=sys.stderr)
    columns = [f"{hours} h, {what}" for hours in arguments.hours for what in ("time", "memory")]
    print_table("Command", columns, cells)


if __name__ == "__main__":
    main()
