"""The commands and their arguments. Each imports its work only when it runs."""

import io
import os
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import svmstat as sv
from svmstat.cli.console import Status, check_outputs, check_suffix, say, tell
from svmstat.cli.options import FileOptions, ModelOptions, RecipeOptions, SplitOptions, with_option_groups
from svmstat.cores import thread_variables
from svmstat.errors import SvmstatError, SvmstatWarning
from svmstat.files import check_writable

app = typer.Typer(
    name="svmstat",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
r_app = typer.Typer(no_args_is_help=True, help="Install or inspect the R that parity checks use.")
app.add_typer(r_app, name="r")

DataFile = Annotated[
    Path, Argument(metavar="FILE", help="CSV, Excel, Parquet, R, JSON, LIBSVM, ARFF, SPSS, Stata or SAS.")
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model from svmstat fit --save or sv.save().")]
Folder = Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Where the plot and report go.")]
AsJson = Annotated[bool, Option("--json", help="Give the result as JSON.")]


def _show_version(asked: bool) -> None:
    if asked:
        print("svmstat", sv.__version__)
        raise typer.Exit


@app.callback()
def overview(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Support vector machines that agree with R. To see it all at work, run: svmstat demo"""


@app.command()
def demo(output: Folder = Path("svmstat-demo")) -> None:
    """Fit, plot and check the breast-cancer example, and write its report."""
    from svmstat.cli.demo import run_demo

    raise typer.Exit(run_demo(output))


@app.command()
@with_option_groups
def fit(
    file: DataFile,
    formula: Annotated[
        str,
        Argument(metavar="FORMULA", help='"class ~ a + b" or "class ~ . - id", in clean or original names.'),
    ],
    *,
    save: Annotated[Path | None, Option(help="Save the model as JSON.")] = None,
    report: Annotated[Path | None, Option(help="Write a self-contained HTML report.")] = None,
    check_r: Annotated[bool, Option("--check-r", help="Refit in R and compare.")] = False,
    as_json: AsJson = False,
    model: ModelOptions,
    steps: RecipeOptions,
    split: SplitOptions,
    reading: FileOptions,
) -> None:
    """Fit an SVM to a file and print its rule in the data's own units.

    By default it cleans the names, turns categories into indicators, normalizes, and fits a linear SVM to all
    rows. The options from --format on are needed only where a message asks for them.

    \b
    svmstat fit patients.csv "class ~ size + shape" --test-size 0.25 --save model.json
    svmstat fit reviews.xlsx "score ~ review" --text review --tune --report report.html
    """
    from svmstat.cli.inputs import read_formula
    from svmstat.cli.results import show_analysis
    from svmstat.cli.training import train

    check_outputs([save, report], [file])
    check_suffix("--save", save, (".json",))
    check_suffix("--report", report, (".html", ".htm"))
    check_writable(save, report)
    analysis = train(read_formula(file, formula, steps.text or [], reading), model, steps, split)
    raise typer.Exit(show_analysis(analysis, save=save, report=report, check_r=check_r, as_json=as_json))


@app.command()
@with_option_groups
def predict(
    model: ModelFile,
    file: DataFile,
    *,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write here, and not to the screen.")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Copy a column, such as an id. Repeatable.")
    ] = None,
    scores: Annotated[bool, Option("--scores", help="Add decision values and any probabilities.")] = False,
    raw_text: Annotated[
        bool, Option("--raw-text", help="Put no apostrophe before text that a spreadsheet would run.")
    ] = False,
    as_json: AsJson = False,
    reading: FileOptions,
) -> None:
    """Write one prediction for each row of a file, as CSV.

    Delimited text, Parquet and LIBSVM files are streamed, so they may be larger than memory.

    \b
    svmstat predict model.json new-patients.csv --keep id -o predictions.csv
    """
    from svmstat.cli.predicting import predictions, write_chunks

    check_outputs([output], [model, file])
    chunks = predictions(sv.load(model), file, reading, keep=keep or [], scores=scores)
    write_chunks(chunks, output, as_json=as_json, raw_text=raw_text)


@app.command()
@with_option_groups
def parity(
    model: ModelFile, file: DataFile, *, as_json: AsJson = False, split: SplitOptions, reading: FileOptions
) -> None:
    """Refit a saved model in R and compare every stage.

    FILE is the training data. If the fit held out rows, repeat its --test-size, --stratify and --seed.
    The exit status is 0 if the check passes, 3 if it fails and 4 if it could not run.
    """
    from svmstat.cli.checking import run_parity

    raise typer.Exit(run_parity(sv.load(model), file, split, reading, as_json=as_json))


@r_app.command()
def install(
    force: Annotated[bool, Option("--force", help="Build it afresh even if there is a usable R.")] = False,
) -> None:
    """Download a private R with tidymodels into your cache folder."""
    say(sv.install_r(force=force))


@r_app.command()
def status() -> None:
    """Show which R is used. The exit status is 1 if there is none."""
    found = sv.r_status()
    say(found)
    raise typer.Exit(Status.OK if found.available else Status.ERROR)


def main(arguments: list[str] | None = None) -> None:
    """Run one command and exit with its status. No error ends in a traceback."""
    os.environ.update(thread_variables())  # before numpy and Arrow start their pools
    if isinstance(sys.stdout, io.TextIOWrapper):
        # What goes to a file or a pipe must not depend on the locale.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    with warnings.catch_warnings(), _exit_when_told_to_stop():
        warnings.simplefilter("default", SvmstatWarning)
        warnings.showwarning = lambda message, *_: tell("Warning", message)
        try:
            with _flushed():
                app(arguments, prog_name="svmstat")
        except (SvmstatError, OSError) as error:
            if not isinstance(error.__cause__ or error, BrokenPipeError):  # the reader has all that it wants
                tell("Error", error)
        except MemoryError:
            tell("Error", "There is not enough memory. Use fewer rows or predictors.")
        except Exception as error:
            if os.environ.get("SVMSTAT_TRACEBACK"):
                raise
            tell("Error", f"A fault in svmstat: {error!r}. Set SVMSTAT_TRACEBACK=1 to see where.")
    sys.exit(Status.ERROR)


@contextmanager
def _exit_when_told_to_stop() -> Iterator[None]:
    """Unwind on SIGTERM and SIGHUP as on Ctrl-C, which removes part files and stops R."""
    numbers = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]
    fatal = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]  # not under nohup

    def handle_with(handler: Any) -> None:
        for number in fatal:
            signal.signal(number, handler)

    def stop(number: int, frame: object) -> None:
        # A closing terminal sends two, and the second would cut the clean-up short.
        handle_with(lambda *_: None)
        sys.exit(128 + number)

    handle_with(stop)
    try:
        yield
    finally:
        handle_with(signal.SIG_DFL)


@contextmanager
def _flushed() -> Iterator[None]:
    """Meet a full disk or a closed pipe here, and not as a traceback while Python shuts down."""
    try:
        yield
    finally:
        try:
            print(end="", flush=True)
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the text still buffered
            raise
