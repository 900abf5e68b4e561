"""From label texts and questionnaire scores to 1 (depressed) and 0."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from lowtone.config import DataSettings
from lowtone.data.cells import column_key, is_missing, listing, value_key
from lowtone.errors import LowtoneError

_DEPRESSED = "1 yes y true positive pos depressed depression depressive dep mdd case patient"
_CONTROL = (
    "0 no n false negative neg control controls ctrl healthy healthycontrol hc normal"
    " notdepressed nondepressed nodepression nondepression nondep"
)
LABEL_WORDS = dict.fromkeys(_DEPRESSED.split(), 1) | dict.fromkeys(_CONTROL.split(), 0)


def parse_labels(texts: Iterable[str], positive: str | None = None) -> list[int | None]:
    """1 for depressed and 0 for not. None for a blank, or a stray value in a clear coding.

    `positive` is the text that means depressed. Without it, a coding such as 1/2 is refused.
    """
    texts = list(texts)
    keys = {text: value_key(text) for text in dict.fromkeys(texts) if not is_missing(text)}
    present = set(keys.values())
    if positive is None:
        meaning = {key: LABEL_WORDS[key] for key in present & LABEL_WORDS.keys()}
    else:
        meaning = _meaning_given(value_key(positive), present)
    if present - meaning.keys() and set(meaning.values()) != {0, 1}:
        said = "which means depressed" if positive is None else f"how {positive!r} divides them"
        raise LowtoneError(
            f"The labels are {listing(list(keys))}, and it is not clear {said}. Use two values "
            "and name the depressed one with --set data.positive=VALUE, or use 1 and 0. If they "
            "are scores, name the column with --set data.columns.score=NAME."
        )
    return [meaning.get(keys.get(text, "")) for text in texts]


def _meaning_given(positive: str, present: set[str]) -> dict[str, int]:
    others = present - {positive}
    if positive in present and len(others) == 1:
        return {positive: 1, others.pop(): 0}
    # With several other values, only the usual words for a control are beyond doubt.
    meaning = {key: 0 for key in others if LABEL_WORDS.get(key) == 0}
    return meaning | ({positive: 1} if positive in present else {})


@dataclass(frozen=True)
class Scale:
    name: str
    cutoff: float
    lowest: float
    highest: float

    @property
    def rule(self) -> str:
        return f"{self.name} of {self.cutoff:g} or more"

    def label(self, score: float) -> int:
        return int(score >= self.cutoff)


SCALES = {
    "phq-8": Scale("PHQ-8", 10, 0, 24),
    "phq-9": Scale("PHQ-9", 10, 0, 27),
    # The index is the raw sum times 1.25, so 43 is the least sum whose index reaches 53.
    "sds": Scale("SDS index", 53, 25, 100),
    "sds-raw": Scale("raw SDS", 43, 20, 80),
    "bdi-ii": Scale("BDI-II", 14, 0, 63),
    "ham-d": Scale("HAM-D", 8, 0, 52),
}
# Both lengths of the PHQ have the same cut-off.
_ANY_PHQ = Scale("PHQ", 10, 0, 27)
_SCALE_NAMES = {
    **dict.fromkeys(["phq8"], SCALES["phq-8"]),
    **dict.fromkeys(["phq9"], SCALES["phq-9"]),
    **dict.fromkeys(["phq"], _ANY_PHQ),
    **dict.fromkeys(["sds", "sdsindex", "sdsstandard", "zung", "zungsds"], SCALES["sds"]),
    **dict.fromkeys(["sdsraw", "rawsds"], SCALES["sds-raw"]),
    **dict.fromkeys(["bdi", "bdi2", "bdiii"], SCALES["bdi-ii"]),
    **dict.fromkeys(["hamd", "hamd17", "hdrs", "hdrs17", "hrsd", "hrsd17"], SCALES["ham-d"]),
}
_TOTALS = ("", "score", "total", "sum", "totalscore", "sumscore", "scoretotal")
SCORE_COLUMNS = {
    key: scale
    for name, scale in _SCALE_NAMES.items()
    for total in _TOTALS
    for key in (name + total, total + name)
}


def is_item(key: str, keys: set[str]) -> bool:
    """Whether "phq8" or "bdi2" is one of a numbered series, and so not a scale's total."""
    return bool(re.fullmatch(r"(phq|bdi|hamd|hdrs|hrsd)\d+", key)) and (
        key.rstrip("0123456789") + "1" in keys
    )


def choose_scale(column: str, scores: set[float], settings: DataSettings) -> Scale:
    """The questionnaire of a score column, with the user's cut-off if there is one."""
    key = column_key(column)
    scale = SCALES[settings.scale] if settings.scale else SCORE_COLUMNS.get(key)
    if not settings.scale and scale == SCALES["sds"] and not re.search("index|standard", key):
        scale = _which_sds(column, scores, must_tell=settings.cutoff is None)
    if settings.cutoff is None:
        if scale is None:
            raise LowtoneError(
                f"The column {column!r} does not say which questionnaire it is. Add --set "
                f"data.scale=NAME ({', '.join(SCALES)}) or --set data.cutoff=NUMBER."
            )
        return scale
    if scale is None:
        return Scale("a score", settings.cutoff, -math.inf, math.inf)
    if not scale.lowest < settings.cutoff <= scale.highest:
        raise LowtoneError(
            f"A cut-off of {settings.cutoff:g} puts everyone in one class, since {scale.name} runs "
            f"from {scale.lowest:g} to {scale.highest:g}. Change data.cutoff or data.scale."
        )
    return replace(scale, cutoff=settings.cutoff)


def _which_sds(column: str, scores: set[float], *, must_tell: bool) -> Scale:
    """People write both the raw sum and the index under the name SDS."""
    index, raw = SCALES["sds"], SCALES["sds-raw"]
    # 88 and 99 are also codes for a missing value, so they prove nothing.
    only_index = any(raw.highest < s <= index.highest or s % 1 for s in scores - {88, 99})
    only_raw = any(raw.lowest <= s < index.lowest for s in scores)
    if only_index != only_raw:
        return index if only_index else raw
    if must_tell and any(raw.label(s) != index.label(s) for s in scores):
        raise LowtoneError(
            f"The column {column!r} could be the SDS index or the raw sum, and the labels differ. "
            "Add --set data.scale=sds for the index or --set data.scale=sds-raw for the sum."
        )
    return replace(index, name="SDS", lowest=raw.lowest)
