"""Peak memory of `lowtone predict` on one long 48 kHz stereo recording.

python benchmarks/long_recording.py RUN [--hours 3]
"""

import argparse
import json
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
import soxr

from lowtone.audio.source import SAMPLE_RATE
from lowtone.data.simulated import simulate_cohort

RATE = 48_000


def write_recording(folder: Path, hours: float) -> Path:
    """One simulated minute over and over, a little quieter on the right."""
    simulate_cohort(folder, people=1, recordings=1, seconds=60)
    minute = soxr.resample(soundfile.read(next(folder.rglob("*.wav")))[0], SAMPLE_RATE, RATE)
    stereo = (np.column_stack([minute, 0.8 * minute]) * 2**15).astype(np.int16)
    with soundfile.SoundFile(folder / "long.wav", "w", RATE, 2, format="RF64") as file:
        for _ in range(round(60 * hours)):
            file.write(stereo)
    return folder / "long.wav"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--hours", type=float, default=3)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        recording = write_recording(Path(folder), arguments.hours)
        file_bytes = recording.stat().st_size
        command = [sys.executable, "-m", "lowtone", "predict", arguments.model, str(recording)]
        (row,) = json.loads(subprocess.check_output([*command, "--json", "--quiet"]))
    if row["probability"] is None:
        sys.exit(f"The recording was declined: {row['reason']}")
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak_bytes = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(
        f"{arguments.hours:g} h, a file of {file_bytes / 1e9:.1f} GB: peak memory "
        f"{peak_bytes / 1e6:.0f} MB, CPU time {used.ru_utime + used.ru_stime:.0f} s"
    )


if __name__ == "__main__":
    main()
