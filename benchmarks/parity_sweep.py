"""Check fits against live R, on real data and on drawn workflows, and write the matrix to reports/.

python -m benchmarks.parity_sweep                            every real case, and 600 drawn ones
python -m benchmarks.parity_sweep --case 17                  one drawn case, printed in full
python -m benchmarks.parity_sweep --case cells/recipe/rbf    one real case
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

import pandas as pd

import svmstat as sv
from benchmarks.parity_drawn import Case, draw_case
from benchmarks.parity_real import MOST_KERNEL_ROWS, REAL_CASES, real_case
from svmstat.errors import collect_warnings
from svmstat.files import open_output
from svmstat.progress import progress
from svmstat.r.session.environment import shared_session

REPORTS = Path(__file__).resolve().parent.parent / "reports"
VERDICTS = ["passed", "not checked", "failed", "error"]
SOLVED_AGAIN = "solved again in R, where the engine stopped short"


def case_named(name: str) -> Case:
    return draw_case(int(name)) if name.isdigit() else real_case(name)


def check_case(case: Case) -> sv.Parity:
    with collect_warnings():
        fit = case.workflow.fit(case.train)
    session = shared_session()
    session.evaluate("icuSetCollate(locale = collation)", collation=case.collation)
    try:
        return sv.check_parity(fit, case.train, new_data=case.test)
    finally:
        session.evaluate("icuSetCollate(locale = 'default')")


def outcome_of(case: Case) -> dict[str, object]:
    """One line of the report. The verdict "error" means that either side raised."""
    line: dict[str, object] = {
        "case": case.name,
        "rows": len(case.train),
        "features": "; ".join(case.features),
    }
    try:
        result = check_case(case)
    except sv.SvmstatError as error:
        return line | {"verdict": "error", "reason": " ".join(str(error).split())}
    table = result.table()
    gap = table.loc[table["stage"] == "decision values", "gap"].max()
    doubtful = table[table["verdict"] == result.verdict].iloc[0]
    excuse = doubtful["note"] if result.verdict == "not checked" else ""
    reason = "" if result.passed else excuse or f"{doubtful['stage']}: {doubtful['item']}"
    if table["note"].str.contains("solved the same problem again").any():
        line["features"] = f"{line['features']}; {SOLVED_AGAIN}"
    return line | {"verdict": result.verdict, "decision_gap": float(f"{gap:.2g}"), "reason": reason}


def _markdown(table: pd.DataFrame) -> str:
    rows = [list(table.columns), ["---"] * table.shape[1], *table.to_numpy().tolist()]
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in rows)


def _real_table(cases: pd.DataFrame) -> pd.DataFrame:
    """A row for each real set, and a column for each way of fitting it."""
    parts = cases["case"].str.split("/", expand=True)
    marks = cases["features"].str.contains(SOLVED_AGAIN).map({True: "\\*", False: ""})
    cells = cases["verdict"] + marks + cases["rows"].map(" ({:,})".format)
    long = pd.DataFrame({"set": parts[0], "way": parts[2] + " by " + parts[1], "cell": cells})
    return long.pivot_table("cell", "set", "way", aggfunc="first", sort=False).reset_index()


def write_report(every_case: pd.DataFrame) -> None:
    is_real = every_case["case"].isin(REAL_CASES)
    real, cases = every_case[is_real], every_case[~is_real]
    long = cases.assign(feature=("all; " + cases["features"]).str.split("; ")).explode(
        "feature", ignore_index=True
    )
    matrix = pd.crosstab(long["feature"], long["verdict"]).reindex(columns=VERDICTS, fill_value=0)
    gaps = long[long["verdict"] == "passed"].groupby("feature")["decision_gap"].median()
    matrix["median gap when passed"] = gaps.map("{:.1e}".format)
    open_cases = every_case[every_case["verdict"] != "passed"]
    causes = open_cases.groupby(
        ["verdict", open_cases["reason"].str.replace(r"(:| by \d).*", "", regex=True)]
    )
    reasons = causes["case"].agg(cases=lambda numbers: ", ".join(map(str, numbers))).reset_index()
    versions = {"svmstat": sv.__version__, **sv.r_status().versions}
    text = f"""# Parity with R

`make parity` ran `check_parity` on {len(real)} fits to real data and {len(cases)} drawn workflows, on training and new
rows. [parity-cases.csv](parity-cases.csv) lists the cases, and `python -m benchmarks.parity_sweep --case NAME` prints
one in full.

Versions: {", ".join(f"{name} {version}" for name, version in versions.items())}.

## Real data

{(real["verdict"] == "passed").sum()} of {len(real)} passed.

The sets come from R's packages, and the models are `svm_linear()` and `svm_rbf()` with their defaults. A formula takes
the complete rows. A recipe imputes, makes indicators, drops constant columns and normalizes. For RBF, a set with more
than {MOST_KERNEL_ROWS:,} rows is cut to a seeded sample of that many. A quarter of the rows are held out, and each
cell gives the number trained on. A star means that the engine stopped short and R solved the problem again.

{_markdown(_real_table(real))}

## Drawn workflows

A case counts in every row that it has the feature of. The gap is the worst one in a case's decision values.

{_markdown(matrix.reset_index())}

## Cases that did not pass

"Not checked" means that R could not confirm the answer, for a reason that the check measured.
[Working with R](../docs/r.md#when-r-cannot-confirm-a-fit) explains each.

{_markdown(reasons)}
"""
    for name, content in (("parity-matrix.md", text), ("parity-cases.csv", every_case.to_csv(index=False))):
        with open_output(REPORTS / name, "w") as file:
            file.write(content)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cases", type=int, default=600, help="how many to draw")
    parser.add_argument("--case", help="check only this one, and write no report")
    arguments = parser.parse_args()
    if arguments.case is not None:
        case = case_named(arguments.case)
        print(case.workflow, result := check_case(case), sep="\n")
        return int(result.verdict == "failed")
    shared_session()
    names, lines = [*REAL_CASES, *map(str, range(arguments.cases))], []
    with progress("Checking against R", len(names), "cases") as bar:
        for name in names:
            lines.append(outcome_of(case_named(name)))
            bar.advance()
    cases = pd.DataFrame(lines)
    write_report(cases)
    print(cases["verdict"].value_counts().to_string())
    return int(cases["verdict"].isin(["failed", "error"]).any())


if __name__ == "__main__":
    sys.exit(main())
