"""Make an interval say of zero what the term's test says, since a reader takes them for one claim."""

from typing import Any, NamedTuple

import numpy as np

_MOST_CUT = 0.5  # of the way from an end to the estimate
_CLEARANCE = 0.1  # of the estimate: how far past zero a cut may go


class Agreed(NamedTuple):
    """An interval that excludes zero just where the test rejects, or else NaN."""

    low: Any
    high: Any
    moved: Any
    """The end nearest zero was moved across it."""
    hidden: Any
    """The test finds an effect that the estimate does not show, or shows with the other sign."""


def agreeing(estimate: Any, low: Any, high: Any, strength: Any) -> Agreed:
    """`strength` is the test's statistic over its critical value, and NaN if there is no test.

    Where the two disagree, the end nearest zero goes to where it would be if the estimate were as many of its own
    standard errors from zero as the statistic. Widening so is always safe. A cut is safe if the weight has the
    effect's sign, so it is made only if the estimate leans that way, and goes little further than zero.
    """
    size, side = np.abs(estimate), np.where(estimate < 0, -1.0, 1.0)
    # Mirrored, so that the estimate is not negative.
    near, far = np.where(side > 0, (low, high), (-high, -low))
    reach, found = size - near, np.abs(strength) > 1
    hidden = found & ~((estimate * strength > 0) & (-near < _MOST_CUT * reach))
    missing = hidden | np.isnan(strength) | np.isnan(near)
    moved = ~missing & (found != (near > 0))
    near = np.where(moved, np.minimum((np.abs(strength) - 1) * reach, _CLEARANCE * size), near)
    low, high = np.where(missing, np.nan, np.where(side > 0, (near, far), (-far, -near)))
    return Agreed(low, high, moved, hidden)
