"""Every setting and its default. The defaults are the `default` preset."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )


class DataSettings(Section):
    """How to read a table or corpus."""

    columns: dict[str, str] = Field(
        {}, description="The table's own name for a column, such as `data.columns.speaker=Code`."
    )
    covariates: tuple[str, ...] | None = Field(
        None, description="Columns to report by and to audit. Unset: all that can be."
    )
    positive: str | None = Field(None, description="The label that means depressed.")
    scale: Literal["phq-8", "phq-9", "sds", "sds-raw", "bdi-ii", "ham-d"] | None = Field(
        None, description="The questionnaire, where the score column's name does not say."
    )
    cutoff: float | None = Field(None, description="Scores from here up count as depressed.")
    participant: str | None = Field(None, description="Whose turns to use in a `turns` file.")
    sheet: str | None = Field(None, description="The worksheet, where a workbook has several.")
    task: Literal["interview", "reading"] = Field("interview", description="The Androids task.")


class EvaluationSettings(Section):
    """How performance is estimated and reported."""

    scheme: Literal["auto", "cross-validation", "leave-one-site-out"] = Field(
        "auto", description="`auto` takes the table's `split` or `fold`, else cross-validates."
    )
    folds: int = Field(5, ge=2, description="Folds of people in cross-validation.")
    repeats: int = Field(1, ge=1, le=100, description="Cross-validations, each with new folds.")
    target_sensitivity: float | None = Field(
        None, gt=0, lt=1, description="Set the threshold for this sensitivity, not balanced errors."
    )
    prevalence: float | None = Field(
        None, gt=0, lt=1, description="Also give PPV and NPV at this prevalence."
    )
