import numpy as np
import pytest
import soundfile
from cohorts import rank_in_class, read, saved

import lowtone


def test_a_clean_cohort(cohort):
    found = lowtone.check(cohort)
    assert (found.speakers, found.recordings, found.seconds) == (16, 32, 192)
    assert found.classes == {"control": 8, "depressed": 8}
    assert found.problems == []
    unlabelled = lowtone.check(cohort.parent / "audio")
    assert (unlabelled.speakers, unlabelled.classes, unlabelled.ready) == (16, {}, True)


def test_every_problem_at_once_and_nothing_written(cohort, tmp_path, monkeypatch):
    monkeypatch.setenv("LOWTONE_CACHE", str(tmp_path / "cache"))
    rows = read(cohort).assign(split="train", end="")
    rows["phq8"] = 3 + 12 * rows.label
    speech = soundfile.read(rows.path[0])[0]
    files = {
        "silent.wav": 0 * speech,
        "short.wav": speech[:3000],
        "loud.wav": np.clip(20 * speech, -1, 1),
        "copy.flac": speech,
    }
    for name, samples in files.items():
        soundfile.write(tmp_path / name, samples, 16_000)
    (tmp_path / "text.wav").write_text("not audio")
    rows.loc[[2, 4, 6, 8, 10, 12], "path"] = [*files, "text.wav", "gone.wav"]
    rows.loc[14, "split"], rows.loc[16, "phq8"] = "test", 18 - rows.phq8[16]
    rows.loc[18, "end"] = "30"
    table, before = saved(rows, tmp_path), set(tmp_path.iterdir())

    found = lowtone.check(table, folds=9)
    places = {problem.kind: f"{problem.where} {problem.message}" for problem in found.problems}
    expected = {
        **{"silent": 4, "too short": 6, "clipped": 8, "duplicate audio": 10, "unreadable": 12},
        **{"missing file": 14, "person in two splits": 16, "label contradicts score": 18},
        "incomplete": 20,
    }
    for kind, row in expected.items():
        assert f"row {row}" in places[kind], kind
    assert "at least 9 people of each class" in places["design"]
    assert all(problem.remedy for problem in found.problems)
    assert not found.ready
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize(("start", "kinds"), [(1, ["duplicate audio"]), (3.5, [])])
def test_one_stretch_of_a_file_under_two_people(cohort, start, kinds):
    rows = read(cohort).assign(start=0.0, end=6)
    rows.loc[0, "end"], rows.loc[2, ["path", "start"]] = 4, [rows.path[0], start]
    assert [problem.kind for problem in lowtone.check(rows).problems] == kinds


def test_it_foresees_what_would_stop_the_papers_members(cohort):
    rows = read(cohort)
    rows["split"] = np.where(rank_in_class(rows) < 2, "test", "train")
    rows.loc[(rank_in_class(rows) == 2) & (rows.label == 0), "split"] = "validation"
    assert lowtone.check(rows).ready
    (problem,) = lowtone.check(rows, preset="paper").problems
    assert "The validation split has a single class" in problem.message
