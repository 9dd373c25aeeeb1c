"""Dates in text are dates, and a model that learned them as text still scores them."""

from datetime import UTC, datetime

import pandas as pd
import pytest

import svmstat as sv

pytestmark = pytest.mark.filterwarnings("error")

DAYS = [datetime(2024, 1, 5), datetime(2024, 2, 29), datetime(1999, 12, 1)]
MOMENTS = [datetime(2024, 1, 5, 0, 30), datetime(2024, 2, 29, 12, 5), datetime(1999, 12, 1, 23, 59)]


def file_of(cells):
    return "id;when\n" + "".join(f"{row};{cell}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize(
    "layout",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%m/%d/%y",
        "%d %b %Y",
        "%d-%b-%y",
        "%d%b%Y",
        "%B %d, %Y",
    ],
)
@pytest.mark.parametrize("clock", ["", " %H:%M", "T%H:%M:%S.%f", " %I:%M:%S %p"])
def test_a_date_in_any_usual_form(read, layout, clock):
    expected = MOMENTS if clock else DAYS
    column = read(file_of([*(moment.strftime(layout + clock) for moment in expected), "NA"]))["when"]
    assert (column.dtype, column[:3].tolist(), column.isna().sum()) == ("datetime64[us]", expected, 1)


@pytest.mark.parametrize("cell", ["2024-01-05T23:30:00Z", "2024-01-06 01:30+02:00", "2024/01/05 23:30 UTC"])
def test_a_time_with_a_zone_is_that_instant(read, cell):
    assert read(file_of([cell] * 2))["when"][0] == datetime(2024, 1, 5, 23, 30, tzinfo=UTC)


def test_a_day_and_month_that_could_swap_are_a_question(read):
    content = file_of(["01/01/2024", "01/02/2024", "03/04/2024"])
    with pytest.raises(sv.FileError, match=r'"01/02/2024" may be .* date_order="dmy" or date_order="mdy"'):
        read(content)
    assert read(content, date_order="dmy")["when"].dt.month.tolist() == [1, 2, 4]
    assert read(content, date_order="mdy")["when"].dt.month.tolist() == [1, 1, 3]


def test_one_late_date_settles_the_order_and_one_against_it_is_named(read):
    cells = ["01/02/2024"] * 5000 + ["13/02/2024"] * 2
    assert set(read(file_of(cells))["when"].dt.month) == {2}
    with pytest.raises(sv.FileError, match='row 5,003 has "02/13/2024"'):
        read(file_of([*cells, "02/13/2024"]))


def test_the_order_carries_over_from_chunk_to_chunk(saved):
    path = saved(file_of(["13/02/2024"] * 500 + ["01/02/2024"] * 500))
    assert {month for chunk in sv.read_chunks(path, chunk_rows=100) for month in chunk["when"].dt.month} == {
        2
    }


def test_a_day_that_does_not_exist_is_named(read):
    with pytest.raises(sv.FileError, match='holds dates, but data row 10 has "2023-02-29"'):
        read(file_of(["2023-02-28"] * 9 + ["2023-02-29"]))


@pytest.mark.parametrize(
    "cells", [["1.2.3", "1.10.2"], ["555-12-3456"] * 2, ["10:30", "11:00"], ["May", "June"]]
)
def test_what_only_resembles_a_date_stays_text(read, cells):
    assert read(file_of(cells))["when"].tolist() == cells


@pytest.mark.parametrize("layout", ["%Y-%m-%d", "%d/%m/%Y", "%Y-%m-%dT%H:%M:%SZ", "%d %b %Y %H:%M"])
@pytest.mark.parametrize("novel", [False, True])
def test_a_model_with_dates_as_text_levels_scores_the_same_file(saved, tmp_path, layout, novel):
    path = saved(
        "day,y\n" + "".join(f"{day:{layout}},{y}\n" for day, y in zip(MOMENTS, "aba", strict=True)) * 4
    )
    as_text = pd.read_csv(path)
    recipe = sv.recipe("y ~ .", as_text)
    recipe = recipe.step_impute_mode("day").step_novel("day") if novel else recipe
    sv.save(sv.workflow(recipe.step_dummy("day"), sv.svm_linear()).fit(as_text), tmp_path / "m.json")
    fit, dated = sv.load(tmp_path / "m.json"), sv.read_table(path)
    assert dated["day"].dtype.kind == "M"
    assert fit.predict(dated)["pred_class"].tolist() == list("aba") * 4
    assert fit.predict(dated[1:2])["pred_class"].tolist() == ["b"]


def test_levels_that_could_swap_are_not_matched_by_guess(saved):
    path = saved("day,y\n" + "01/02/2024,a\n02/01/2024,b\n" * 4)
    fit = sv.workflow("y ~ .", sv.svm_linear()).fit(pd.read_csv(path))
    with pytest.raises(sv.DataError, match=r'col_types=\{"day": "text"\}'):
        fit.predict(sv.read_table(path, date_order="mdy"))
    assert (
        fit.predict(sv.read_table(path, col_types={"day": "text"}))["pred_class"].tolist() == list("ab") * 4
    )


def test_a_date_against_the_order_given_is_an_error(read):
    with pytest.raises(sv.FileError, match='row 1 has "13/02/2024"'):
        read(file_of(["13/02/2024", "14/04/2024"]), date_order="mdy")
