import shlex
import shutil
from typing import NamedTuple

import pytest

from svmstat._resources import bundled
from svmstat.cli import main


class Run(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def svmstat(tmp_path, monkeypatch, capsys):
    """Run a command line in a scratch folder that holds a copy of the data."""
    shutil.copytree(bundled("data"), tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SVMSTAT_TRACEBACK", "1")

    def run(line, status=0):
        with pytest.raises(SystemExit) as stopped:
            main(shlex.split(line, comments=True))
        result = Run(stopped.value.code, *capsys.readouterr())
        assert result.status == status, result
        return result

    return run
