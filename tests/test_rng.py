"""The vectorized draws equal a plain reading of R's algorithm. tests/resampling holds R's own answers."""

import numpy as np
import pytest

import svmstat as sv


def one_at_a_time(stream, n, size):
    pool, drawn = list(range(n)), []
    for _ in range(size):
        slot = stream.sample(len(pool), 1, replace=True)[0]
        drawn.append(pool[slot])
        pool[slot] = pool[-1]
        pool.pop()
    return drawn


@pytest.mark.parametrize("seed", range(20))
def test_sampling_without_replacement(seed):
    size, n = np.sort(np.random.default_rng(seed).integers(1, 2000, 2))
    fast, slow = sv.set_seed(seed), sv.set_seed(seed)
    assert fast.sample(n, size).tolist() == one_at_a_time(slow, n, size)
    assert fast.words_used == slow.words_used


def test_uniform_numbers_are_those_of_runif():
    expected = [0.287577520124614, 0.788305135443807, 0.408976921811700]
    assert sv.set_seed(123).uniform(3) == pytest.approx(expected, abs=1e-15)


def test_a_sample_cannot_outgrow_its_population():
    with pytest.raises(sv.ArgumentError, match="size=4"):
        sv.set_seed(1).sample(3, 4)
