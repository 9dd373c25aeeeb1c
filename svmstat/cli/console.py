"""What the commands print: results, and one-line errors and warnings that speak of options."""

import json
import math
import os
import re
import shlex
import sys
from collections.abc import Iterable
from dataclasses import fields
from enum import IntEnum
from pathlib import Path
from typing import Any

from svmstat.cli.options import FileOptions, ModelOptions, type_option
from svmstat.errors import FileError


class Status(IntEnum):
    OK = 0
    ERROR = 1
    USAGE = 2
    PARITY_FAILED = 3
    PARITY_NOT_CHECKED = 4


_OPTIONS = "|".join(field.name for group in (FileOptions, ModelOptions) for field in fields(group))
_TEXT = r'"(?:[^"\\]|\\.)*"'
_ARGUMENT = re.compile(
    rf'(?<![\w"(-])(?:col_types=(?P<types>\{{{_TEXT}: "\w+"\}})'
    rf"|(?P<name>{_OPTIONS})=(?:(?P<texts>\[{_TEXT}(?:, {_TEXT})*\]|{_TEXT})|(?P<bare>-?\w+(?:\.\d+)?|)))"
)
# Users' text must not steer the terminal.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(*parts: object) -> None:
    """Print results, each followed by an empty line."""
    for part in parts:
        print(_inert(str(part)), end="\n\n", flush=True)


def tell(kind: str, message: object) -> None:
    """Print one line to standard error, with the library's arguments named as options."""
    line = _ARGUMENT.sub(_as_option, " ".join(str(message).splitlines()))
    print(_inert(f"{kind}: {line}"), file=sys.stderr, flush=True)


def say_json(value: Any) -> None:
    print(json.dumps(json_values(value), indent=2, allow_nan=False))


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Before any work is done, refuse to write over an input or to write one file twice."""
    taken = dict.fromkeys(inputs, "an input")
    for output in filter(None, outputs):
        for other, role in taken.items():
            if _same_file(output, other):
                raise FileError(f'"{output}" is also {role} of this command. Give the output another name.')
        taken[output] = "another output"


def check_suffix(option: str, path: Path | None, suffixes: tuple[str, ...]) -> None:
    """A slip such as ``--save patients.csv`` must not replace data, nor show only after a long fit."""
    if path is not None and path.suffix.lower() not in suffixes:
        raise FileError(f'{option} cannot write "{path}". End the name with {suffixes[0]}.')


def _same_file(first: Path, second: Path) -> bool:
    first, second = (Path(os.path.realpath(path.expanduser())) for path in (first, second))
    return first.samefile(second) if first.exists() and second.exists() else first == second


def _as_option(match: re.Match[str]) -> str:
    try:
        value = json.loads(match["types"] or match["texts"] or '""')
    except ValueError:  # users' own text, which only looks like an argument
        return match[0]
    if match["types"]:
        return type_option(*value.popitem())
    option = match["name"].replace("_", "-")
    if match["bare"] == "" and match.string.startswith("'", match.end()):  # the value follows, already quoted
        return f"--{option} "
    if match["bare"] in ("True", "False", ""):
        return f"--no-{option}" if match["bare"] == "False" else f"--{option}"
    values = value if isinstance(value, list) else [value or match["bare"] or "none"]
    return " ".join(f"--{option} {shlex.quote(one)}" for one in values)


def _inert(text: str) -> str:
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def json_values(value: Any) -> Any:
    """The value in JSON's own types. A table becomes a list of rows, and NaN and infinity become null."""
    import numpy as np
    import pandas as pd

    if isinstance(value, pd.DataFrame):
        known = value.notna() & ~value.isin([np.inf, -np.inf])
        return value.astype(object).where(known, None).to_dict("records")
    if isinstance(value, dict):
        return {key: json_values(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
