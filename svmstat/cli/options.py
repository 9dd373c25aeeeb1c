"""The groups of options that commands share. Nothing heavy is imported, so that help is quick."""

import inspect
import shlex
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from typing import Annotated, Any, Literal, get_args

from typer import Option

from svmstat.errors import ArgumentError

_Format = Literal[
    "delimited", "excel", "parquet", "rds", "rda", "json", "jsonl", "libsvm", "arff", "spss", "stata", "sas"
]


@dataclass(frozen=True)
class ModelOptions:
    kernel: Annotated[Literal["linear", "rbf", "poly", "sigmoid"], Option(help="The kind of SVM.")] = "linear"
    mode: Annotated[
        Literal["classification", "regression"] | None, Option(help="By default, from the outcome.")
    ] = None
    cost: Annotated[float | None, Option(help="The price of a margin error.  [default: 1]")] = None
    rbf_sigma: Annotated[float | None, Option(help="For rbf. By default, kernlab's estimate.")] = None
    degree: Annotated[int | None, Option(help="For poly.  [default: 1]")] = None
    scale_factor: Annotated[float | None, Option(help="For poly and sigmoid.  [default: 1]")] = None
    epsilon: Annotated[float | None, Option(help="Half the regression tube, in the outcome's units.")] = None
    class_weights: Annotated[
        str | None, Option(metavar="WEIGHTS", help='"balanced", or a list such as "fraud=10,ok=1".')
    ] = None
    event: Annotated[str | None, Option(metavar="CLASS", help="The class that counts as positive.")] = None
    tune: Annotated[
        bool, Option("--tune", help="Cross-validate the cost and kernel settings that you leave out.")
    ] = False
    folds: Annotated[int, Option(min=2, help="The number of folds for --tune.")] = 10


@dataclass(frozen=True)
class RecipeOptions:
    missing: Annotated[
        Literal["error", "drop", "impute"],
        Option(help="For missing values: stop, leave out the row, or fill in the median or commonest value."),
    ] = "error"
    text: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A predictor of free text, to use as tf-idf. Repeatable."),
    ] = None
    max_words: Annotated[int, Option(min=1, help="The words to keep from each --text column.")] = 1000
    normalize: Annotated[bool, Option(help="Give numeric predictors mean 0 and sd 1.")] = True
    keep_wild: Annotated[
        bool,
        Option("--keep-wild", help="Fit even if a value such as 9999 is far from the rest of its column."),
    ] = False


@dataclass(frozen=True)
class SplitOptions:
    test_size: Annotated[
        float | None, Option(metavar="SHARE", help="Hold out this share of the rows, such as 0.25.")
    ] = None
    stratify: Annotated[bool, Option("--stratify", help="Split within each class of the outcome.")] = False
    seed: Annotated[int, Option(help="For the split and the folds; picks R's rows after set.seed().")] = 123


@dataclass(frozen=True)
class FileOptions:
    format: Annotated[
        _Format | None, Option(metavar="KIND", help=f"One of {', '.join(get_args(_Format))}.")
    ] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet, or data frame of an .rda file.")] = (
        None
    )
    sep: Annotated[
        str | None, Option(metavar="CHAR", help='The separator, "tab", or " " for any blanks.')
    ] = None
    decimal: Annotated[Literal[".", ","] | None, Option(help="The decimal mark.")] = None
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, Option(help="For dates such as 01/02/2024.")
    ] = None
    comment: Annotated[str | None, Option(metavar="CHAR", help='What starts a comment line, or "none".')] = (
        None
    )
    quote: Annotated[str | None, Option(metavar="CHAR", help='The quote mark, or "none".')] = None
    encoding: Annotated[str | None, Option(metavar="NAME", help="The text encoding, such as cp1252.")] = None
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Without a header the columns are x1, x2...")
    ] = None
    units_row: Annotated[
        bool | None, Option("--units-row/--no-units-row", help="Leave out the row under the header.")
    ] = None
    skip: Annotated[int | None, Option(metavar="N", help="Leave out N lines above the table.")] = None
    skip_footer: Annotated[int | None, Option(metavar="N", help="Leave out N rows below the table.")] = None
    na: Annotated[
        list[str] | None, Option(metavar="TEXT", help="Another spelling of a missing value. Repeatable.")
    ] = None
    usual_na: Annotated[bool, Option(help="Read NA, ?, N/A and the like as missing.")] = True
    col_type: Annotated[
        list[str] | None, Option(metavar="COLUMN=TYPE", help="number, text, boolean or date. Repeatable.")
    ] = None
    labels: Annotated[
        Literal["check", "merge", "keep"], Option(help="For labels such as Yes and yes: stop, merge or keep.")
    ] = "check"

    def arguments(self, col_types: dict[str, str]) -> dict[str, Any]:
        """The arguments for `read_table`. The user's column types override `col_types`."""
        arguments = vars(self) | {"na": self.na or ()}
        arguments["col_types"] = col_types | pairs("--col-type", arguments.pop("col_type") or [], "zip=text")
        if self.sep in ("tab", "\\t"):
            arguments["sep"] = "\t"
        return arguments | {mark: "" for mark in ("quote", "comment") if arguments[mark] == "none"}


def pairs(option: str, items: list[str], example: str) -> dict[str, str]:
    """Read NAME=VALUE items. A name may itself hold an equals sign."""
    for item in items:
        if "=" not in item:
            raise ArgumentError(f'{option} cannot use "{item}". Write it like {example}.')
    return {name.strip(): value.strip() for name, _, value in (item.rpartition("=") for item in items)}


def type_option(column: str, kind: str) -> str:
    """The option that sets a column's type, as it is typed in a shell."""
    return f"--col-type {shlex.quote(f'{column}={kind}')}"


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of each dataclass parameter as options, and gather them again for the call."""
    parameters = inspect.signature(command).parameters.values()
    groups = {item.name: item.annotation for item in parameters if is_dataclass(item.annotation)}

    @wraps(command)
    def gather(**values: Any) -> None:
        gathered = {
            name: group(**{field.name: values.pop(field.name) for field in fields(group)})  # type: ignore[operator]
            for name, group in groups.items()
        }
        command(**values, **gathered)

    flat = []
    for item in parameters:
        members = inspect.signature(item.annotation).parameters.values() if item.name in groups else [item]
        flat += [member.replace(kind=member.KEYWORD_ONLY) for member in members]
    gather.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    gather.__annotations__ = {item.name: item.annotation for item in flat}
    return gather
