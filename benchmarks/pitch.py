"""Compare the pitch track with Praat's.

    python benchmarks/pitch.py [--data ../shared/data] [--files 30]

The reference is always Praat on the clean speech. Praat is a second opinion, not the truth, so
each degraded row also shows how well Praat agrees with its own clean track.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import parselmouth
import scipy.signal
import soundfile

from lowtone.audio.mel import FRAME_SECONDS, HOP, centred_frames
from lowtone.audio.pitch import PITCH_CEILING_HZ, PITCH_FLOOR_HZ, pitch_candidates, track_pitch
from lowtone.audio.source import SAMPLE_RATE

CLIP_SECONDS = 12


def lowtone_pitch(samples: np.ndarray) -> np.ndarray:
    """Hz every 32 ms, 0 where unvoiced. Framing and levels are included, for a fair timing."""
    blocks = list(centred_frames([samples]))
    candidates = np.concatenate([pitch_candidates(frames) for frames in blocks])
    energy = np.concatenate([np.einsum("ij,ij->i", frames, frames) for frames in blocks])
    return track_pitch(candidates, 10 * np.log10(energy + 1e-12))[0]


def run_praat(samples: np.ndarray, step_seconds: float | None = FRAME_SECONDS) -> parselmouth.Pitch:
    """Praat's `to_pitch` over the same range. Without a step it takes its default, 12.5 ms."""
    sound = parselmouth.Sound(samples.astype(np.float64), SAMPLE_RATE)
    return sound.to_pitch(step_seconds, PITCH_FLOOR_HZ, PITCH_CEILING_HZ)


def praat_pitch(samples: np.ndarray) -> np.ndarray:
    """Praat's track at its default step, read off at the times of our frames."""
    pitch = run_praat(samples, None)
    times = np.arange(1 + len(samples) // HOP) * FRAME_SECONDS
    return np.nan_to_num([pitch.get_value_at_time(seconds) for seconds in times])


def telephone(samples: np.ndarray) -> np.ndarray:
    """Keep 300-3,400 Hz, which removes the fundamental of most voices."""
    band = scipy.signal.butter(4, (300, 3400), "bandpass", fs=SAMPLE_RATE, output="sos")
    return scipy.signal.sosfiltfilt(band, samples).astype(np.float32)


def with_noise(samples: np.ndarray, snr_db: float) -> np.ndarray:
    noise = np.random.default_rng(len(samples)).standard_normal(len(samples), dtype=np.float32)
    return samples + noise * samples.std() * 10 ** (-snr_db / 20)


CONDITIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "clean": lambda samples: samples,
    "telephone": telephone,
    "20 dB SNR": lambda samples: with_noise(samples, 20),
    "10 dB SNR": lambda samples: with_noise(samples, 10),
}


def agreement(pitch_hz: np.ndarray, reference_hz: np.ndarray) -> dict[str, float]:
    """Gross errors (over 20% off) and the median difference count frames that both call voiced."""
    both = (pitch_hz > 0) & (reference_hz > 0)
    ratio = pitch_hz[both] / reference_hz[both]
    return {
        "gross %": 100 * np.mean(np.abs(ratio - 1) > 0.2),
        "voicing %": 100 * np.mean((pitch_hz > 0) == (reference_hz > 0)),
        "cents": np.median(np.abs(1200 * np.log2(ratio))),
    }


def load_speech(data: Path, files: int) -> dict[str, list[np.ndarray]]:
    """The start of one recording from each of `files` people, for three kinds of speaker."""
    people = pd.read_csv(data / "speechocean" / "cohort.csv").drop_duplicates("speaker")
    paths = {
        "audiobooks": sorted((data / "librispeech" / "train-clean-100").rglob("*.opus")),
        "adults": [data / "speechocean" / path for path in people.path[people.label == 0]],
        "children": [data / "speechocean" / path for path in people.path[people.label == 1]],
    }
    return {
        kind: [
            soundfile.read(path, CLIP_SECONDS * SAMPLE_RATE, dtype="float32")[0]
            for path in found[:files]
        ]
        for kind, found in paths.items()
    }


def agreement_table(speech: dict[str, list[np.ndarray]]) -> pd.DataFrame:
    rows = {}
    for kind, clips in speech.items():
        reference = np.concatenate([praat_pitch(clip) for clip in clips])
        for condition, degrade in CONDITIONS.items():
            copies = [degrade(clip) for clip in clips]
            row = agreement(np.concatenate([lowtone_pitch(copy) for copy in copies]), reference)
            if condition != "clean":
                own = agreement(np.concatenate([praat_pitch(copy) for copy in copies]), reference)
                row |= {f"Praat {name}": value for name, value in own.items()}
            rows[kind, condition] = row
    return pd.DataFrame(rows).T


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare the pitch track with Praat's.")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--files", type=int, default=30, help="people of each kind")
    arguments = parser.parse_args()
    speech = load_speech(arguments.data, arguments.files)
    print(agreement_table(speech).to_string(float_format="%.1f", na_rep=""))


if __name__ == "__main__":
    main()
