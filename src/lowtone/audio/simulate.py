"""A small source-filter voice: glottal pulses and hiss through moving formants.

It babbles consonant-vowel syllables in phrases, with pauses between them. It exists so that the
demo and the tests need no recordings, and is no model of depression.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.fft

from lowtone.audio.source import SAMPLE_RATE

_HOP_SAMPLES = 160
_FFT_SAMPLES = 3 * _HOP_SAMPLES
_BLOCK_FRAMES = 128
_BIN_HZ = np.fft.rfftfreq(_FFT_SAMPLES, 1 / SAMPLE_RATE).astype(np.float32)


@dataclass(frozen=True)
class Voice:
    """How one person sounds and speaks."""

    pitch_hz: float = 120.0
    # The standard deviation of the melody.
    pitch_spread_semitones: float = 2.5
    # While speaking, so without pauses.
    syllables_per_second: float = 4.5
    pause_seconds: float = 0.45
    # 1 is an adult man's vocal tract; a shorter one has higher formants.
    formant_scale: float = 1.0
    # Where the glottal spectrum starts to fall: higher is brighter.
    brightness_hz: float = 200.0
    breathiness: float = 0.05


class _Sound(NamedTuple):
    voicing: float
    hiss: float
    hiss_hz: float
    f1_hz: float
    f2_hz: float
    f3_hz: float


_VOWELS = (
    _Sound(0.8, 0, 3000, 290, 2250, 2950),  # ee
    _Sound(0.9, 0, 3000, 400, 1950, 2550),  # i
    _Sound(1.0, 0, 3000, 530, 1820, 2500),  # e
    _Sound(1.0, 0, 3000, 670, 1680, 2420),  # a
    _Sound(1.0, 0, 3000, 720, 1120, 2450),  # ah
    _Sound(1.0, 0, 3000, 550, 880, 2420),  # aw
    _Sound(0.8, 0, 3000, 320, 920, 2250),  # oo
    _Sound(0.9, 0, 3000, 520, 1400, 2450),  # uh
)
_CONSONANTS = (
    _Sound(0.0, 1.0, 6000, 320, 1600, 2650),  # s
    _Sound(0.0, 1.0, 3200, 300, 1900, 2600),  # sh
    _Sound(0.0, 0.3, 4500, 340, 1100, 2200),  # f
    _Sound(0.0, 0.4, 2200, 300, 1950, 2400),  # k
    _Sound(0.1, 0.0, 3000, 220, 900, 2150),  # b
    _Sound(0.1, 0.1, 4000, 220, 1700, 2650),  # d
    _Sound(0.5, 0.0, 3000, 250, 1100, 2200),  # m
    _Sound(0.5, 0.0, 3000, 250, 1550, 2600),  # n
    _Sound(0.6, 0.0, 3000, 340, 1100, 2850),  # l
    _Sound(0.6, 0.0, 3000, 330, 1100, 1500),  # r
)
_SILENCE = _Sound(0, 0, 3000, 500, 1500, 2500)


def speak(voice: Voice, seconds: float, rng: np.random.Generator) -> np.ndarray:
    """Float32 samples at 16 kHz with a peak of 1, and exact silence in the pauses."""
    samples = round(seconds * SAMPLE_RATE)
    frames = samples // _HOP_SAMPLES + 2
    times, targets = _plan_babble(voice, seconds, rng)
    frame_times = np.arange(frames) * _HOP_SAMPLES / SAMPLE_RATE
    *sounds, melody = (np.interp(frame_times, times, column) for column in targets.T)
    semitones = voice.pitch_spread_semitones * melody + rng.normal(0, 0.1, frames)
    pulses = _glottal_pulses(voice.pitch_hz * 2 ** (semitones / 12))
    noise = rng.random(len(pulses), dtype=np.float32) - 0.5
    speech = _articulate(voice, np.array(sounds, dtype=np.float32), pulses, noise)[:samples]
    return speech / np.abs(speech).max(initial=1e-9)


def _plan_babble(
    voice: Voice, seconds: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Times [n] and the targets to glide between [n, 7]: a sound, then the melody in deviations."""
    now = rng.uniform(0.05, 0.25)
    knots: list[tuple[float, ...]] = [(now, *_SILENCE, 0.0)]
    while now < seconds:
        syllables = int(rng.integers(5, 13))
        for position in np.linspace(0, 1, syllables).tolist():
            length = rng.lognormal(0, 0.2) / voice.syllables_per_second
            accent = min(max(rng.normal(), -2), 2)
            # The melody falls through a phrase, and accented syllables are higher and louder.
            tone = 0.9 * accent + 2 * (0.5 - position)
            glide = rng.normal(0, 0.35)
            consonant = _CONSONANTS[rng.integers(len(_CONSONANTS))]
            vowel = _VOWELS[rng.integers(len(_VOWELS))]
            ending = _VOWELS[rng.integers(len(_VOWELS))]
            loudness = 1.2**accent
            knots += [
                (now + 0.12 * length, *consonant, (knots[-1][-1] + tone - glide) / 2),
                (now + 0.30 * length, *consonant, tone - glide),
                (now + 0.48 * length, loudness * vowel.voicing, *vowel[1:], tone),
                (now + 0.92 * length, 0.7 * loudness, *np.add(vowel, ending)[1:] / 2, tone + glide),
            ]
            now += length
        knots.append((now + 0.05, *_SILENCE, knots[-1][-1]))
        now += 0.05 + voice.pause_seconds * rng.lognormal(0, 0.3)
        knots.append((now, *_SILENCE, 1.0))
    plan = np.array(knots)
    return plan[:, 0], plan[:, 1:]


def _glottal_pulses(pitch_hz: np.ndarray) -> np.ndarray:
    """Pitch [frames] to one impulse a period [frames * hop], of the same power at any pitch."""
    edges = np.arange(len(pitch_hz)) * _HOP_SAMPLES
    cycles = np.cumsum(pitch_hz) * _HOP_SAMPLES / SAMPLE_RATE
    instants = np.interp(np.arange(np.ceil(cycles[0]), cycles[-1]), cycles, edges)
    strength = np.interp(instants, edges, pitch_hz) ** -0.5
    # Rounding an instant to a whole sample would make high voices sound hoarse.
    whole, fraction = instants.astype(int), instants % 1
    pulses = np.zeros(len(pitch_hz) * _HOP_SAMPLES, dtype=np.float32)
    pulses[whole] = strength * (1 - fraction)
    pulses[whole + 1] = strength * fraction
    return pulses


def _articulate(
    voice: Voice, sounds: np.ndarray, pulses: np.ndarray, noise: np.ndarray
) -> np.ndarray:
    """Filter each hop of the sources by its own sound [6, frames], and add up the ringing tails."""
    frames = sounds.shape[1]
    glottis = (pulses + 0.02 * voice.breathiness * noise).reshape(frames, _HOP_SAMPLES)
    turbulence = noise.reshape(frames, _HOP_SAMPLES)
    # Glottal slope and lip radiation together, then the formants that do not move.
    fixed = 1j * _BIN_HZ / (voice.brightness_hz + 1j * _BIN_HZ) ** 2 * voice.brightness_hz
    for formant_hz in (3500, 4500, 5500, 6500):
        fixed /= _antiresonance(formant_hz * voice.formant_scale, formant_hz / 12)

    speech = np.zeros((frames + 2, _HOP_SAMPLES), dtype=np.float32)
    for start in range(0, frames, _BLOCK_FRAMES):
        block = slice(start, start + _BLOCK_FRAMES)
        voicing, hiss, hiss_hz, *formants_hz = sounds[:, block, None]
        tract = np.ones(1, dtype=np.complex64)
        for formant_hz, width_hz in zip(formants_hz, (80, 110, 160), strict=True):
            tract = tract * _antiresonance(formant_hz * voice.formant_scale, width_hz)
        spectrum = scipy.fft.rfft(glottis[block] * voicing, _FFT_SAMPLES) * fixed / tract
        hissing = scipy.fft.rfft(turbulence[block] * hiss, _FFT_SAMPLES) * (5e-7 * _BIN_HZ)
        spectrum += hissing / _antiresonance(hiss_hz, 1500)
        tails = scipy.fft.irfft(spectrum).reshape(-1, 3, _HOP_SAMPLES)
        for delay in range(3):
            speech[start + delay : start + delay + len(tails)] += tails[:, delay]
    return speech.ravel()


_DELAY = np.exp(-2j * np.pi * _BIN_HZ / SAMPLE_RATE).astype(np.complex64)


def _antiresonance(centre_hz: float | np.ndarray, width_hz: float) -> np.ndarray:
    """The reciprocal of a two-pole resonator's response [..., bins], which is 1 at 0 Hz."""
    radius = np.exp(np.float32(-np.pi * width_hz / SAMPLE_RATE))
    feedback = 2 * radius * np.cos(np.float32(2 * np.pi / SAMPLE_RATE) * centre_hz)
    return (1 + (radius * _DELAY) ** 2 - feedback * _DELAY) * (1 / (1 + radius**2 - feedback))
