"""R's default random number generator, so that a seed picks the rows that R picks."""

import secrets
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from svmstat.errors import check_number

_LARGEST_SEED = 2**31 - 1
_STATE_WORDS = 624
_SEEDING_DISCARDS = 51
# Past this population, R draws small samples by rejecting repeats and not from a shrinking pool.
_HASHED_POPULATION = 10**7
# Below this many draws, a plain loop is quicker than array calls.
_FEW_DRAWS = 256
_BATCH = 1 << 15


class RandomStream:
    """R's Mersenne Twister with rejection sampling. Each draw carries on from the last, as in R."""

    def __init__(self, seed: int) -> None:
        check_number("seed", seed, least=-_LARGEST_SEED, most=_LARGEST_SEED, whole=True)
        self.seed = int(seed)
        self.words_used = 0
        word, words = self.seed, []
        for _ in range(_SEEDING_DISCARDS + _STATE_WORDS):
            word = (69069 * word + 1) & 0xFFFFFFFF
            words.append(word)
        self._twister = np.random.MT19937(0)
        state: Any = {"key": np.array(words[_SEEDING_DISCARDS:], dtype=np.uint32), "pos": _STATE_WORDS}
        self._twister.state = {"bit_generator": "MT19937", "state": state}

    def __repr__(self) -> str:
        return f"R's random stream from seed {self.seed}, {self.words_used:,} words used"

    def uniform(self, size: int) -> NDArray[np.float64]:
        """R's ``runif(size)``."""
        check_number("size", size, least=0, whole=True)
        # R nudges a zero word above 0.
        return np.maximum(self._words(int(size)) / 2.0**32, 0.5 / (2.0**32 - 1))

    def sample(self, n: int, size: int, replace: bool = False) -> NDArray[np.int64]:
        """R's ``sample.int(n, size, replace)``, as positions that count from 0."""
        check_number("n", n, least=1 if size else 0, most=_LARGEST_SEED, whole=True)
        check_number("size", size, least=0, most=None if replace else n, whole=True)
        n, size = int(n), int(size)
        if replace or size == 0:
            return self._below(n, size)
        if n > _HASHED_POPULATION and size <= n / 2:
            return self._distinct_below(n, size)
        return _take_from_pool(n, self._below_shrinking(n, size))

    def _words(self, count: int) -> NDArray[np.int64]:
        self.words_used += count
        return self._twister.random_raw(count).view(np.int64)

    def _candidates(self, bits: int, count: int) -> NDArray[np.int64]:
        """Integers of `bits` bits, from the top halves of one word each, or of two from 16 bits up."""
        if bits < 16:
            return (self._words(count) >> 16) & ((1 << bits) - 1)
        halves = self._words(2 * count) >> 16
        return (halves[::2] << 16 | halves[1::2]) & ((1 << bits) - 1)

    # The methods below never ask for more candidates than they still need draws,
    # so the stream stops exactly where R's does.

    def _below(self, n: int, size: int) -> NDArray[np.int64]:
        draws, done, bits = np.empty(size, dtype=np.int64), 0, (n - 1).bit_length()
        while done < size:
            candidates = self._candidates(bits, min(size - done, _BATCH))
            accepted = candidates[candidates < n]
            draws[done : done + len(accepted)] = accepted
            done += len(accepted)
        return draws

    def _distinct_below(self, n: int, size: int) -> NDArray[np.int64]:
        seen, batches = np.zeros(n, dtype=bool), []
        while size:
            draws = self._below(n, size)
            draws = draws[np.sort(np.unique(draws, return_index=True)[1])]
            batches.append(draws[~seen[draws]])
            seen[draws] = True
            size -= len(batches[-1])
        return np.concatenate(batches)

    def _below_shrinking(self, n: int, size: int) -> NDArray[np.int64]:
        """One draw below each of n, n - 1, n - 2 and so on."""
        draws, done = np.empty(size, dtype=np.int64), 0
        while done < size:
            pool = n - done
            bits = (pool - 1).bit_length()
            at_this_width = pool - (1 << bits >> 1)
            candidates = self._candidates(bits, min(size - done, at_this_width, _BATCH))
            accepted = _accept_shrinking(candidates, pool)
            draws[done : done + len(accepted)] = accepted
            done += len(accepted)
        return draws


def _accept_shrinking(candidates: NDArray[np.int64], pool: int) -> NDArray[np.int64] | list[int]:
    """The candidates that lie below the pool's size, which falls by one with each that does."""
    if len(candidates) < _FEW_DRAWS:
        kept: list[int] = []
        for candidate in candidates.tolist():
            if candidate < pool - len(kept):
                kept.append(candidate)
        return kept
    # A verdict depends on earlier verdicts alone, so repeating this settles them all, in a few rounds.
    accepted = candidates < pool
    while True:
        revised = candidates < pool - (np.cumsum(accepted) - accepted)
        if np.array_equal(revised, accepted):
            return candidates[accepted]
        accepted = revised


def _take_from_pool(n: int, slots: NDArray[np.int64]) -> NDArray[np.int64]:
    """What each draw finds in its slot, when every draw moves the last item into the hole it leaves."""
    size = len(slots)
    ordered = np.sort(slots << 32 | np.arange(size))
    slot, draw = ordered >> 32, ordered & 0xFFFFFFFF
    repeated = slot[1:] == slot[:-1]
    # Draw k moves the item in slot n - 1 - k. The last draw to empty that slot put it there, if any did.
    refills = np.append(~repeated, True) & (slot >= n - size)
    origin = np.arange(size)
    origin[n - 1 - slot[refills]] = draw[refills]
    while not np.array_equal(earlier := origin[origin], origin):
        origin = earlier
    items = slots.copy()
    items[draw[1:][repeated]] = n - 1 - origin[draw[:-1][repeated]]
    return items


Seed: TypeAlias = int | RandomStream | None


def set_seed(seed: int) -> RandomStream:
    """Start a stream as R's ``set.seed(seed)`` does.

    Pass the stream as ``seed=`` to several calls and each carries on where the last stopped, as the lines
    of an R script do. Nothing global changes.

    Examples
    --------
    >>> (set_seed(123).sample(10, 10) + 1).tolist()
    [3, 10, 2, 8, 6, 9, 1, 7, 5, 4]
    """
    return RandomStream(seed)


def as_stream(seed: Seed) -> RandomStream:
    """The stream itself, a new one from an integer, or for None a new one from a seed picked at random."""
    if isinstance(seed, RandomStream):
        return seed
    return RandomStream(secrets.randbelow(_LARGEST_SEED) if seed is None else seed)
