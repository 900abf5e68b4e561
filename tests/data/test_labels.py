import pytest

from lowtone.config import DataSettings
from lowtone.data.labels import choose_scale, parse_labels
from lowtone.errors import LowtoneError


@pytest.mark.parametrize(
    ("texts", "positive", "labels"),
    [
        (["1", "0", "1.0", "", "-99", "NA"], None, [1, 0, 1, None, None, None]),
        (["Yes", "NO", "maybe"], None, [1, 0, None]),
        (["Depressed", "not depressed", "HC", "MDD"], None, [1, 0, 0, 1]),
        (["1", "2", "999"], "2", [0, 1, None]),
        (["1", "0"], "0", [0, 1]),
        (["ill", "control", "bipolar"], "Ill", [1, 0, None]),
    ],
)
def test_labels(texts, positive, labels):
    assert parse_labels(texts, positive) == labels


@pytest.mark.parametrize(
    ("texts", "positive"),
    [(["1", "2"], None), (["-1", "1"], None), (["A", "B"], "C"), (["A", "B", "C"], "A")],
)
def test_unclear_codings_are_refused(texts, positive):
    with pytest.raises(LowtoneError, match=r"data\.positive"):
        parse_labels(texts, positive)


@pytest.mark.parametrize(
    ("column", "scores", "settings", "rule"),
    [
        ("PHQ8_Score", {3}, {}, "PHQ-8 of 10 or more"),
        ("PHQ-9 total", {3}, {"cutoff": 15}, "PHQ-9 of 15 or more"),
        ("BDI-II", {3}, {}, "BDI-II of 14 or more"),
        ("HAMD17", {3}, {}, "HAM-D of 8 or more"),
        ("SDS", {45, 52.5}, {}, "SDS index of 53 or more"),
        ("SDS", {22, 45}, {}, "raw SDS of 43 or more"),
        ("SDS", {30, 45}, {"scale": "sds"}, "SDS index of 53 or more"),
        ("score", {3}, {"cutoff": 7}, "a score of 7 or more"),
    ],
)
def test_scales(column, scores, settings, rule):
    assert choose_scale(column, scores, DataSettings(**settings)).rule == rule


@pytest.mark.parametrize(
    ("column", "settings", "cause"),
    [
        ("score", {}, "which questionnaire"),
        ("SDS", {}, "index or the raw sum"),
        ("PHQ9", {"cutoff": 53}, "everyone in one class"),
    ],
)
def test_unclear_scales_are_refused(column, settings, cause):
    with pytest.raises(LowtoneError, match=cause):
        choose_scale(column, {30, 45}, DataSettings(**settings))
