"""The result of comparing models: their scores, their gaps, and whether the leader's lead is real."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from svmstat.comparison.paired import Interval
from svmstat.display import Shown
from svmstat.errors import DataError, quoted
from svmstat.scoring.batch import Array
from svmstat.scoring.metric import Metric
from svmstat.tables.levels import Label

BASELINE = "baseline"


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Shown):
    """What `compare` returns.

    Attributes
    ----------
    scores
        ``model``, ``estimate``, ``conf_low``, ``conf_high``: the best first, and the baseline last.
    differences
        ``model``, ``versus``, ``difference``, ``conf_low``, ``conf_high``, ``p_value``: the best model
        less each other. Intervals and p-values allow for the number of pairs of models.
    per_resample
        ``model``, ``id``, ``estimate``; None for a test set.
    event
        The positive class, if the metric depends on it.
    """

    metric: str
    direction: Literal["maximize", "minimize"]
    level: float
    method: str
    scores: pd.DataFrame
    differences: pd.DataFrame
    per_resample: pd.DataFrame | None = None
    event: Label | None = None

    @property
    def best(self) -> str:
        """The model with the best score, whether or not by chance."""
        return self.scores["model"].iloc[0]

    @property
    def winner(self) -> str | None:
        """The best model if it beats every other, and the baseline, by more than noise."""
        return None if self._unbeaten() else self.best

    @property
    def verdict(self) -> str:
        """The conclusion, in a sentence."""
        unbeaten = self._unbeaten()
        rivals = [name for name in unbeaten if name != BASELINE]
        if not unbeaten:
            others = quoted(self.differences["versus"])
            return f'"{self.best}" is better than {others} by more than noise.'
        if BASELINE in unbeaten:
            return f'No winner: not even "{self.best}" is clearly better than the baseline.'
        return (
            f'No winner: "{self.best}" has the best {self.metric}, but is within noise of {quoted(rivals)}.'
        )

    def _unbeaten(self) -> list[str]:
        gaps = self.differences
        ahead = gaps["difference"] * (1 if self.direction == "maximize" else -1) > 0
        beaten = ahead & (gaps["p_value"] < 1 - self.level)
        # Some metrics, such as rsq, do not exist for a constant prediction.
        moot = (gaps["versus"] == BASELINE) & gaps["p_value"].isna() & (len(gaps) > 1)
        return gaps["versus"][~beaten & ~moot].tolist()

    def _sections(self) -> list[str | pd.DataFrame]:
        event = "" if self.event is None else f' for the event "{self.event}"'
        heading = f"{self.metric}{event}, with {100 * self.level:g}% intervals"
        digits = max(4, 3 - int(np.floor(np.log10(self.scores["estimate"].abs().max() or 1))))
        p_values = ["<0.0001" if p < 1e-4 else f"{p:.4f}" for p in self.differences["p_value"]]
        gaps = self.differences.round(digits).assign(p_value=p_values)
        return [heading, self.scores.round(digits), "", gaps, self.method, self.verdict]


def tables(
    values: Mapping[str, Array],
    metric: Metric,
    level: float,
    single: Callable[[Array, float], Interval],
    paired: Callable[[Array, Array, float], Interval],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The `scores` and `differences` of a comparison, from each model's values for rows or resamples."""
    own = {name: single(each, 1 - level) for name, each in values.items()}
    models = [name for name in own if name != BASELINE]
    if undefined := [name for name in models if np.isnan(own[name].estimate)]:
        raise DataError(f"{metric.name} is undefined for {quoted(undefined)}. Use strata, or another metric.")
    models.sort(key=lambda name: own[name].estimate, reverse=metric.direction == "maximize")
    best, *others = ranked = [*models, BASELINE]
    # The leader was picked from all the pairs, so each pair gets a share of the error rate (Bonferroni).
    pairs = max(len(models) * (len(models) - 1) // 2, 1)
    gaps = [paired(values[best], values[other], (1 - level) / pairs) for other in others]
    scores = pd.DataFrame([own[name] for name in ranked]).drop(columns="p_value")
    scores = scores.clip(upper=1) if metric.direction == "maximize" else scores.clip(lower=0)
    scores.insert(0, "model", ranked)
    differences = pd.DataFrame(gaps).rename(columns={"estimate": "difference"})
    differences["p_value"] = np.minimum(differences["p_value"] * pairs, 1)
    differences.insert(0, "versus", others)
    differences.insert(0, "model", best)
    return scores, differences
