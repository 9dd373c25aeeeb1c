import io
import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

import svmstat as sv
from svmstat.tables.reading import options


@pytest.fixture
def model(svmstat):
    """A model whose class is "high" where x is above 5."""
    Path("train.csv").write_text("x,y\n1,low\n2,low\n8,high\n9,high\n")
    svmstat('fit train.csv "y ~ x" --save m.json')


def test_a_model_saved_from_python_scores_a_file_with_other_names_and_order(svmstat, monkeypatch):
    monkeypatch.setattr(options, "_CELLS_AT_ONCE", 1)
    data = sv.load_data("landsat").set_axis(["Green", "Red", "Near IR", "class"], axis="columns")
    fit = sv.workflow("class ~ .", sv.svm_linear()).fit(data.iloc[::10])
    sv.save(fit, "m.json")
    sv.clean_names(data).iloc[:, ::-1].to_csv("new.csv", sep=";", index=False)
    svmstat("predict m.json new.csv --scores -o out.csv")
    expected = fit.augment(data).iloc[:, 4:].astype({"pred_class": str})
    assert_frame_equal(pd.read_csv("out.csv"), expected)


def test_every_row_gets_a_line_and_unscored_rows_are_counted(svmstat, model):
    Path("new.csv").write_text("id,x\n007,1\n008,NA\n1.50,9\n")
    run = svmstat("predict m.json new.csv --keep ID")
    assert run.out == "id,pred_class\n007,low\n008,\n1.50,high\n"
    assert "1 row of 3" in run.err
    assert "data row 2" in run.err
    assert len(pd.read_csv(io.StringIO(svmstat("predict m.json new.csv").out))) == 3
    records = json.loads(svmstat("predict m.json new.csv --json").out)
    assert records == [{"pred_class": "low"}, {"pred_class": None}, {"pred_class": "high"}]


def test_categories_that_look_like_numbers_in_the_new_file_still_match(svmstat):
    Path("train.csv").write_text("ward,y\n" + "01,no\nA,no\nB,no\n1.50,yes\n" * 3)
    svmstat('fit train.csv "y ~ ward" --save m.json')
    Path("new.csv").write_text("ward\n1.50\n01\n")
    assert svmstat("predict m.json new.csv").out.split() == ["pred_class", "yes", "no"]


def test_text_that_a_spreadsheet_would_run_is_made_inert(svmstat):
    Path("t.csv").write_text("=id,x,y\n@a,1,=1+1\n-5,2,=1+1\n+b,8,-\n-1+2,9,-\n")
    svmstat('fit t.csv "y ~ x" --save m.json')
    command = "predict m.json t.csv --keep =id"
    assert svmstat(command).out.split() == ["'=id,pred_class", "'@a,'=1+1", "-5,'=1+1", "'+b,-", "'-1+2,-"]
    assert "'" not in svmstat(f"{command} --raw-text").out + svmstat(f"{command} --json").out


def test_a_late_error_leaves_the_old_output_whole(svmstat, model, monkeypatch):
    monkeypatch.setattr(options, "_CELLS_AT_ONCE", 1)
    Path("new.csv").write_text("x\n" + "1\n" * 9000 + "oops\n")
    Path("out.csv").write_text("old")
    assert 'row 9,001 has "oops"' in svmstat("predict m.json new.csv -o out.csv", status=1).err
    assert Path("out.csv").read_text() == "old"
    assert not list(Path().glob(".out*"))


@pytest.mark.parametrize("output", ["m.json", "train.csv", "link.csv"])
def test_an_input_is_never_the_output(svmstat, model, output):
    Path("link.csv").symlink_to("train.csv")
    assert "also an input" in svmstat(f"predict m.json train.csv -o {output}", status=1).err


def test_one_column_cannot_stand_in_for_two_predictors(svmstat):
    Path("t.csv").write_text("n,N,y\n1,5,no\n9,7,yes\n")
    svmstat('fit t.csv "y ~ ." --save m.json')
    Path("new.csv").write_text("N,z\n1,2\n")
    assert 'no column "n"' in svmstat("predict m.json new.csv", status=1).err


def test_the_outputs_name_sets_its_format(svmstat, model):
    svmstat("predict m.json train.csv --keep y -o out.tsv")
    assert Path("out.tsv").read_text().startswith("y\tpred_class\nlow\tlow\n")
    assert ".csv" in svmstat("predict m.json train.csv -o out.xlsx", status=1).err


def test_a_file_with_no_rows_gives_an_empty_result(svmstat, model):
    Path("new.csv").write_text("x\n")
    assert svmstat("predict m.json new.csv").out == "pred_class\n"
    assert json.loads(svmstat("predict m.json new.csv --json").out) == []


def test_kept_columns_are_as_written_even_if_they_are_predictors_or_look_missing(svmstat):
    Path("t.csv").write_text("x,on,y\n1,TRUE,low\n2,FALSE,low\n8,TRUE,high\n9,FALSE,high\n")
    svmstat('fit t.csv "y ~ ." --save m.json')
    Path("new.csv").write_text("country;x;on\nNA;1;TRUE\n?;9,50;FALSE\nFR;NA;TRUE\n")
    run = svmstat("predict m.json new.csv --keep country --keep x --keep on")
    assert run.out.split() == [
        "country,x,on,pred_class",
        "NA,1,TRUE,low",
        '?,"9,50",FALSE,high',
        "FR,NA,TRUE,",
    ]


def test_a_long_id_with_gaps_keeps_its_digits(svmstat, model):
    pq.write_table(pa.table({"id": [2**60 + 1, None], "x": [1, 9]}), "new.parquet")
    assert svmstat("predict m.json new.parquet --keep id").out.split()[1:] == [f"{2**60 + 1},low", ",high"]


def test_labels_are_spelled_as_the_model_spells_them(svmstat):
    Path("t.csv").write_text("smokes,y\n" + "Yes,ill\nNo,well\n" * 3)
    svmstat('fit t.csv "y ~ smokes" --save m.json')
    Path("new.csv").write_text("smokes,id\nYes,1\nyes,2\nyes,3\nNO,4\n")
    command = "predict m.json new.csv"
    assert 'row 2 of "smokes" has "yes" where the model has "Yes"' in svmstat(command, status=1).err
    assert svmstat(f"{command} --labels merge").out.split()[1:] == ["ill", "ill", "ill", "well"]
    assert "No prediction for 3 rows" in svmstat(f"{command} --labels keep").err


def test_levels_that_a_file_disguises_still_match(svmstat):
    data = pd.DataFrame({"land": ["NA", " DE"] * 4, "y": ["a", "b"] * 4})
    data = data.assign(
        code=pd.Categorical([1.0, 1.0, 2.5, 2.5] * 2), on=pd.Categorical([True] * 4 + [False] * 4)
    )
    recipe = sv.recipe("y ~ .", data).step_impute_mode("land").step_dummy(sv.all_nominal_predictors())
    sv.save(sv.workflow(recipe, sv.svm_linear()).fit(data), "m.json")
    Path("new.csv").write_text("Land,code,on\nNA,1.0,TRUE\n DE,2.5,false\n")
    assert svmstat("predict m.json new.csv")[1:] == ("pred_class\na\nb\n", "")


@pytest.mark.parametrize(
    "content", ["x,z\n1,0\n,\n9,0\n", "x\n1\n\n9\n", 'x\n1\n""\n9\n\n', "x,z\n1,0\n\n,\n# note\n9,0\n\n"]
)
def test_an_empty_row_gets_an_empty_prediction(svmstat, model, content):
    Path("new.csv").write_text(content)
    assert svmstat("predict m.json new.csv").out == 'pred_class\nlow\n""\nhigh\n'


def test_an_empty_row_of_a_sheet_gets_an_empty_prediction(svmstat, model):
    pd.DataFrame({"x": [1, None, 9], "z": [0, None, 0]}).to_excel("new.xlsx", index=False)
    assert svmstat("predict m.json new.xlsx").out == 'pred_class\nlow\n""\nhigh\n'


@pytest.mark.parametrize(("low", "high"), [("0", "1"), ("-1", "2.5"), ("False", "True"), ("0", "9" * 15)])
def test_a_class_is_spelled_one_way_in_every_chunk(svmstat, monkeypatch, low, high):
    monkeypatch.setattr(options, "_CELLS_AT_ONCE", 1000)
    Path("t.csv").write_text(f"x,y\n1,{low}\n2,{low}\n8,{high}\n9,{high}\n")
    svmstat('fit t.csv "y ~ x" --save m.json')
    Path("new.csv").write_text("x\n" + "1\n9\n" * 2000 + "NA\n")
    assert svmstat("predict m.json new.csv").out.split()[1:] == [low, high] * 2000 + ['""']
    last = svmstat("predict m.json new.csv --json").out.split("{")[-3:]
    assert [one.split()[1].strip("},]") for one in last] == [low.lower(), high.lower(), "null"]


def test_a_model_with_dates_as_categories_scores_its_file_and_keeps_dates_as_written(svmstat):
    Path("t.csv").write_text("day,y\n" + "01/02/2024,a\n02/01/2024,b\n" * 3)
    svmstat('fit t.csv "y ~ ." --col-type day=text --save m.json')
    assert svmstat("predict m.json t.csv --keep day").out.split()[1:3] == ["01/02/2024,a", "02/01/2024,b"]


def test_only_a_real_number_may_start_with_a_bare_sign(svmstat, model):
    Path("new.csv").write_text("id;x\n-1,200.5;1\n-1,2,3;1\n")
    assert svmstat("predict m.json new.csv --keep id").out.split()[1:] == ['"-1,200.5",low', '"\'-1,2,3",low']


def test_a_mistyped_format_is_a_usage_error(svmstat, model):
    assert "arff" in svmstat("predict m.json train.csv --format arf", status=2).err
