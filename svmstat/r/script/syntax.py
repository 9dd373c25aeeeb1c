"""Write Python values as R source. All users' text passes through here, so that it stays text."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from svmstat.errors import UnsupportedError
from svmstat.preprocessing.steps.categories import syntactic

_WIDTH = 96


class Code(str):
    """Text that is already R source."""


def literal(value: Any) -> Code:
    """A scalar, a vector from a sequence, or a named vector from a mapping."""
    if isinstance(value, Code):
        return value
    if value is None:
        return Code("NULL")
    if isinstance(value, str):
        return _quoted(value, '"')
    if isinstance(value, bool | np.bool_):
        return Code("TRUE" if value else "FALSE")
    if isinstance(value, Integral):
        return Code(int(value))
    if isinstance(value, Real):
        number = float(value)
        if math.isfinite(number):
            return Code(repr(number).removesuffix(".0"))
        return Code("NA" if math.isnan(number) else "Inf" if number > 0 else "-Inf")
    if isinstance(value, Mapping):
        return named_vector(value.items())
    return call("c", *value)


def assignments(pairs: Iterable[tuple[str, Any]]) -> list[Code]:
    """``name = value`` arguments."""
    return [Code(f"{symbol(name)} = {literal(value)}") for name, value in pairs]


def named_vector(pairs: Collection[tuple[str, Any]]) -> Code:
    if any(name in ("recursive", "use.names") for name, _ in pairs):  # c() would take these for its options
        return call("unlist", call("list", *assignments(pairs)))
    return call("c", *assignments(pairs))


def is_plain(name: str) -> bool:
    """Whether R reads the name without quotes, in any locale."""
    return name.isascii() and name[:1].isalpha() and syntactic(name) == name


def symbol(name: str) -> Code:
    return Code(name) if is_plain(name) else _quoted(name, "`")


def call(function: str, /, *arguments: Any, **named: Any) -> Code:
    """A call, broken over lines if it is long."""
    parts = [*map(literal, arguments), *(f"{name} = {literal(value)}" for name, value in named.items())]
    if sum(len(part) + 2 for part in parts) + len(function) <= _WIDTH:
        return Code(f"{function}({', '.join(parts)})")
    body = ",\n".join(_packed(parts)).replace("\n", "\n  ")
    return Code(f"{function}(\n  {body}\n)")


def pipeline(calls: Sequence[str]) -> Code:
    first, *rest = calls
    return Code(" |>\n  ".join([first, *(later.replace("\n", "\n  ") for later in rest)]))


def _packed(parts: Sequence[str]) -> list[str]:
    lines = [parts[0]]
    for part in parts[1:]:
        if len(lines[-1]) + len(part) + 2 <= _WIDTH and "\n" not in lines[-1] + part:
            lines[-1] += f", {part}"
        else:
            lines.append(part)
    return lines


def _quoted(text: str, mark: str) -> Code:
    if "\0" in text:
        raise UnsupportedError("R cannot hold text with a NUL character (\\0). Remove it from the data.")

    def escaped(character: str) -> str:
        if character in ("\\", mark):
            return f"\\{character}"
        if character.isprintable():
            return character
        # Bytes, since R allows no \u escape inside backticks.
        return "".join(f"\\x{byte:02x}" for byte in character.encode(errors="surrogatepass"))

    return Code(mark + "".join(map(escaped, text)) + mark)
