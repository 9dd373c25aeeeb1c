"""The first cases of the parity sweep; ``benchmarks/parity_sweep.py`` runs them all."""

import pandas as pd
import pytest

from benchmarks.parity_sweep import draw_case, outcome_of


@pytest.mark.live_r
def test_drawn_workflows_agree_with_r():
    cases = pd.DataFrame([outcome_of(draw_case(number)) for number in range(40)])
    others = cases[cases["verdict"] != "passed"]
    # Whether R's solvers reach the limit on a hard case depends on the machine's rounding.
    assert set(others["verdict"]) <= {"not checked"}, others.to_string()
    assert len(others) <= 3, others.to_string()


@pytest.mark.live_r
@pytest.mark.parametrize(
    "number",
    [
        pytest.param(312, id="an outcome step after dropped rows, and a column named Bias"),
        pytest.param(321, id="original weights of an imputed integer column"),
        pytest.param(283, id="a component that R turns round"),
        pytest.param(223, id="glm with columns that the others explain"),
        pytest.param(341, id="glm with row weights and a column named weights"),
        pytest.param(412, id="a power that would round the column away"),
        pytest.param(492, id="a contrast that is zero only up to rounding"),
        pytest.param(751, id="a power that both sides treat as the log"),
    ],
)
def test_a_case_that_needs_care_in_r(number):
    assert outcome_of(draw_case(number))["verdict"] == "passed"
