"""The dual of a kernel problem, solved a working set at a time.

Each round takes the rows that most violate the optimality conditions, solves for them alone, and updates
every score with one matrix product. Rows that are firmly settled are set aside until the rest are solved.
"""

from dataclasses import dataclass, replace

import numpy as np

from svmstat.arrays import Floats, Integers
from svmstat.progress import Progress
from svmstat.solvers.kernel.cache import KernelRows
from svmstat.solvers.kernel.compiled import optimize_pairs
from svmstat.solvers.kernel.duality import Box

_WORKING_SET = 1024
_ROUND_GAIN = 0.1  # a round shrinks its own rows' gap by this factor
_SHRINK_EVERY, _SHRINK_TO, _SHRUNK_GAIN = 3, 0.55, 0.01
_SHRUNK_STEPS_PER_ROW = 60


@dataclass
class Work:
    """What is left of the step budget, and where to show progress."""

    steps_left: int
    bar: Progress
    unit: float


class Dual:
    """The dual weights `beta` and scores `f` of some rows, changed in place."""

    def __init__(self, kernel: KernelRows, box: Floats, beta: Floats, f: Floats) -> None:
        self.kernel, self.box, self.beta, self.f = kernel, box, beta, f
        self._bounds = np.array(Box(*box).intercept_bounds(beta, 0.0))

    def optimize(self, target: float, work: Work) -> None:
        """Work until no two rows' bounds on the intercept conflict by more than `target`."""
        recent = np.empty(0, np.intp)
        whole = len(self.f) <= _WORKING_SET
        rounds = 0
        while work.steps_left > 0:
            least, greatest = self._bounds - self.f
            top, bottom = least.max(), greatest.min()
            gap = top - bottom
            if not gap > target:
                return
            work.bar.advance(status=f"gap {gap / work.unit:.0e}")
            rounds += 1
            if rounds % _SHRINK_EVERY == 0 and not whole:
                unsettled = np.flatnonzero((least >= bottom) | (greatest <= top))
                if len(unsettled) <= _SHRINK_TO * len(self.f):
                    self._optimize_only(unsettled, max(0.8 * target, gap * _SHRUNK_GAIN), work)
                    recent = recent[:0]
                    continue
            rows = np.arange(len(self.f)) if whole else _working_set(least, greatest, recent)
            beta, share, most = self.beta[rows], 1e-3 if whole else _ROUND_GAIN, 50 * len(rows)
            box = self.box.take(rows, axis=1)
            steps, self._bounds[:, rows] = optimize_pairs(
                self.kernel.block(rows), box, self.f[rows], beta, share, target / 2, most
            )
            work.steps_left -= steps + len(rows)
            changed = self._move(rows, beta)
            free = changed[self._bounds[0, changed] == self._bounds[1, changed]]
            recent = free[: _WORKING_SET // 2]

    def _optimize_only(self, rows: Integers, target: float, work: Work) -> None:
        part = Dual(self.kernel.subset(rows), self.box.take(rows, axis=1), self.beta[rows], self.f[rows])
        # Precision is wasted on a subset that may prove wrong, so the other rows soon get their say.
        allowed = min(work.steps_left, _SHRUNK_STEPS_PER_ROW * len(rows))
        own = replace(work, steps_left=allowed)
        part.optimize(target, own)
        work.steps_left -= allowed - own.steps_left
        self._bounds[:, rows] = part._bounds
        self._move(rows, part.beta)

    def _move(self, rows: Integers, beta: Floats) -> Integers:
        change = beta - self.beta[rows]
        moved = change != 0
        self.beta[rows] = beta
        self.kernel.add(self.f, rows[moved], change[moved])
        return rows[moved]


def _working_set(least: Floats, greatest: Floats, recent: Integers) -> Integers:
    """The worst violators on each side, then free rows from the last round, which damps zigzagging."""
    count = (_WORKING_SET - len(recent)) // 2
    least[recent], greatest[recent] = -np.inf, np.inf
    rising = np.argpartition(least, -count)[-count:]
    greatest[rising] = np.inf
    falling = np.argpartition(greatest, count)[:count]
    rising, falling = rising[np.isfinite(least[rising])], falling[np.isfinite(greatest[falling])]
    return np.concatenate([rising, falling, recent])
