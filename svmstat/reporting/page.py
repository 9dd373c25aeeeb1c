"""`report`: gather the sections, and write them as one HTML file."""

from __future__ import annotations

import os
from base64 import b64encode
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, Literal

from jinja2 import Environment, PackageLoader, StrictUndefined

from svmstat.comparison.result import Comparison
from svmstat.errors import ArgumentError, check_type, collect_warnings, counted
from svmstat.files import all_or_none, open_output
from svmstat.inference.intervals import infer
from svmstat.inference.result import Inference
from svmstat.plots import inputs
from svmstat.plots.inputs import intervals_for
from svmstat.plots.saving import picture, save_plot
from svmstat.r.parity.results import Parity
from svmstat.reporting.blocks import Figure, Section, Text
from svmstat.reporting.choices import comparison_section, tuning_section
from svmstat.reporting.reproduction import reproduction_section
from svmstat.reporting.rule import picture_section, rule_in_words, terms_section
from svmstat.reporting.scores import assess
from svmstat.reporting.study import Study, quick_intervals
from svmstat.reporting.verdict import ParityChoice, parity_for, parity_section, verdict_in_words
from svmstat.reporting.wording import listed, quote, short
from svmstat.tables.frames import FrameLike
from svmstat.tuning.results import TuneResults
from svmstat.workflows.fitted import FittedWorkflow
from svmstat.workflows.sharing import with_whole_recipe

_DPI = 150
_LARGEST_SVG = 350_000
_PIXELS_PER_INCH = 105
_MOST_WARNINGS = 20


def report(
    fit: FittedWorkflow,
    train: FrameLike | None = None,
    test: FrameLike | None = None,
    *,
    path: str | os.PathLike[str] = "report.html",
    title: str | None = None,
    description: str | None = None,
    tuning: TuneResults | None = None,
    comparison: Comparison | None = None,
    parity: ParityChoice = "auto",
    intervals: Inference | bool | Literal["auto"] = "auto",
    x: str | None = None,
    y: str | None = None,
    at: Mapping[str, Any] | None = None,
    figures: str | os.PathLike[str] | None = None,
) -> Path:
    """Write one self-contained HTML page that a colleague can read without the code, and return its path.

    It opens with the rule, its performance and R's verdict. The plots, weights, warnings and the code that
    reproduces the fit follow. Apart from the points in its plots, it holds no rows of the data.

    Parameters
    ----------
    train : DataFrame, optional
        The training rows, which a fit that was loaded from a file no longer holds.
    test : DataFrame, optional
        Rows that the fit has not seen. Without them the training rows are scored, and the page says so.
    path : path
        Ends in .html or .htm. The file is written whole or not at all.
    title, description : str, optional
        Your own heading, and a paragraph under it, such as the source of the data.
    tuning, comparison : optional
        Results of `tune_grid` and `compare`, for a section each.
    parity : "auto", bool, None or the result of `check_parity`
        "auto" runs the check if R is installed and the fit has up to 10,000 rows and 200 terms. True always
        runs it. None and False never start R.
    intervals : "auto", bool or the result of `infer`
        "auto" gives a linear fit intervals if they should take under five seconds.
    x, y, at
        The view of the boundary, as in `plot_boundary`.
    figures : path, optional
        A folder in which to save each figure as PNG, SVG and PDF too.

    Examples
    --------
    >>> import svmstat as sv, tempfile
    >>> split = sv.initial_split(sv.load_data("iris"), seed=1)
    >>> fit = sv.workflow("species ~ .", sv.svm_linear()).fit(split.training())
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     report(fit, test=split.testing(), path=f"{folder}/iris.html", parity=None).name
    'iris.html'
    """
    fit = inputs.one_fit(fit)
    if Path(path).suffix.lower() not in (".html", ".htm"):  # so that a slip cannot overwrite the data
        raise ArgumentError(f'"{path}" is not the name of a web page. End it with .html.')
    check_type("tuning", tuning, TuneResults | None, "Give the result of tune_grid().")
    check_type("comparison", comparison, Comparison | None, "Give the result of compare().")
    training = inputs.rows_for(fit, fit.training_data(train))
    fit = with_whole_recipe(fit, training)
    testing = None if test is None else inputs.rows_for(fit, test)
    with collect_warnings() as raised:
        if isinstance(intervals, str) and intervals == "auto":
            spread = quick_intervals(fit, training)
        else:
            spread = infer(fit, training) if intervals is True else intervals_for(fit, intervals, "intervals")
        study = Study.of(fit, training, testing, spread)
        assessment = assess(study)
        pictures = picture_section(study, {"x": x, "y": y, "at": at})
        sections = [*pictures, *terms_section(study), assessment.section]
        sections += [] if tuning is None else [tuning_section(tuning, fit.spec)]
        sections += [] if comparison is None else [comparison_section(comparison)]
        check = parity_for(fit, training, parity)
        finding = [*rule_in_words(study), assessment.finding, verdict_in_words(check)]
    if warnings := list(dict.fromkeys([*fit.notes, *(spread.notes if spread else ()), *map(str, raised)])):
        plural = "s" if len(warnings) > 1 else ""
        finding.append(Text(f"Before relying on this, read the warning{plural} below.", "caution"))
        sections.insert(0, _warnings_section(warnings))
    if isinstance(check, Parity):
        sections.append(parity_section(check))
    sections.append(reproduction_section(fit, training, check.versions if isinstance(check, Parity) else {}))
    sections.insert(0, Section("The finding", finding))

    heading = f"Predicting {short(fit.outcome)} from {listed(fit.predictors, 3)}" if title is None else title
    page = _render(str(heading), [_summary(fit), *([str(description)] if description else [])], sections)
    with all_or_none():
        with open_output(path) as file:
            file.write(page.encode(errors="replace"))
        if figures is not None:
            drawn = [block for section in sections for block in section.blocks if isinstance(block, Figure)]
            for block, suffix in product(drawn, ("png", "svg", "pdf")):
                save_plot(block.plot, Path(figures) / f"{block.name}.{suffix}")
    return Path(path)


def _summary(fit: FittedWorkflow) -> str:
    text = f"A {fit.spec.family.title}, trained on {counted(fit.prepared.n_rows, 'row')}"
    text += f" with {counted(len(fit.predictors), 'predictor')}."
    return f"{text} The classes are {listed(map(quote, fit.classes), 8)}." if fit.classes else text


def _warnings_section(warnings: list[str]) -> Section:
    more = [f"And {len(warnings) - _MOST_WARNINGS:,} more."] if len(warnings) > _MOST_WARNINGS else []
    return Section("Warnings", [Text(text, "caution") for text in [*warnings[:_MOST_WARNINGS], *more]])


def _image(figure: Figure) -> dict[str, Any]:
    """The figure as an image's attributes. An SVG inside ``<img>`` can run nothing and load nothing."""
    content, kind = picture(figure.plot, "svg", _DPI), "svg+xml"
    if len(content) > _LARGEST_SVG:
        content, kind = picture(figure.plot, "png", _DPI), "png"
    width, height = (round(inches * _PIXELS_PER_INCH) for inches in figure.plot.theme.getp("figure_size"))
    source = f"data:image/{kind};base64,{b64encode(content).decode()}"
    return {"src": source, "width": width, "height": height}


def _render(title: str, leads: Sequence[str], sections: Sequence[Section]) -> str:
    loader = PackageLoader("svmstat.reporting", "template")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.get_template("page.html")
    return template.render(title=title, leads=leads, sections=sections, image=_image)
