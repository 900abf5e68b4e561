"""Time the paper's features from WAV and FLAC beside a soundfile and librosa loop.

    python benchmarks/features.py [--data ../shared/data] [--hours 5] [--threads 2]

The loop may use every core for its matrix products. lowtone also measures each recording's
conditions and fingerprint. The two take turns, and the best round of each is shown.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import librosa
import numpy as np
import soundfile
from threadpoolctl import threadpool_limits

from lowtone.audio.analysis import analyse
from lowtone.audio.decode import decode
from lowtone.audio.source import SAMPLE_RATE, Source

FORMATS = ("wav", "flac")
ROUNDS = 3


def librosa_loop(paths: list[Path]) -> list[np.ndarray]:
    return [
        librosa.feature.melspectrogram(
            y=soundfile.read(path, dtype="float32")[0],
            sr=SAMPLE_RATE,
            n_fft=1024,
            hop_length=512,
            window=np.hanning(1024),
            pad_mode="reflect",
            n_mels=40,
        ).T
        for path in paths
    ]


def lowtone_threads(paths: list[Path], threads: int) -> list[np.ndarray]:
    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda path: analyse(Source(path), pitch=False).mel, paths))


def transcode(corpus: Path, folder: Path, hours: float) -> float:
    """Write 16-bit copies until there are `hours` of them; return their seconds."""
    seconds = 0.0
    for index, path in enumerate(sorted(corpus.rglob("*.opus"))):
        if seconds >= hours * 3600:
            break
        samples = decode(Source(path))
        seconds += len(samples) / SAMPLE_RATE
        for suffix in FORMATS:
            soundfile.write(folder / f"{index}.{suffix}", samples, SAMPLE_RATE)
    return seconds


def timed(work: Callable[[list[Path]], object], paths: list[Path]) -> tuple[float, float]:
    """Wall and CPU seconds."""
    wall, cpu = time.perf_counter(), time.process_time()
    work(paths)
    return time.perf_counter() - wall, time.process_time() - cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--hours", type=float, default=5)
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    rivals = {"librosa": librosa_loop, "lowtone": partial(lowtone_threads, threads=options.threads)}

    with tempfile.TemporaryDirectory() as folder:
        seconds = transcode(options.data / "librispeech", Path(folder), options.hours)
        for suffix in FORMATS:
            paths = sorted(Path(folder).glob(f"*.{suffix}"))
            (expected,), (found,) = (work(paths[:1]) for work in rivals.values())
            np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-9 * expected.max())
            rounds = [[timed(work, paths) for work in rivals.values()] for _ in range(ROUNDS)]
            best = np.min(rounds, axis=0)
            print(f"{suffix}: {seconds / 3600:.1f} h in {len(paths)} files")
            for name, (wall, cpu) in zip(rivals, best, strict=True):
                print(
                    f"  {name}: {wall:.2f} s, {cpu:.2f} s of CPU, {seconds / wall:,.0f}× real time"
                )
            print(f"  ratio: {best[0, 0] / best[1, 0]:.2f}×")


if __name__ == "__main__":
    main()
