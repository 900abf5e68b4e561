"""Whatever a user gives as data, read into a Dataset."""

from pathlib import Path

from lowtone.audio.source import Source
from lowtone.config import DataSettings
from lowtone.data.dataset import Dataset, Recording
from lowtone.data.folders import audio_files, read_folder
from lowtone.data.table import read_table


def load_dataset(data, settings: DataSettings, *, labelled: bool) -> Dataset:
    if isinstance(data, str | Path):
        data = Path(data).resolve()
        if data.is_dir():
            return read_folder(data)
    return read_table(data, settings, labelled=labelled)


def load_audio_inputs(
    inputs, settings, *, start=None, end=None, channel=None, turns=None
) -> Dataset:
    paths = [Path(each).absolute() for each in inputs]
    files = [file for path in paths for file in (audio_files(path) if path.is_dir() else [path])]
    return Dataset([Recording(Source(file), str(file), str(file)) for file in files])
