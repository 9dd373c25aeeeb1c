"""Write files whole or not at all."""

import errno
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import IO, Any, Literal

from svmstat.errors import FileError

_ANY_WRITE_BIT = 0o222
_FULL = (errno.ENOSPC, errno.EDQUOT)


@dataclass
class _Batch:
    """Finished part files with the paths that they will replace, and how to remove what is left over."""

    finished: list[tuple[Path, Path]] = field(default_factory=list)
    cleanup: ExitStack = field(default_factory=ExitStack)


_batch: ContextVar[_Batch | None] = ContextVar("batch", default=None)


@contextmanager
def all_or_none() -> Iterator[_Batch]:
    """The files written in the block appear when it succeeds. If it fails, none does."""
    if enclosing := _batch.get():
        yield enclosing
        return
    batch = _Batch()
    token = _batch.set(batch)
    with batch.cleanup:
        try:
            yield batch
        finally:
            _batch.reset(token)
        for part, target in batch.finished:
            with _explained(target):
                part.replace(target)


@contextmanager
def open_output(path: str | os.PathLike[str], mode: Literal["w", "wb"] = "wb") -> Iterator[IO[Any]]:
    """Open a file that replaces `path` if the block succeeds. Text is UTF-8, with its newlines as written.

    A device, a pipe or the process's own output cannot be replaced, so it is written as the block goes.
    """
    with all_or_none() as batch:
        with _explained(path):
            stream = _stream(path)
            part, target = _reserve(path, batch.cleanup) if stream is None else (None, None)
            file = _open(part or stream, mode)
        try:
            with file:
                yield file
                if part:
                    file.flush()
                    os.fsync(file.fileno())  # some disks say only now that they are full
        except OSError as error:
            if error.filename or not error.errno:  # the block was reading something else
                raise
            raise _cannot_write(path, error) from error
        if part and target:
            batch.finished.append((part, target))


def check_writable(*paths: Path | None) -> None:
    """Refuse a path before the work that would be lost with it."""
    for path in filter(None, paths):
        with _explained(path), ExitStack() as cleanup:
            if _stream(path) is None:
                _reserve(path, cleanup)


def _open(where: Any, mode: str) -> IO[Any]:
    text: dict[str, Any] = {"encoding": "utf-8", "newline": ""} if mode == "w" else {}
    if isinstance(where, int):
        print(end="", flush=True)  # what was printed earlier comes first
    return open(where, mode, closefd=not isinstance(where, int), **text)


def _stream(path: str | os.PathLike[str]) -> Path | int | None:
    """The device, pipe or descriptor to write to, or None for an ordinary file."""
    named = Path(path).expanduser()
    try:
        found = named.stat()
    except FileNotFoundError:
        return None
    if named.is_dir():
        raise FileError(f'"{path}" is a folder. Give the name of a file.')
    # Opening /dev/stdout or /dev/fd/3 afresh would empty the file that the shell is appending to.
    for descriptor in (1, 2, *([int(named.name)] if named.name.isdecimal() else [])):
        with suppress(OSError, OverflowError):
            if found.st_ino and os.path.samestat(found, os.fstat(descriptor)):
                return descriptor
    return None if named.is_file() else named


def _reserve(path: str | os.PathLike[str], cleanup: ExitStack) -> tuple[Path, Path]:
    """Make an empty part file beside the file that `path` names or links to, and return both."""
    target = Path(path).expanduser().resolve()
    part = target.with_name(f".{target.name[:50]}-{os.urandom(4).hex()}.part")
    for folder in reversed(list(takewhile(lambda folder: not folder.exists(), target.parents))):
        cleanup.callback(_remove, folder)
        folder.mkdir(exist_ok=True)
    cleanup.callback(_remove, part)
    part.touch()
    try:
        old = target.stat()
    except FileNotFoundError:
        return part, target
    if not (old.st_mode & _ANY_WRITE_BIT and os.access(target, os.W_OK)):
        raise FileError(f'"{path}" is read-only. Make it writable, or choose another name.')
    with suppress(OSError):  # some disks keep no permissions, and only root may give a file away
        shutil.copymode(target, part)
        if sys.platform != "win32":
            os.chown(part, -1, old.st_gid)
            os.chown(part, old.st_uid, -1)
    return part, target


def _remove(leftover: Path) -> None:
    """After a success this does nothing: the part file is gone, and a new folder is no longer empty."""
    with suppress(OSError):
        (leftover.rmdir if leftover.is_dir() else leftover.unlink)()


@contextmanager
def _explained(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _cannot_write(path, error) from error


def _cannot_write(path: str | os.PathLike[str], error: OSError) -> FileError:
    remedy = "Make room, or choose another place" if error.errno in _FULL else "Choose another place"
    if sys.platform == "win32" and isinstance(error, PermissionError):
        remedy = "Close it if another program has it open, or choose another place"
    return FileError(f'Cannot write "{path}": {error.strerror}. {remedy}.')
