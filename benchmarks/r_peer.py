"""R doing the same work as in `ours`, under plain Rscript."""

import subprocess
import tempfile
from pathlib import Path

import svmstat as sv
from benchmarks import data
from svmstat.r.session.environment import private_prefix


def _rscript(*arguments):
    private = private_prefix() / "bin" / "Rscript"
    command = [str(private) if private.exists() else "Rscript", *map(str, arguments)]
    return subprocess.run(command, cwd=data.ROOT, check=True, capture_output=True)


def main_job(peer):
    sv.install_r()
    return lambda: _rscript("r_scripts/main_job.R"), None


def tune_linear(peer, n, p):
    folder = tempfile.TemporaryDirectory()
    data.table(n, p).to_csv(Path(folder.name) / "rows.csv", index=False)
    return lambda: _rscript("benchmarks/tune_linear.R", Path(folder.name) / "rows.csv"), None
