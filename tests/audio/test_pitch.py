import numpy as np
import parselmouth
import pytest
import scipy.signal
import soundfile
from hypothesis import assume, given
from hypothesis import strategies as st

from lowtone.audio.mel import FRAME_SECONDS, centred_frames
from lowtone.audio.pitch import pitch_candidates, track_pitch

RATE = 16_000


def frames_of(samples):
    return np.concatenate(list(centred_frames([samples.astype(np.float32)])))


def track(samples):
    frames = frames_of(samples)
    return track_pitch(pitch_candidates(frames), 10 * np.log10(frames.var(axis=1) + 1e-20))


def harmonics(hertz, lowest=1):
    """A tone with the pitch `hertz` [samples] and harmonics that fall 6 dB an octave."""
    phase = 2 * np.pi * np.cumsum(hertz) / RATE
    return 0.1 * sum(np.sin(k * phase) / k for k in range(lowest, 12))


def cents(found, expected):
    return np.abs(1200 * np.log2(found / expected))


@given(st.floats(65, 590), st.sampled_from([1, 2, 3]))
def test_finds_a_steady_pitch_even_without_its_fundamental(hertz, lowest):
    # The tracker's stated limit. A telephone always leaves a harmonic under 600 Hz.
    assume(hertz * lowest < 800)
    pitch, periodicity = track(harmonics(np.full(8000, hertz), lowest))
    assert cents(pitch[2:-2], hertz).max() < 15
    # A fundamental below the tracked band counts as hum.
    assert periodicity[2:-2].min() > (0.9 if hertz > 110 else 0.6)


def test_follows_a_glide_of_two_octaves_without_delay():
    hertz = 100 * 2 ** np.linspace(0, 2, 2 * RATE)
    pitch, _ = track(harmonics(hertz))
    # A frame's delay would be 38 cents.
    assert cents(pitch[2:-2], hertz[::512][2:-2]).max() < 10


def test_periodicity_is_the_periodic_share_of_the_power():
    tone = np.sin(2 * np.pi * 300 * np.arange(4 * RATE) / RATE)
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(size=len(tone)))
    hertz = np.fft.rfftfreq(len(tone), 1 / RATE)
    noise = np.fft.irfft(spectrum * ((hertz > 150) & (hertz < 600)))
    _, periodicity = track(tone / tone.std() + 0.5 * noise / noise.std())
    assert np.median(periodicity) == pytest.approx(1 / 1.25, abs=0.04)


@pytest.mark.parametrize(
    "samples",
    [np.zeros(RATE), np.full(RATE, 0.3), np.random.default_rng(0).normal(size=RATE), np.ones(1)],
    ids=["silence", "offset", "noise", "one sample"],
)
def test_what_is_no_voice_is_unvoiced(samples):
    pitch, periodicity = track(samples)
    assert not pitch.any()
    assert pitch.dtype == periodicity.dtype == np.float32
    assert np.all((periodicity >= 0) & (periodicity <= 1))


def test_no_frames_give_empty_tracks():
    pitch, periodicity = track_pitch(pitch_candidates(np.zeros((0, 1024), "f4")), np.zeros(0))
    assert pitch.shape == periodicity.shape == (0,)


@pytest.mark.parametrize("mains_hz", [50, 60])
def test_hum_as_loud_as_the_voice_is_ignored(mains_hz):
    voice = np.pad(harmonics(np.full(RATE, 205.0)), (0, RATE))
    pitch, _ = track(voice + 0.1 * np.sin(2 * np.pi * mains_hz * np.arange(2 * RATE) / RATE))
    assert cents(pitch[2:29], 205).max() < 10
    assert not pitch[34:-1].any()


def test_a_moment_of_period_doubling_does_not_drop_the_octave():
    samples = harmonics(np.full(RATE, 200.0))
    samples[7700:8700] += 0.3 * harmonics(np.full(1000, 100.0))
    assert pitch_candidates(frames_of(samples))[16, 0] == pytest.approx(100, rel=0.02)
    assert cents(track(samples)[0][2:-2], 200).max() < 30


@given(st.floats(-80, 80), st.integers(1, 30))
def test_gain_and_block_size_change_nothing(gain_db, block):
    samples = harmonics(np.linspace(110, 180, RATE)) * (np.arange(RATE) % 8000 < 5000)
    samples += np.random.default_rng(1).normal(0, 0.003, RATE)
    frames = frames_of(samples * 10 ** (gain_db / 20))
    blocks = [pitch_candidates(frames[at : at + block]) for at in range(0, len(frames), block)]
    pitch, _ = track_pitch(np.concatenate(blocks), 10 * np.log10(frames.var(axis=1)))
    assert 0.5 < np.mean(pitch > 0) < 0.8
    np.testing.assert_allclose(pitch, track(samples)[0], rtol=1e-3)


def test_agrees_with_praat_on_children_and_adults(shared):
    paths = sorted((shared / "speechocean" / "audio").glob("*/1.opus"))[::12]
    clips = [soundfile.read(path, 6 * RATE)[0] for path in paths]
    reference = []
    for clip in clips:
        praat = parselmouth.Sound(clip, RATE).to_pitch(pitch_floor=60, pitch_ceiling=600)
        times = np.arange(1 + len(clip) // 512) * FRAME_SECONDS
        reference.extend(praat.get_value_at_time(time) for time in times)
    reference = np.nan_to_num(reference)
    band = scipy.signal.butter(4, (300, 3400), "bandpass", fs=RATE, output="sos")
    rng = np.random.default_rng(0)

    for copies in (
        clips,
        [scipy.signal.sosfiltfilt(band, clip) for clip in clips],
        [clip + rng.normal(0, clip.std() / 10**0.5, len(clip)) for clip in clips],
    ):
        pitch = np.concatenate([track(copy)[0] for copy in copies])
        both = (pitch > 0) & (reference > 0)
        assert np.mean((pitch > 0) == (reference > 0)) > 0.9
        assert np.mean(cents(pitch[both], reference[both]) > 300) < 0.03
        assert np.median(cents(pitch[both], reference[both])) < 6
