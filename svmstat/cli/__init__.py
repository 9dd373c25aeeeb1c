"""The ``svmstat`` command."""

from svmstat.cli.commands import main

__all__ = ["main"]
