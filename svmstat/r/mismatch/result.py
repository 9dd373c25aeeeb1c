"""What `explain_mismatch` found."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import pandas as pd

from svmstat.display import Shown

Stage = Literal["outcome", "rows", "levels", "recipe", "model", "solver", "sign"]
UNEXPLAINED = "unexplained"


class Cause(NamedTuple):
    """One reason why the fits differ: its `name`, what was seen, and what to `change`."""

    stage: Stage
    name: str
    evidence: str
    change: str


def unexplained(stage: Stage, evidence: str) -> Cause:
    return Cause(stage, UNEXPLAINED, evidence, "Run check_parity(fit), and compare its script with your own.")


@dataclass(frozen=True, repr=False)
class Mismatch(Shown):
    """Why a svmstat fit and an R fit differ.

    Attributes
    ----------
    causes
        In the order of the stages. Each was needed to reproduce R's fit. There are none if the fits agree.
    gap
        The largest difference between R's decision values and those of the refit that makes every change
        but the solver's, in margins or standard deviations of the outcome. NaN if no refit could be made.
    """

    causes: tuple[Cause, ...]
    gap: float

    def __post_init__(self) -> None:
        ordered = sorted(self.causes, key=lambda cause: get_args(Stage).index(cause.stage))
        object.__setattr__(self, "causes", tuple(ordered))

    @property
    def verdict(self) -> Literal["agree", "explained", "unexplained"]:
        if any(cause.name == UNEXPLAINED for cause in self.causes):
            return "unexplained"
        return "explained" if self.causes else "agree"

    @property
    def stage(self) -> Stage | None:
        """The first stage that differs."""
        return self.causes[0].stage if self.causes else None

    def table(self) -> pd.DataFrame:
        """``stage``, ``cause``, ``evidence`` and ``change``."""
        return pd.DataFrame(self.causes, columns=["stage", "cause", "evidence", "change"])

    def _sections(self) -> list[str | pd.DataFrame]:
        if not self.causes:
            return [f"The fits agree, to {self.gap:.1e}"]
        listed = [
            f"{number}. {cause.name} ({cause.stage})\n   {cause.evidence}\n   {cause.change}"
            for number, cause in enumerate(self.causes, 1)
        ]
        if self.gap >= 0:
            listed.append(f"With R's data and settings, svmstat's optimum is {self.gap:.1e} from R's fit.")
        return [f"Mismatch with R: {self.verdict}; the first stage that differs is {self.stage}", *listed]
