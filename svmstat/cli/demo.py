"""``svmstat demo``: the breast-cancer boundary, its picture, R's verdict and a report."""

from pathlib import Path

import svmstat as sv
from svmstat.cli.checking import check_against_r
from svmstat.cli.console import Status, say
from svmstat.cli.results import Performance, say_meanwhile, write_report
from svmstat.cli.training import Analysis
from svmstat.files import all_or_none, check_writable

_FORMULA = "class ~ bland_chromatin + single_epithelial_cell_size"
_DESCRIPTION = "Wisconsin breast-cancer biopsies (W. Wolberg, 1990). Class 1 is malignant and 0 is benign."


def run_demo(folder: Path) -> Status:
    """Only a check that ran and failed is a failure: a machine without R still sees the rest."""
    plot, report = folder / "boundary.png", folder / "report.html"
    check_writable(plot, report)
    split = sv.initial_split(sv.load_data("breast-cancer"), seed=123)
    train, test = split.training(), split.testing()
    recipe = sv.recipe(_FORMULA, train).step_normalize(sv.all_numeric_predictors())
    analysis = Analysis(sv.workflow(recipe, sv.svm_linear(cost=1)).fit(train), train, test)
    say_meanwhile(_DESCRIPTION, analysis.fit, Performance.of(analysis))

    verdict = check_against_r(analysis.fit, split)
    say_meanwhile(verdict)

    with all_or_none():
        sv.save_plot(sv.plot_boundary(analysis.fit, test), plot)
        write_report(analysis, verdict, report, _DESCRIPTION)
    say(f"Wrote {plot} and {report}")
    return Status.PARITY_FAILED if verdict.status == Status.PARITY_FAILED else Status.OK
