"""Write a file whole or not at all."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from svmstat.errors import FileError


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` if the block succeeds."""
    target = Path(path).expanduser()
    if target.is_dir():
        raise FileError(f'"{path}" is a folder. Give the name of a file.')
    if target.exists() and not target.is_file():  # a device or pipe must be written, never replaced
        yield target
        return
    target = target.resolve()
    scratch = target.with_name(f".{target.stem[:100]}-{os.urandom(4).hex()}{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch()
        if target.exists():
            shutil.copymode(target, scratch)
    except OSError as error:
        raise FileError(f'Cannot write "{path}": {error.strerror}. Choose another place.') from error
    try:
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
