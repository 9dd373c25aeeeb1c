"""Ctrl-C ends a long fit, and no thread goes on working afterwards."""

import subprocess
import sys

import pytest

SCRIPT = """
import signal, sys, threading
import numpy as np, pandas as pd, svmstat as sv
from svmstat import progress

# The signal is raised from inside the fit, the first time that it reports progress.
progress.Progress.advance = lambda *_, **__: signal.raise_signal(signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
rng = np.random.default_rng(0)
data = pd.DataFrame(rng.normal(size=(40_000, 40))).add_prefix("x").assign(y=rng.integers(3, size=40_000).astype(str))
try:
    sv.workflow("y ~ .", {spec}).fit(data)
except KeyboardInterrupt:
    for thread in threading.enumerate():
        if thread.daemon:
            thread.join()
    print("interrupted")
"""


@pytest.mark.parametrize(
    "spec",
    [
        'sv.svm_linear(cost=1e4, multiclass="crammer_singer")',  # hours of work if left alone
        'sv.svm_linear(cost=1e4, loss="hinge").set_engine("liblinear")',
        'sv.svm_linear().set_engine("newton")',
        "sv.svm_rbf(cost=1e4)",
        'sv.svm_rbf(cost=1e4).set_engine("libsvm")',
    ],
)
def test_ctrl_c_stops_the_fit(spec):
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT.format(spec=spec)], capture_output=True, text=True, timeout=120
    )
    assert (done.stdout, done.returncode) == ("interrupted\n", 0), done.stderr
