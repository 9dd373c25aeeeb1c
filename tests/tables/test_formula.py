import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import svmstat as sv
from svmstat.tables.formula import MAX_FORMULA_LENGTH, backtick, parse_formula

COLUMNS = ["class", "Sepal.Length", "a b", "cost $10-$20", "id"]


@pytest.mark.parametrize(
    ("text", "outcome", "predictors"),
    [
        ("class ~ Sepal.Length + a b", "class", ("Sepal.Length", "a b")),
        ("class~.-id", "class", ("Sepal.Length", "a b", "cost $10-$20")),
        ("`a b` ~ id +\n `cost $10-$20` + id", "a b", ("id", "cost $10-$20")),
        ("~ id + class", None, ("id", "class")),
    ],
)
def test_terms_keep_the_order_in_which_they_are_written(text, outcome, predictors):
    assert parse_formula(text, COLUMNS) == (outcome, predictors)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("class ~ sepal.lenght", 'Did you mean "Sepal.Length"'),
        ("class ~ cost $10-$20", r"Write it as `cost \$10-\$20`"),
        ("class ~ log(id)", "step_log"),
        ("class ~ __import__('os')", "evaluate nothing"),
        ("class ~ class + id", "both sides"),
        ("class ~ id - id", "no predictors"),
        ("class + id ~ a b", "one outcome"),
        ("class", "one outcome"),
        ("class ~ id +", "ends where"),
        ("class ~ `id", "unexpected"),
        ("", "ends where"),
    ],
)
def test_a_bad_formula_says_what_is_wrong(text, message):
    with pytest.raises(sv.SvmstatError, match=message):
        parse_formula(text, COLUMNS)


def test_an_overlong_formula_is_refused():
    with pytest.raises(sv.LimitError):
        parse_formula("class ~ " + "id+" * MAX_FORMULA_LENGTH, COLUMNS)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.text(st.sampled_from("ab. `\\~+-é1\n")), min_size=2, max_size=4, unique=True))
def test_any_name_survives_backticks(names):
    text = f"{backtick(names[0])} ~ {' + '.join(map(backtick, names[1:]))}"
    assert parse_formula(text, names) == (names[0], tuple(names[1:]))
