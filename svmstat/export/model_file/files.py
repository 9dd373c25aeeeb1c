"""Save a fit as versioned JSON, and load it without running any code from the file."""

import json
import os
from pathlib import Path
from typing import Any

import msgspec

from svmstat import __version__
from svmstat.errors import ArgumentError, FileError, LimitError, UnsupportedError, quoted
from svmstat.export.model_file import schema, version_1
from svmstat.export.model_file.consistency import Damage, check_fit
from svmstat.export.model_file.reading import rebuilt
from svmstat.export.model_file.text import MAX_DEPTH, checksum, json_text
from svmstat.export.model_file.writing import described
from svmstat.files import open_output
from svmstat.models.tasks import TASKS
from svmstat.workflows.fitted import FittedWorkflow, check_fitted
from svmstat.workflows.sharing import without_data

FORMAT, FORMAT_VERSION = "svmstat model", 2
MAX_FILE_BYTES = 1_000_000_000
_HEAD_BYTES = 4096


def save(fit: FittedWorkflow, path: str | os.PathLike[str]) -> None:
    """Write a fit to a JSON file, whole or not at all. It stands where R has ``saveRDS``.

    The file holds no training rows other than a kernel model's support vectors.

    Examples
    --------
    >>> import tempfile, svmstat as sv
    >>> iris = sv.load_data("iris")
    >>> fit = sv.workflow("species ~ .", sv.svm_linear()).fit(iris)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sv.save(fit, f"{folder}/model.json")
    ...     sv.load(f"{folder}/model.json").augment(iris).equals(fit.augment(iris))
    True
    """
    check_fitted(fit, "save", list(TASKS))
    content = msgspec.to_builtins(described(without_data(fit)))
    header = {"format": FORMAT, "version": FORMAT_VERSION, "svmstat": __version__}
    document = {**header, "checksum": checksum(content), "fit": content}
    try:
        check_fit(_fit(content, FORMAT_VERSION))
    except Damage as damage:
        raise UnsupportedError(f"This fit would not load again, so it is not saved: {damage}.") from None
    with open_output(path) as file:
        size = 0
        for piece in json_text(document):
            size += file.write(piece.encode(errors="backslashreplace"))
            _check_size(path, size)
        _check_size(path, size + file.write(b"\n"))


def load(path: str | os.PathLike[str]) -> FittedWorkflow:
    """Read a file written by `save`. Its predictions are those of the saved fit, to the last bit.

    A file that is cut short, edited, of another kind or of a newer format raises `FileError`.
    """
    try:
        document = _document(path)
        content = document.get("fit")
        found = checksum(content)  # first, since it also limits the nesting
        fit = _fit(content, document["version"])
        if found != document.get("checksum"):
            raise Damage("its values do not match its checksum, so one was changed after saving")
        check_fit(fit)
    except RecursionError:
        raise LimitError(
            f'"{path}" nests deeper than the limit of {MAX_DEPTH} levels for a model file.'
        ) from None
    except (Damage, OverflowError) as damage:
        remedy = "Restore the file or save the fit again."
        if (writer := document.get("svmstat", __version__)) != __version__:
            remedy += f" It was written by svmstat {str(writer)[:20]}; if that is a later release, upgrade."
        raise FileError(f'"{path}" is damaged: {damage}. {remedy}') from None
    return fit


def _fit(content: Any, version: int) -> FittedWorkflow:
    try:
        return rebuilt(_record(version_1.upgraded(content) if version == 1 else content))
    except KeyError as error:
        raise Damage(f"it lacks or misspells {quoted(error.args)}") from None
    except (ValueError, TypeError, AttributeError, msgspec.ValidationError) as error:
        raise Damage(str(error).replace("`$.", "`").rstrip(".")[:1000]) from None


def _record(content: Any) -> schema.Fit:
    """The content in the schema's types. Other tools may write 2 as 2.0, and nothing else is converted."""
    try:
        return msgspec.convert(content, schema.Fit)
    except msgspec.ValidationError:
        record = msgspec.convert(content, schema.Fit, strict=False)
    # That takes "2" as well as 2.0. So a copy with an integer in place of every float must pass strictly.
    msgspec.convert(json.loads(json.dumps(content), parse_float=lambda _: 0), schema.Fit)
    return record


def _check_size(path: str | os.PathLike[str], size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise LimitError(
            f'"{path}" is past the limit of {MAX_FILE_BYTES:,} bytes for a model file. A kernel model is smaller '
            "with fewer rows or columns, and a fit of any size can be pickled."
        )


def _document(path: str | os.PathLike[str]) -> dict[str, Any]:
    if not isinstance(path, str | os.PathLike):
        raise ArgumentError(f"load() takes the name of a file, not a {type(path).__name__}.")
    source = Path(path).expanduser()
    try:
        _check_size(path, source.stat().st_size)
        with source.open("rb") as file:
            head = file.read(_HEAD_BYTES)
            text = head + file.read() if b"{" in head[:16] + head.lstrip()[:1] else head
    except OSError as error:
        raise FileError(f'Cannot read "{path}": {error.strerror}. Give a file written by save().') from None
    try:
        document = json.loads(text)
    except ValueError as error:
        if FORMAT.encode() in head or not text.strip():
            remedy = "Restore it or save it again."
            raise FileError(f'"{path}" is cut short or is no longer valid JSON ({error}). {remedy}') from None
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        hint = " For a tidymodels fit, use from_r()." if source.suffix.lower() == ".rds" else ""
        raise FileError(f'"{path}" is not a svmstat model file. Give a file written by save().{hint}')
    version = document.get("version")
    if type(version) is int and version > FORMAT_VERSION:
        raise FileError(
            f'"{path}" has format version {version}, and svmstat {__version__} reads up to version '
            f"{FORMAT_VERSION}. Upgrade svmstat."
        )
    if version not in range(1, FORMAT_VERSION + 1):
        raise FileError(f'"{path}" is damaged: its format version is {version!r:.40}. Restore the file.')
    return document
