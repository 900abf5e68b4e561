import itertools
from pathlib import Path

import pytest

from lowtone import LowtoneError
from lowtone.workflows.outputs import Output

NAMES = ("report", "metrics", "model")


def publish(out, text, *, overwrite=False):
    output = Output.folder(out, NAMES, overwrite=overwrite)
    with output.claim():
        (output.work / "member").touch()
        with output.publishing() as staged:
            for name in NAMES:
                (staged / name).write_text(text)


def stopping(method, steps, last):
    def call(*args, **kwargs):
        if next(steps) == last:
            raise KeyboardInterrupt
        return method(*args, **kwargs)

    return call


@pytest.mark.parametrize("overwrite", [False, True])
def test_stopping_at_any_step_mixes_no_runs_and_can_be_resumed(tmp_path, overwrite):
    for step in itertools.count():
        out, steps = tmp_path / str(step), itertools.count()
        if overwrite:
            publish(out, "old")
        with pytest.MonkeyPatch.context() as patch:
            for name in ("replace", "unlink", "touch"):
                patch.setattr(Path, name, stopping(getattr(Path, name), steps, step))
            try:
                publish(out, "new", overwrite=overwrite)
                break
            except KeyboardInterrupt:
                pass
        if (out / "model").exists():
            assert len({(out / name).read_text() for name in NAMES}) == 1
        publish(out, "new", overwrite=overwrite)
        assert {path.name: path.read_text() for path in out.iterdir()} == dict.fromkeys(
            NAMES, "new"
        )
    assert step > len(NAMES)


def test_two_runs_cannot_write_one_folder(tmp_path):
    first = Output.folder(tmp_path, NAMES, overwrite=False)
    with first.claim():
        with pytest.raises(LowtoneError, match="Another lowtone"):
            publish(tmp_path, "second")
        assert first.work.is_dir()


def test_a_failure_with_nothing_to_resume_leaves_nothing(tmp_path):
    output = Output.folder(tmp_path / "a" / "b", NAMES, overwrite=False)
    with pytest.raises(LowtoneError), output.claim():
        raise LowtoneError
    assert list(tmp_path.iterdir()) == []


def test_a_place_that_cannot_be_written_is_refused_at_once(tmp_path):
    (tmp_path / "file").touch()
    for out in (tmp_path / "file", tmp_path / "file" / "run"):
        with pytest.raises(LowtoneError, match="--out"):
            Output.folder(out, NAMES, overwrite=True)
