"""The whole job, on simulated voices."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from lowtone.data.cache import FeatureCache
from lowtone.data.simulated import simulate_cohort
from lowtone.files import private_folder, write_file
from lowtone.models.encoder_file import PretrainedEncoder
from lowtone.options import Options, resolve
from lowtone.workflows.outputs import Output
from lowtone.workflows.predict import predict_rows
from lowtone.workflows.pretrain import pretrain
from lowtone.workflows.results import SIMULATED_MARKER, Result
from lowtone.workflows.train import RUN_FILES, train

NOTICE = "These voices and labels are simulated. They are no evidence about depression."
PEOPLE, UNLABELLED_PEOPLE, NEW_PEOPLE = 80, 60, 4
PRETRAINING_STEPS = 300


@dataclass(frozen=True)
class Demo:
    encoder: PretrainedEncoder
    result: Result
    predictions: list[dict[str, Any]]


def demo(out: str | Path, *, overwrite: bool = False, **options: Unpack[Options]) -> Demo:
    """Pre-train, train and predict. `out` gets a run, and the voices in `simulated/`."""
    settings, progress = resolve(options)
    out = Path(out).expanduser()
    Output.folder(out, RUN_FILES, overwrite=overwrite)
    folder = private_folder(private_folder(out) / "simulated")
    for each in (folder, private_folder(folder / "new")):
        write_file(each / SIMULATED_MARKER, NOTICE + "\n")
    simulating = partial(progress, "Simulating voices")
    simulating(0, PEOPLE + UNLABELLED_PEOPLE)
    seed = 3 * settings.seed
    cohort = simulate_cohort(folder, people=PEOPLE, seed=seed)
    new = simulate_cohort(folder / "new", people=NEW_PEOPLE, recordings=1, seed=seed + 1)
    simulating(PEOPLE, PEOPLE + UNLABELLED_PEOPLE)
    with FeatureCache().scratch() as scratch:
        unlabelled = simulate_cohort(scratch, people=UNLABELLED_PEOPLE, seed=seed + 2)
        simulating(PEOPLE + UNLABELLED_PEOPLE, PEOPLE + UNLABELLED_PEOPLE)
        encoder = pretrain(
            unlabelled,
            folder / "encoder.safetensors",
            steps=PRETRAINING_STEPS,
            encoder=settings.train.encoder,
            overwrite=True,
            **options,
        )
    result = train(
        cohort, out, encoder=folder / "encoder.safetensors", overwrite=overwrite, **options
    )
    return Demo(encoder, result, predict_rows(out, [new], {}, options))
