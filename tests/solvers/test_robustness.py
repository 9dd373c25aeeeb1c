"""Fits that share a process, or a damaged cache. A crash must fail a test, so each runs in a process of its own."""

import os
import subprocess
import sys

MIXED_THREADS = """
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from svmstat.solvers.linear.liblinear_api import Data, train

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 30)) * np.logspace(0, 3, 30)
signs, codes = np.sign(rng.normal(size=60)), np.arange(60.0) % 3

def solve(number):
    if number % 4:
        return train(Data(X), signs, 2, 100.0, 1e-9).tolist()
    heard = []
    theta = train(Data(X[:9, :2]), codes[:9], 4, 0.01, 0.1, on_message=heard.append)
    return theta.tolist(), b"".join(heard)

alone = list(map(solve, range(4)))
with ThreadPoolExecutor(8) as pool:
    assert list(pool.map(solve, range(1200))) == alone * 300
"""

COMPILED = """
import numpy as np
from svmstat.solvers.kernel.compiled import add_rows

f = np.zeros(3)
add_rows(f, np.ones((4, 3)), np.arange(4), np.arange(4.0), 0)
assert f.tolist() == [6, 6, 6]
print(sum(add_rows.stats.cache_hits.values()))
"""

FULL_DISK = """
import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
"""


def run(code, **variables):
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | variables
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_threads_that_mix_liblinears_solvers():
    run(MIXED_THREADS)


def test_a_damaged_cache_is_made_again(tmp_path):
    assert run(COMPILED, NUMBA_CACHE_DIR=str(tmp_path)) == "0"
    for path in tmp_path.rglob("*.nb?"):
        path.write_bytes(path.read_bytes()[:40])
    assert run(COMPILED, NUMBA_CACHE_DIR=str(tmp_path)) == "0"
    assert run(COMPILED, NUMBA_CACHE_DIR=str(tmp_path)) == "1"


def test_a_cache_that_cannot_be_written(tmp_path):
    run(FULL_DISK + COMPILED, NUMBA_CACHE_DIR=str(tmp_path))
