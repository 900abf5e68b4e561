"""What one recording shows of a voice: series of values for each frame, syllable or pause.

A person's recordings are pooled by joining their series, so nothing is measured across a cut.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lowtone.audio.analysis import Analysis
from lowtone.audio.mel import FRAME_SECONDS, band_edges_hz

Series = dict[str, np.ndarray]

# Codecs and resamplers cut off what lies higher.
BAND_EDGES_HZ = (100, 250, 500, 1000, 2000, 3200, 4500, 7000)
# Loudness leaves out the hiss of consonants, which would fill the dips between syllables.
_LOUDNESS_BANDS = slice(0, BAND_EDGES_HZ.index(3200))

_MASKING_DB = 22
_SOUNDING_BELOW_PEAK_DB = 22
_STRONG_BELOW_PEAK_DB = 15
_SYLLABLE_DIP_DB = 2
_SYLLABLE_REACH_FRAMES = 8
_SHORTEST_PAUSE_SECONDS = 0.25
# A longer gap is more likely someone else's turn, or a change of task, than a hesitation.
_LONGEST_PAUSE_SECONDS = 3.0
_FARTHEST_SEMITONES = 10
_LARGEST_STEP_SEMITONES = 4

_MEL_EDGES_HZ = band_edges_hz()
_MEL_WIDTHS_HZ = (_MEL_EDGES_HZ[2:] - _MEL_EDGES_HZ[:-2]) / 2
# [40, bands]: the hertz that each mel band gives to each of ours.
_BAND_WEIGHTS = _MEL_WIDTHS_HZ[:, None] * (
    np.digitize(_MEL_EDGES_HZ[1:-1], BAND_EDGES_HZ)[:, None] == np.arange(1, len(BAND_EDGES_HZ))
)


def observe(analysis: Analysis) -> Series:
    """Each named series, in the unit of its measures. Empty if there is no voiced speech."""
    if analysis.pitch_hz is None or analysis.periodicity is None:
        raise ValueError("Voice measures need an analysis made with pitch=True.")
    voiced = (analysis.pitch_hz > 0) & analysis.speech
    if not voiced.any():
        return {}
    peak_db = np.percentile(analysis.level_db[voiced], 90)
    strong = voiced & (analysis.level_db > peak_db - _STRONG_BELOW_PEAK_DB)
    # From the first strong frame to the last, so that what surrounds the speech cannot matter.
    first, last = np.flatnonzero(strong)[[0, -1]]
    kept = slice(first, last + 1)
    strong = strong[kept]
    bands = _masked_bands(analysis.mel[kept], strong)
    loudness_db = 10 * np.log10(bands[:, _LOUDNESS_BANDS].sum(axis=1))
    loudness_db -= np.percentile(loudness_db[strong], 90)
    sounding = strong | (analysis.speech[kept] & (loudness_db > -_SOUNDING_BELOW_PEAK_DB))
    voiced = voiced[kept] & sounding

    phrase = _phrases(sounding)
    nuclei = _syllable_nuclei(loudness_db, voiced)
    semitones = 12 * np.log2(np.where(strong, analysis.pitch_hz[kept], np.nan) / 100)
    periodicity = np.clip(analysis.periodicity[kept][strong], 0.01, 0.999)
    loudness_speed = np.diff(loudness_db)[strong[1:] | strong[:-1]] / FRAME_SECONDS
    return {
        **_intonation(semitones, nuclei, phrase),
        **_timing(voiced, nuclei, phrase),
        **_spectrum(10 * np.log10(bands), strong, phrase > 0, voiced),
        "loudness": loudness_db[sounding],
        "stress": loudness_db[nuclei],
        "loudness_rise": loudness_speed[loudness_speed > 0],
        "loudness_fall": -loudness_speed[loudness_speed < 0],
        "voicing": 100.0 * voiced[phrase > 0],
        "harmonicity": 10 * np.log10(periodicity / (1 - periodicity)),
    }


def _masked_bands(mel: np.ndarray, strong: np.ndarray) -> np.ndarray:
    """[frames, 40] to [frames, bands] power, with its noise topped up to one level below speech.

    Detail that a noisier room would hide is then hidden in every recording alike.
    """
    bands = mel @ _BAND_WEIGHTS
    power = bands.sum(axis=1)
    noise = bands[power <= np.percentile(power, 10)].mean(axis=0)
    white = _BAND_WEIGHTS.sum(axis=0) / _MEL_WIDTHS_HZ.sum()
    floor = white * power[strong].mean() * 10 ** (-_MASKING_DB / 10)
    # The lower bound is for dropouts, whose digital silence has no logarithm.
    return np.maximum(bands + np.maximum(floor - noise, 0), floor / 10)


def _runs(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first frame of each run of True, and the frame after its last."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]


def _phrases(sounding: np.ndarray) -> np.ndarray:
    """[frames]: the number of each frame's phrase, counted from 1, or 0 in a pause."""
    starts, ends = _runs(sounding)
    is_pause = (starts[1:] - ends[:-1]) * FRAME_SECONDS >= _SHORTEST_PAUSE_SECONDS
    starts, ends = starts[np.append(True, is_pause)], ends[np.append(is_pause, True)]
    steps = np.zeros(len(sounding) + 1, dtype=int)
    steps[starts] = np.arange(1, len(starts) + 1)
    steps[ends] = -steps[starts]
    return steps.cumsum()[:-1]


def _syllable_nuclei(loudness_db: np.ndarray, voiced: np.ndarray) -> np.ndarray:
    """The frames of voiced loudness peaks with a dip on both sides."""
    reach = _SYLLABLE_REACH_FRAMES
    around = sliding_window_view(np.pad(loudness_db, reach, constant_values=-np.inf), 2 * reach + 1)
    peaks = np.flatnonzero(
        voiced & (loudness_db > around[:, reach - 1]) & (loudness_db >= around[:, reach + 1])
    )
    relative_db = around[peaks] - loudness_db[peaks, None]
    stands_out = np.ones(len(peaks), dtype=bool)
    for side in (relative_db[:, reach - 1 :: -1], relative_db[:, reach + 1 :]):
        # Ripples on one vowel count once: the dip must come before any higher frame.
        before_higher = np.maximum.accumulate(side, axis=1) <= 0
        stands_out &= (before_higher & (side < -_SYLLABLE_DIP_DB)).any(axis=1)
    return peaks[stands_out]


def _intonation(semitones: np.ndarray, nuclei: np.ndarray, phrase: np.ndarray) -> Series:
    """From [frames] of pitch that is NaN where unknown."""
    melody = semitones - np.nanquantile(semitones, 0.5, method="lower")
    # Pitch so far from the speaker's own, or so sudden, is an octave error or creak.
    melody[np.abs(melody) > _FARTHEST_SEMITONES] = np.nan
    steps = np.diff(melody)
    steps[np.abs(steps) > _LARGEST_STEP_SEMITONES] = np.nan
    speed = steps / FRAME_SECONDS
    series = {
        "pitch": semitones,
        "melody": melody,
        "pitch_speed": np.abs(speed),
        "pitch_rise": speed[speed > 0],
        "pitch_fall": -speed[speed < 0],
        "pitch_glide": np.abs(steps[:-2] + steps[1:-1] + steps[2:]),
        "pitch_step": np.abs(np.diff(melody[nuclei]))[np.diff(phrase[nuclei]) == 0],
        "pitch_wobble": np.abs(np.diff(steps)) / 2,
    }
    return {name: values[~np.isnan(values)] for name, values in series.items()}


def _timing(voiced: np.ndarray, nuclei: np.ndarray, phrase: np.ndarray) -> Series:
    pause_starts, pause_ends = _runs(phrase == 0)
    pause_frames = np.minimum(
        pause_ends - pause_starts, round(_LONGEST_PAUSE_SECONDS / FRAME_SECONDS)
    )
    # Each phrase has its pause, though the last one's is not heard. Without it, short recordings
    # would seem more fluent than long ones.
    paused_frames = pause_frames.sum() + pause_frames.sum() // max(len(pause_frames), 1)
    beats = np.zeros(len(phrase))
    beats[nuclei] = 1 / FRAME_SECONDS
    tempo = beats[phrase > 0]
    voiced_starts, voiced_ends = _runs(voiced)
    return {
        "tempo": tempo,
        "rate": np.pad(tempo, (0, paused_frames)),
        "pausing": np.repeat([0.0, 100.0], [len(tempo), paused_frames]),
        "pause_length": pause_frames * FRAME_SECONDS,
        "syllable_length": np.diff(nuclei)[np.diff(phrase[nuclei]) == 0] * FRAME_SECONDS,
        "voiced_length": (voiced_ends - voiced_starts) * FRAME_SECONDS,
    }


def _spectrum(
    bands_db: np.ndarray, strong: np.ndarray, speaking: np.ndarray, voiced: np.ndarray
) -> Series:
    """From [frames, bands]. A shape is a frame's band levels in dB from their own mean."""
    shape_db = bands_db - bands_db.mean(axis=1, keepdims=True)
    by_band = {
        "voiced": shape_db[strong],
        "unvoiced": shape_db[speaking & ~voiced],
        "swing": bands_db[speaking] - bands_db[speaking].mean(axis=0),
    }
    change_db = np.diff(shape_db, axis=0)[strong[1:] & strong[:-1]]
    return {
        f"{kind}_{low_hz}": values[:, band]
        for kind, values in by_band.items()
        for band, low_hz in enumerate(BAND_EDGES_HZ[:-1])
    } | {"spectral_change": np.sqrt(np.square(change_db).mean(axis=1)) / FRAME_SECONDS}
