from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lowtone.audio.analysis import analyse
from lowtone.audio.measures import MEASURES, measure_voice
from lowtone.audio.simulate import Voice, speak

RATE = 16_000
KEYS = [measure.key for measure in MEASURES]
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def named(analyses):
    return dict(zip(KEYS, measure_voice(analyses), strict=True))


def measured(*recordings):
    return named([analyse(samples.astype(np.float32), pitch=True) for samples in recordings])


def babble(seconds=20, seed=0, **voice):
    rng = np.random.default_rng(seed)
    samples = 0.3 * speak(Voice(**voice), seconds, rng)
    return samples + rng.normal(0, 1e-4, len(samples))


def chant(phrases):
    """Phrases of 2 s and pauses of 1 s, with 4 syllables/s, falling 3 semitones/s around 200 Hz."""
    time = np.arange(3 * phrases * RATE) / RATE % 3
    phase = 2 * np.pi * np.cumsum(200 * 2 ** (3 * (1 - time) / 12)) / RATE
    envelope = (0.6 - 0.4 * np.cos(2 * np.pi * 4 * time)) * (time < 2)
    return 0.1 * envelope * sum(np.sin(k * phase) / k for k in range(1, 12))


def test_each_measure_has_its_own_key_and_title():
    assert len(set(KEYS)) == len({measure.title for measure in MEASURES}) == len(MEASURES)


@pytest.mark.parametrize("phrases", [3, 20])
def test_a_known_melody_and_rhythm_are_read_back_at_any_length(phrases):
    expected = {
        "pitch_level": 12,
        "pitch_spread": 6 / 12**0.5,
        "pitch_range": 0.8 * 6,
        "pitch_core_range": 0.5 * 6,
        "pitch_speed": 3,
        "pitch_fall": 3,
        "pitch_glide": 3 * 0.096,
        "pitch_step": 3 / 4,
        "speech_rate": 8 / 3,
        "articulation_rate": 4,
        "syllable_length": 1 / 4,
        "voiced_length": 2,
        "pause_share": 100 / 3,
        "pause_length": 1,
        "voiced_share": 100,
    }
    values = measured(chant(phrases))
    assert {key: values[key] for key in expected} == pytest.approx(expected, rel=0.06)


def test_a_flatter_slower_voice_reads_so():
    lively = measured(babble(60, pitch_spread_semitones=3, syllables_per_second=5.5))
    flat = measured(babble(60, pitch_spread_semitones=1.5, syllables_per_second=3.5))
    assert [lively["pitch_spread"], flat["pitch_spread"]] == pytest.approx([3, 1.5], rel=0.1)
    rates = [lively["articulation_rate"], flat["articulation_rate"]]
    assert rates == pytest.approx([5.5, 3.5], rel=0.15)


def test_a_boost_to_one_band_shows_in_that_band():
    samples = babble()
    hertz = np.fft.rfftfreq(len(samples), 1 / RATE)
    boosted = np.fft.irfft(np.fft.rfft(samples) * np.where((hertz > 1000) & (hertz < 2000), 2, 1))
    before, after = measured(samples), measured(boosted)
    change = {key: after[key] - before[key] for key in KEYS}
    assert change["voiced_1000"] - change["voiced_250"] == pytest.approx(6, abs=1.2)


@given(st.floats(-40, 10))
def test_gain_changes_nothing(gain_db):
    samples = babble(8)
    assert measured(samples * 10 ** (gain_db / 20)) == pytest.approx(measured(samples), rel=0.01)


def test_silence_around_the_speech_changes_nothing():
    samples = np.pad(babble(), 1024)
    assert measured(np.pad(samples, 512 * 300)) == pytest.approx(measured(samples), rel=0.01)


def test_saying_it_all_twice_or_adding_an_empty_recording_changes_nothing():
    samples = babble()
    twice = measured(samples, np.zeros(RATE), samples)
    assert twice == pytest.approx(measured(samples), rel=0.02, abs=0.01)


def test_noise_at_20_db_moves_little():
    samples = babble(40)
    noise = np.random.default_rng(1).normal(0, samples.std() / 10, len(samples))
    clean, noisy = measured(samples), measured(samples + noise)
    for measure in MEASURES:
        tolerance = {"abs": 0.7} if measure.unit == "dB" else {"rel": 0.08}
        assert noisy[measure.key] == pytest.approx(clean[measure.key], **tolerance), measure.key


def test_octave_errors_barely_move_the_pitch_measures():
    analysis = analyse(babble(40).astype(np.float32), pitch=True)
    slips = np.random.default_rng(0).choice([1, 2, 0.5], len(analysis.mel), p=[0.94, 0.03, 0.03])
    right, wrong = named([analysis]), named([replace(analysis, pitch_hz=analysis.pitch_hz * slips)])
    for key in (measure.key for measure in MEASURES if measure.group == "pitch"):
        assert wrong[key] == pytest.approx(right[key], rel=0.1), key


def test_a_dropout_in_a_noisy_recording_leaves_every_measure_finite():
    samples = babble() + np.random.default_rng(0).normal(0, 0.01, 20 * RATE)
    samples[RATE : RATE + 2500] = 0
    assert np.isfinite(list(measured(samples).values())).all()


def test_what_cannot_be_measured_is_missing():
    assert np.isnan(measure_voice([])).all()
    assert np.isnan(list(measured(np.zeros(RATE)).values())).all()
    one_phrase = measured(chant(1))
    assert np.isnan(one_phrase["pause_length"])
    assert one_phrase["pause_share"] == 0


@given(st.floats(0.01, 1.5), st.integers(0, 1000))
def test_scraps_of_speech_give_numbers_or_nan(seconds, seed):
    assert not np.isinf(list(measured(babble(seconds, seed)).values())).any()


def test_an_analysis_without_pitch_is_refused():
    with pytest.raises(ValueError, match="pitch=True"):
        measure_voice([analyse(np.zeros(RATE, np.float32), pitch=False)])
