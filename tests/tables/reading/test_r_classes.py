"""Each R class is read as R's own values, or refused by name."""

import pandas as pd
import pytest

import svmstat as sv

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def column_from_r(r_session, tmp_path):
    def read(code, **options):
        path = tmp_path / "rows.rds"
        r_session.evaluate(
            f"rows <- data.frame(n = 1:3); rows$x <- {code}; saveRDS(rows, path)", path=str(path)
        )
        return sv.read_table(path, **options).iloc[:, -1]

    return read


def listed(column):
    return column.astype(object).where(column.notna(), None).tolist()


BITS = "readBin(as.raw(c(2, rep(0, 7), rep(0, 7), 128, 1, rep(0, 6), 16)), 'double', 3, endian = 'little')"
SPSS = "class = c('haven_labelled_spss', 'haven_labelled', 'vctrs_vctr', 'double')"


@pytest.mark.parametrize(
    ("code", "values"),
    [
        (f"structure({BITS}, class = 'integer64')", [2, None, 2**60 + 1]),
        (f"structure(c(30, 99, -5), na_values = 99, na_range = c(-9, -1), {SPSS})", [30, None, None]),
        (
            f"structure(c(2, 99, 1), labels = c(no = 1, yes = 2, lost = 99), na_values = 99, {SPSS})",
            ["yes", None, "no"],
        ),
        ("scale(c(1, 2, 3))", [-1, 0, 1]),
        ("addNA(factor(c('a', NA, 'NA')))", ["a", "<NA>", "NA"]),
        ("I(c(a = 1.5, b = NA, c = 3))", [1.5, None, 3]),
        ("as.character(c(0.1 + 0.2, 1e5, NA))", ["0.3", "1e+05", None]),
        ("as.character(c(1L, 20L, NA))", ["1", "20", None]),
        ("as.difftime(c(1, 2.5, NA), units = 'days')", [1, 2.5, None]),
        (
            "as.Date(c('1500-03-01', NA, '2024-02-29'))",
            [pd.Timestamp("1500-03-01"), None, pd.Timestamp("2024-02-29")],
        ),
        ("iconv(c('niño', 'a', NA), 'UTF-8', 'latin1')", ["niño", "a", None]),
    ],
)
def test_a_column_has_rs_values(column_from_r, code, values):
    assert listed(column_from_r(code)) == values


def test_a_time_keeps_its_zone_and_so_its_day(column_from_r):
    written = ["2024-01-05 23:30:00", "2024-07-05 23:30:00", "2024-07-06 00:30:00"]
    column = column_from_r(f"as.POSIXct(c{tuple(written)}, tz = 'America/New_York')")
    assert column.dt.strftime("%F %T").tolist() == written


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("structure(c(1, 2, 3), class = 'yearmon')", "yearmon"),
        ("matrix(1:6, 3)", "matrix"),
        ("list(1, 'a', NULL)", "list"),
        ("data.frame(a = 1:3)", "data.frame"),
        ("1i * 1:3", "complex"),
    ],
)
def test_an_unknown_class_is_refused_by_name_and_can_be_left_out(column_from_r, code, name):
    with pytest.raises(sv.FileError, match=f'"x" has the R class .*{name}'):
        column_from_r(code)
    assert column_from_r(code, columns=["n"]).tolist() == [1, 2, 3]


def test_a_repeated_name_loses_no_column(r_session, tmp_path):
    r_session.evaluate(
        "saveRDS(cbind(data.frame(a = 1), data.frame(a = 2)), path)", path=str(tmp_path / "t.rds")
    )
    with pytest.warns(sv.DataWarning, match='repeats the name "a"'):
        assert sv.read_table(tmp_path / "t.rds").to_dict("list") == {"a": [1], "a_2": [2]}


def test_a_workspace_may_hold_anything_else(r_session, tmp_path):
    r_session.evaluate(
        """local({
          plain <- function(x) x + 1; compiled <- compiler::cmpfun(plain); model <- lm(mpg ~ wt, mtcars)
          rows <- data.table::as.data.table(iris); place <- new.env(); nothing <- NULL
          environment(plain) <- environment(compiled) <- attr(model$terms, ".Environment") <- globalenv()
          save(plain, compiled, nothing, rows, model, place, file = path)
        })""",
        path=str(tmp_path / "all.RData"),
    )
    assert sv.read_table(tmp_path / "all.RData").iloc[0].tolist() == [5.1, 3.5, 1.4, 0.2, "setosa"]
