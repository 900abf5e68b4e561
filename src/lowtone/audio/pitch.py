"""Pitch and voicing: autocorrelation peaks in each frame, then the smoothest path through them.

As in Praat, each autocorrelation is divided by the window's own. The spectrum is cut to the band
where harmonics stand above noise, which also halves the inverse transform.
"""

import numpy as np
import scipy.fft

from lowtone.audio.mel import BIN_HZ, FFT_SIZE
from lowtone.audio.source import SAMPLE_RATE

PITCH_FLOOR_HZ = 60.0
PITCH_CEILING_HZ = 600.0
PEAKS = 4

# Under three periods at the floor: a longer window smears the moving pitch of ordinary speech.
_WINDOW_SAMPLES = 704
_LAG_RATE = SAMPLE_RATE // 2
_SHORTEST_LAG = int(_LAG_RATE / PITCH_CEILING_HZ)
_LONGEST_LAG = int(_LAG_RATE / PITCH_FLOOR_HZ) + 1

# A path's score is the sum of its peaks' heights less these costs.
_VOICING_THRESHOLD = 0.5
_LOW_PITCH_COST_PER_OCTAVE = 0.02
_JUMP_COST_PER_OCTAVE = 0.3
_VOICING_CHANGE_COST = 0.08
_STRAY_COST_PER_OCTAVE = 0.4
_RINGING_COST = 5.0
_CLEAR_PEAK = 0.95
_USUAL_RANGE_OCTAVES = 0.6
_QUIET_BELOW_PEAK_DB = 20.0
_QUIET_COST_PER_DB = 0.04
_HORIZON_FRAMES = 6


def _autocorrelation(power: np.ndarray) -> np.ndarray:
    """Power [..., bins from 0 Hz] to autocorrelation [..., lags]. Lag 0 holds the power's sum."""
    lags = scipy.fft.irfft(power, n=FFT_SIZE * _LAG_RATE // SAMPLE_RATE, norm="forward")
    return lags[..., : _LONGEST_LAG + 2] / 2


_WINDOW = np.pad(np.hanning(_WINDOW_SAMPLES), (FFT_SIZE - _WINDOW_SAMPLES) // 2).astype("f4")
_WINDOW_AUTOCORRELATION = _autocorrelation(np.abs(scipy.fft.rfft(_WINDOW)) ** 2)
_WINDOW_AUTOCORRELATION /= _WINDOW_AUTOCORRELATION[0]
_BIN_HZ = BIN_HZ[BIN_HZ < 2500]
# Mains hum lies below this band, and a voice that low is found by its harmonics. Above the band,
# harmonics are weak and drift apart within a window.
_BAND_WEIGHT = np.interp(_BIN_HZ, [80, 150, 800, 1600, 2500], [0, 1, 1, 0.7, 0]).astype("f4")
# A little of the hum counts against periodicity, or what leaks from it would pass for a voice.
_HUM_WEIGHT = 0.05 * (_BIN_HZ < 80).astype("f4")


def pitch_candidates(frames: np.ndarray) -> np.ndarray:
    """Unwindowed frames [n, 1024] to [n, 2 * PEAKS]: frequencies in Hz, then their periodicity.

    Each frame is treated alone, so a recording may come in blocks of any size.
    """
    # A DC offset would leak through the window into the lowest pitches.
    windowed = frames - frames.mean(axis=1, keepdims=True, dtype=np.float32)
    windowed *= _WINDOW
    spectrum = scipy.fft.rfft(windowed)[:, : len(_BAND_WEIGHT)]
    power = spectrum.real**2 + spectrum.imag**2
    energy = (power * (_BAND_WEIGHT + _HUM_WEIGHT)).sum(axis=1, keepdims=True)
    power *= _BAND_WEIGHT / np.maximum(energy, 1e-30)
    return _highest_peaks(_autocorrelation(power) / _WINDOW_AUTOCORRELATION)


def _highest_peaks(correlation: np.ndarray) -> np.ndarray:
    """The best maxima of [n, lags], refined by parabolas. A missing one has periodicity 0."""
    before, centre, after = (
        correlation[:, _SHORTEST_LAG + shift : _LONGEST_LAG + 1 + shift] for shift in (-1, 0, 1)
    )
    is_peak = (centre > before) & (centre >= after)
    slope = (after - before) / 2
    offset = slope / np.where(is_peak, (centre - before) + (centre - after), np.inf)
    height = np.clip(centre + slope * offset / 2, 0, 1) * is_peak

    lags = np.arange(_SHORTEST_LAG, _LONGEST_LAG + 1, dtype=np.float32)
    # Every multiple of the period is a peak too, so the shortest lag must win a near tie.
    merit = height - _LOW_PITCH_COST_PER_OCTAVE * np.log2(lags)
    rows = np.arange(len(correlation))
    candidates = np.empty((len(rows), 2 * PEAKS), dtype=np.float32)
    for rank in range(PEAKS):
        best = merit.argmax(axis=1)
        merit[rows, best] = -np.inf
        candidates[:, rank] = _LAG_RATE / (lags[best] + offset[rows, best])
        candidates[:, PEAKS + rank] = height[rows, best]
    return candidates


def track_pitch(candidates: np.ndarray, level_db: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A recording's candidates [n, 2 * PEAKS] and levels [n] to pitch in Hz and periodicity [n].

    Pitch is 0 where unvoiced. Periodicity, from 0 to 1, is the autocorrelation at the chosen
    period, or at the best one where unvoiced. Only differences between levels matter.
    """
    if len(candidates) == 0:
        return np.zeros(0, np.float32), np.zeros(0, np.float32)
    hertz, heights = np.split(np.ascontiguousarray(candidates.T, dtype=np.float32), 2)
    octaves = np.log2(hertz / np.float32(PITCH_CEILING_HZ))
    scores = heights + _LOW_PITCH_COST_PER_OCTAVE * octaves

    periodic = heights[0] > _VOICING_THRESHOLD
    if periodic.any():
        # Taken over periodic frames, so that neither long silences nor bangs move it.
        peak_db = np.percentile(level_db[periodic], 98)
        too_quiet_db = np.maximum(peak_db - _QUIET_BELOW_PEAK_DB - level_db, 0)
        scores -= _QUIET_COST_PER_DB * too_quiet_db
        usual = np.median(octaves[0, periodic & (too_quiet_db == 0)])
        below = np.clip(usual - octaves - _USUAL_RANGE_OCTAVES, 0, 0.5)
        above = np.clip(octaves - usual - _USUAL_RANGE_OCTAVES, 0, 0.5)
        # A true high note ties with the octave below it, so any flat cost would fold it down.
        # Only a weak peak is doubted there: it is more often the ringing of a formant.
        shortfall = np.maximum(heights.max(axis=0), _CLEAR_PEAK) - heights
        scores -= _STRAY_COST_PER_OCTAVE * below + _RINGING_COST * above * shortfall

    state = _best_path(scores, octaves)
    voiced = state < PEAKS
    chosen = np.where(voiced, state, 0), np.arange(len(state))
    return hertz[chosen] * voiced, heights[chosen]


def _best_path(scores: np.ndarray, octaves: np.ndarray) -> np.ndarray:
    """For each frame of [PEAKS, n], the peak on the best path through it; PEAKS is unvoiced.

    This is Viterbi's recursion run forwards and backwards, but only a few frames deep and for
    all frames at once: the loop is over the horizon, not over the recording.
    """
    frames = scores.shape[1]
    scores = np.vstack([scores, np.full((1, frames), _VOICING_THRESHOLD, dtype=np.float32)])
    # costs[i, j, t] leads from state i in frame t to state j in frame t + 1.
    costs = np.full((PEAKS + 1, PEAKS + 1, frames - 1), _VOICING_CHANGE_COST, dtype=np.float32)
    costs[PEAKS, PEAKS] = 0
    costs[:PEAKS, :PEAKS] = _JUMP_COST_PER_OCTAVE * np.abs(octaves[:, None, :-1] - octaves[:, 1:])

    past, future = np.zeros_like(scores), np.zeros_like(scores)
    for _ in range(_HORIZON_FRAMES):
        past[:, 1:] = ((past + scores)[:, None, :-1] - costs).max(axis=0)
        future[:, :-1] = ((future + scores)[:, 1:] - costs).max(axis=1)
    return (past + scores + future).argmax(axis=0)
