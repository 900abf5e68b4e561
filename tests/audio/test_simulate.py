import numpy as np
import parselmouth
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lowtone.audio.simulate import Voice, speak


def heard_by_praat(voice):
    return parselmouth.Sound(speak(voice, 20, np.random.default_rng(0)).astype(float), 16_000)


@pytest.mark.parametrize(("hertz", "spread"), [(110, 1.0), (220, 3.0)])
def test_praat_hears_the_pitch_that_was_asked_for(hertz, spread):
    sound = heard_by_praat(Voice(pitch_hz=hertz, pitch_spread_semitones=spread))
    pitch = sound.to_pitch(0.03).selected_array["frequency"]
    low, middle, high = np.percentile(12 * np.log2(pitch[pitch > 0] / hertz), [16, 50, 84])
    assert abs(middle) < 0.3 * spread
    assert (high - low) / 2 == pytest.approx(spread, rel=0.2)


def test_praat_hears_a_shorter_vocal_tract_as_higher_formants():
    def third_formant(scale):
        formants = heard_by_praat(Voice(formant_scale=scale)).to_formant_burg(0.05, 5, 5500)
        return np.nanmedian([formants.get_value_at_time(3, time) for time in formants.xs()])

    assert third_formant(1.15) / third_formant(1.0) == pytest.approx(1.15, abs=0.06)


@given(st.floats(0, 2), st.floats(70, 400), st.floats(1, 8), st.integers(0, 1000))
def test_any_voice_gives_bounded_samples_of_the_right_length(seconds, hertz, rate, seed):
    voice = Voice(pitch_hz=hertz, syllables_per_second=rate)
    samples = speak(voice, seconds, np.random.default_rng(seed))
    assert samples.shape == (round(seconds * 16_000),)
    assert samples.dtype == np.float32
    assert np.all(np.abs(samples) <= 1)
