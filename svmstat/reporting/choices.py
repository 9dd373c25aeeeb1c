"""The sections on how the model was chosen: tuning and comparison."""

from svmstat.comparison.result import Comparison
from svmstat.errors import counted
from svmstat.models.specs import ModelSpec
from svmstat.plots.selection import plot_comparison, plot_tuning
from svmstat.reporting.blocks import Block, Figure, Section, Text, TextTable
from svmstat.reporting.wording import number, p_value, short, span
from svmstat.tuning.results import TuneResults


def tuning_section(results: TuneResults, chosen: ModelSpec) -> Section:
    best = results.show_best()
    metric = str(best["metric"].iloc[0])
    columns = [*results.parameters, "mean", "std_err"]
    settings = best[columns].itertuples(index=False)
    rows = [
        [number(value) if isinstance(value, float) else short(value) for value in row] for row in settings
    ]
    tried = f"{counted(len(results.candidates), 'setting')} on {counted(len(results.resamples), 'resample')}"
    blocks: list[Block] = [
        Text(f"Scores for {tried}, from {results.resamples.origin}. The table lists the best."),
        TextTable([*results.parameters, f"Mean {metric}", "Standard error"], rows, 0),
    ]
    blocks.append(Text(f"The model in this report is {chosen.call()}.", "note"))
    if results.parameters:
        results.select_best()  # for its warning about a best value on the grid's edge
        blocks.append(Figure("tuning", plot_tuning(results), f"The mean {metric} of each setting."))
    if failed := sum(note.failed for note in results.notes):
        blocks.append(Text(f"{counted(failed, 'fit')} failed; collect_notes() gives the reasons.", "note"))
    return Section("Tuning", blocks)


def comparison_section(comparison: Comparison) -> Section:
    rows = [
        [short(versus), number(gap), span(low, high), p_value(p)]
        for _, versus, gap, low, high, p in comparison.differences.to_numpy()
    ]
    interval = f"{comparison.level * 100:g}% interval"
    header = [f"{short(comparison.best)} against", f"Gap in {comparison.metric}", interval, "p"]
    about = f"The {comparison.metric} of each model. The verdict rests on the paired gaps in the table."
    figure = Figure("comparison", plot_comparison(comparison), about)
    return Section("Comparison", [Text(comparison.verdict), figure, TextTable(header, rows)])
