import json
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from evaluation.simulated_predictions import cohort
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import mannwhitneyu
from sklearn.metrics import roc_auc_score

from lowtone.audio.measures import MEASURES
from lowtone.config import EvaluationSettings
from lowtone.evaluation.assess import assess
from lowtone.evaluation.association import Units, auroc_beyond
from lowtone.evaluation.cases import split_repeats
from lowtone.evaluation.study import Curve, Study
from lowtone.evaluation.subgroups import subgroups
from lowtone.evaluation.variables import find_variables, rank_design

SETTINGS = EvaluationSettings(prevalence=0.1)


def shortcuts(result):
    return {row["name"]: row for row in result.metrics["audit"]["shortcuts"]}


def levels(result, name):
    covariate = next(each for each in result.metrics["subgroups"] if each["name"] == name)
    return {row["level"]: row for row in covariate["levels"]}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data


def test_a_good_detector(tmp_path):
    table = cohort(200, gap=2.0).assign(probability_network=lambda t: t.probability.round())
    study = Study(simulated=True, cautions=["Mind this."], curves=[Curve("a", [1, 2], [0.7, 0.5])])
    result = assess(table, SETTINGS, study)
    result.write(tmp_path)
    assert json.loads((tmp_path / "metrics.json").read_text()) == result.metrics
    assert "simulated" in result.verdict[0]
    assert result.verdict[1].startswith("Better than chance? Yes.")
    assert result.verdict[2].startswith("Better than the shortcuts? Yes.")
    assert "Mind this." in result.verdict
    part = result.metrics["parts"]["network"]["auroc"]["value"]
    assert part == pytest.approx(roc_auc_score(table.label, table.probability_network))
    text = Page((tmp_path / "report.html").read_text(encoding="utf-8")).text
    for title in ("ROC curve", "Calibration", "Decision curve", "Training curves", "TRIPOD+AI"):
        assert title in text


def test_a_detector_that_only_hears_the_room():
    table = cohort(300, "noisier room")
    result = assess(table.assign(probability=expit(table.audio_noise_floor_db / 6 + 9)), SETTINGS)
    assert "perhaps only through a shortcut" in result.verdict[0]
    assert "noise floor" in shortcuts(result)["conditions"]["evidence"]
    alone = shortcuts(result)["conditions"]["auroc"]["value"]
    assert alone == pytest.approx(roc_auc_score(table.label, table.audio_noise_floor_db), abs=0.03)
    assert result.metrics["audit"]["adds_beyond"] is False
    assert assess(table, SETTINGS).metrics["audit"]["adds_beyond"] is True


@pytest.mark.parametrize("column", ["site", "audio_noise_floor_db"])
def test_a_shortcut_that_fixes_the_label_is_never_beaten(column):
    table = cohort(gap=5.0)
    table[column] = table.label if column == "site" else table[column] + 60 * table.label
    assert "Cannot be told apart" in assess(table, SETTINGS).verdict[1]


def test_a_trivial_link_in_a_huge_cohort_is_no_shortcut():
    table = cohort(8000)[["speaker", "label", "probability", "audio_seconds"]]
    table = table.assign(audio_seconds=table.audio_seconds * 1.045**table.label)
    row = shortcuts(assess(table, SETTINGS))["amount"]
    assert row["p_value"] < 0.05
    assert not row["named"]


def test_shortcuts_are_fitted_on_the_training_people():
    test = cohort(100, "longer recordings").drop(columns="fold")
    training = cohort(100, "longer recordings", seed=1).drop(columns=["probability", "prediction"])
    training = training.assign(speaker="T" + training.speaker, label=1 - training.label)
    result = assess(test, SETTINGS, Study(development=training))
    assert shortcuts(result)["amount"]["auroc"]["high"] < 0.5
    assert shortcuts(result)["amount"]["named"]
    assert result.metrics["people"]["training"] == 100


def test_leaving_one_site_out():
    table = cohort(300, "site")
    table["fold"] = pd.factorize(table.site)[0]
    table["probability"] *= np.where(table.site == "North", 0.3, 1)
    result = assess(table, SETTINGS)
    assert shortcuts(result)["site"]["auroc"]["value"] == 0.5
    assert shortcuts(result)["site"]["named"]
    assert any("same fold" in sentence for sentence in result.verdict)


def test_the_link_and_the_adjustment_reduce_to_known_statistics():
    table = cohort(200, gap=0.4)
    groups = (table.probability[table.label == side] for side in (0, 1))
    link = Units(table).association(rank_design(table.probability.to_numpy()))
    assert link.p_value == pytest.approx(mannwhitneyu(*groups).pvalue, rel=0.2)
    unadjusted = auroc_beyond(split_repeats(table)[0], np.zeros((200, 1)))
    assert unadjusted.value == pytest.approx(roc_auc_score(table.label, table.probability))


def test_subgroups():
    table = cohort(300, gap=2.0).assign(sex="female")
    table.loc[table.site == "North", "probability"] = 0.3
    table.loc[table.index[table.label == 0][:6], "age"] = 12
    result = assess(table, SETTINGS)
    east = table[table.site == "East"]
    expected = roc_auc_score(east.label, east.probability)
    assert levels(result, "site")["East"]["auroc"]["value"] == pytest.approx(expected)
    assert levels(result, "sex")["female"]["auroc"] == result.metrics["auroc"]
    assert levels(result, "age")["under 18"]["too_small"]
    assert "too few to judge" in result.page()
    assert any("differ by site" in sentence for sentence in result.verdict)


def test_alike_subgroups_are_seldom_said_to_differ():
    alarms = 0
    for seed in range(150):
        table = cohort(seed=seed)[["speaker", "label", "probability", "age"]]
        (age,) = subgroups(find_variables(table)[0], split_repeats(table))
        alarms += (age["p_value"] or 1) < 0.05
    assert alarms / 150 <= 0.07


def test_voice_measures():
    table, rng = cohort(200, "sex imbalance"), np.random.default_rng(0)
    measures = table[["speaker", "label"]].assign(**{m.key: rng.normal(size=200) for m in MEASURES})
    real, through_sex, absent = MEASURES[:3]
    measures[real.key] -= 1.5 * table.label
    measures[through_sex.key] += 5 * (table.sex == "female")
    measures[absent.key] = np.nan
    result = assess(table, SETTINGS, Study(measures=measures))
    differing = {row["key"]: row for row in result.metrics["voice"]["measures"] if row["differs"]}
    assert set(differing) == {real.key, through_sex.key}
    assert differing[real.key]["auroc_adjusted"]["high"] < 0.5
    assert differing[through_sex.key]["auroc_adjusted"]["value"] == pytest.approx(0.5, abs=0.06)
    assert f"{real.title} ({real.unit}): lower" in Page(result.page()).text


def test_nobody_is_named():
    table = cohort()
    half = np.arange(120) % 2
    table = table.assign(
        nickname=[f"Kim{index}" for index in range(120)],
        partner=np.where(half, "wife of pt0007", "PT0011"),
        folder=np.where(half, "/home/kim/audio", "C:\\kim"),
        clinic=["Kimberley"] * 2 + ["Leeds"] * 118,
        record_id=np.arange(120) + 777001,
        PT0003=half,
    )
    result = assess(table, SETTINGS)
    written = (result.page() + json.dumps(result.metrics)).lower()
    for secret in ("pt00", "kim", "777000"):
        assert secret not in written
    assert "leeds" in written


def test_users_text_stays_text():
    text = '<img src=x onerror="go()"> $x^2$ {{ 7*7 }} &amp;'
    table = cohort().assign(**{text: np.where(np.arange(120) % 2, text, "plain")})
    study = Study(text, [text], text, excluded={text: 1}, cautions=[text], versions={text: text})
    page = Page(assess(table, SETTINGS, study).page())
    assert page.text.count(text) >= 9
    assert not page.tags & {"img", "script", "link", "a"}
    assert not page.attributes & {"src", "href", "onerror"}


@given(
    st.lists(
        st.tuples(*(st.integers(0, most) for most in (14, 1, 1, 1, 4))), min_size=1, max_size=60
    ),
    st.sampled_from(["probability", "raw_score", "prediction"]),
    st.sampled_from([1, 3, 100]),
)
def test_any_small_table_gives_strict_json_and_ordered_limits(rows, output, folds):
    table = pd.DataFrame(rows, columns=["speaker", "visit", "repeat", "label", output])
    table = table.drop_duplicates(["speaker", "visit", "repeat"])
    table[output] = table[output] // 3 if output == "prediction" else table[output] / 4
    table = table.assign(fold=table.speaker % folds, age=20 + table.speaker, sex=table.speaker % 2)
    result = assess(table, SETTINGS)

    def check(item):
        if item.get("value") is not None:
            assert item["low"] - 1e-9 <= item["value"] <= item["high"] + 1e-9
        return item

    json.loads(json.dumps(result.metrics, allow_nan=False), object_hook=check)
    assert "nan" not in Page(result.page()).text.split()
