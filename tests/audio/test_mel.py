import librosa
import numpy as np
import pytest
from audio_samples import mel_power, noise, tones
from hypothesis import given
from hypothesis import strategies as st

from lowtone.audio.mel import centred_frames, mel_bands, mel_filters, power_spectra

LIBROSA_FILTERS = librosa.filters.mel(sr=16_000, n_fft=1024, n_mels=40)


def test_filters_equal_librosa():
    np.testing.assert_allclose(mel_filters(), LIBROSA_FILTERS, atol=1e-8)


@pytest.mark.filterwarnings("ignore:n_fft")
@pytest.mark.parametrize("count", [1, 2, 511, 512, 513, 1023, 1024, 1025, 65_536, 70_001])
def test_mel_equals_librosa(count):
    samples = (tones(5) + 0.05 * noise(5))[100 : 100 + count]
    expected = librosa.feature.melspectrogram(
        y=samples.astype(np.float64),
        sr=16_000,
        n_fft=1024,
        hop_length=512,
        window=np.hanning(1024),
        pad_mode="reflect",
        n_mels=40,
    ).T
    found = mel_power(samples)
    assert found.shape == (1 + count // 512, 40)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-9 * expected.max())


def test_spectra_and_bands_take_any_leading_axes():
    frames = noise(0.384).reshape(2, 3, 1024)
    expected = np.abs(np.fft.rfft(frames * np.hanning(1024))) ** 2
    spectra = power_spectra(frames)
    np.testing.assert_allclose(spectra, expected, rtol=1e-3, atol=1e-3)
    np.testing.assert_allclose(mel_bands(spectra), expected @ LIBROSA_FILTERS.T, rtol=1e-4)


@given(st.lists(st.sampled_from([0, 1, 7, 511, 512, 513, 1024, 3000]), max_size=8))
def test_frames_do_not_depend_on_the_blocks(sizes):
    samples = np.arange(sum(sizes) + 1, dtype=np.float32)
    padded = np.pad(samples, 512, "reflect")
    expected = [padded[start : start + 1024] for start in range(0, len(samples) + 1, 512)]
    blocks = np.split(samples, np.cumsum(sizes, dtype=int))
    np.testing.assert_array_equal(np.concatenate(list(centred_frames(blocks))), expected)
