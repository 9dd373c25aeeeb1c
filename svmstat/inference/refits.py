"""Draw bootstrap resamples in batches, and repeat a whole workflow on each."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from svmstat.arrays import Integers
from svmstat.errors import DataError, SvmstatError, check_number, collect_warnings
from svmstat.models.fitting import fit_model
from svmstat.resampling.partitions import Draw
from svmstat.resampling.plan import check_count
from svmstat.rng import Seed, as_stream
from svmstat.threads import slices
from svmstat.workflows.fitted import FittedWorkflow
from svmstat.workflows.refitting import class_codes
from svmstat.workflows.training import Training

_LEAST_TIMES = 10
_MOST_FAILED_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Refitter:
    """A fit and its training rows. Every task reads the one copy."""

    fit: FittedWorkflow
    training: Training

    @cached_property
    def codes(self) -> Integers:
        return class_codes(self.fit, self.training)

    @property
    def cells(self) -> int:
        return len(self.training.table) * len(self.fit.model.terms)

    def draws(self, times: int, seed: Seed, batch: int) -> list[Draw]:
        """The draws of ``bootstraps(data, times, seed=seed)``, `batch` resamples to each."""
        n, stream = len(self.training.table), as_stream(seed)
        return [Draw(stream, n, n * (run.stop - run.start), True) for run in slices(int(times), batch)]

    def rows(self, draw: Draw) -> Integers:
        """A row of positions for each resample. A class that one missed gets a row from its largest class."""
        rows = draw.positions().reshape(-1, len(self.training.table))
        if not (k := len(self.fit.classes)):
            return rows
        groups = np.where(self.codes < 0, k, self.codes)
        cells = groups[rows] + (k + 1) * np.arange(len(rows))[:, None]
        sizes = np.bincount(cells.ravel(), minlength=len(rows) * (k + 1)).reshape(-1, k + 1)
        for resample, missed in np.argwhere(sizes[:, :k] == 0):
            own, members = groups[rows[resample]], np.flatnonzero(groups == missed)
            place = np.argmax(own == np.bincount(own).argmax())
            rows[resample, place] = members[rows[resample].sum() % len(members)]
        return rows

    def refit(self, rows: Integers) -> FittedWorkflow | str:
        """The fit to these rows, or the reason that there is none."""
        with collect_warnings():
            try:
                prepared, design = self.training.on_rows(rows).prepare()
                if design.classes != self.fit.classes:
                    return "The recipe left a class without rows."
                return replace(self.fit, prepared=prepared, model=fit_model(self.training.spec, design))
            except SvmstatError as error:
                return str(error)


def check_times(times: int) -> None:
    check_number("times", times, least=_LEAST_TIMES, whole=True)
    check_count("times", times)


def failure_notes(reasons: list[str], times: int) -> list[str]:
    """A caution about the resamples that could not be fitted, or an error if they are too many."""
    if not reasons:
        return []
    text = f"{len(reasons):,} of {int(times):,} resamples could not be fitted"
    if len(reasons) > _MOST_FAILED_SHARE * times:
        raise DataError(f"{text}, too many to leave out. The first: {reasons[0]}")
    return [f"{text} and were left out. The first: {reasons[0]}"]
