import numpy as np
import pytest

import svmstat as sv
from svmstat.tables.levels import event_index, sort_levels


def test_text_sorts_as_in_an_english_locale_and_numbers_by_value():
    assert sort_levels(["B", "b", "A", "a", "9", "10", "_z"]) == ["_z", "10", "9", "a", "A", "b", "B"]
    assert sort_levels([10, 9, 2.5]) == [2.5, 9, 10]


def test_the_order_is_that_of_live_r(r_session):
    rng = np.random.default_rng(1)
    alphabet = list("aAbBeEzZéÉèñöÖßøç019 _-.,:/()&%+<=$'αЖж中")
    words = sorted({"".join(rng.choice(alphabet, rng.integers(1, 5))) for _ in range(1500)})
    in_r = r_session.evaluate('{icuSetCollate(locale = "en_US"); sort(words)}', words=np.array(words))
    assert sort_levels(words) == list(in_r)


@pytest.mark.parametrize(
    ("classes", "event"),
    [
        ((0, 1), 1),
        ((-1, 1), 1),
        ((False, True), True),
        (("no", "Yes"), "Yes"),
        (("yes", "no"), "yes"),
        (("a", "b"), "a"),
    ],
)
def test_the_default_event(classes, event):
    assert classes[event_index(classes)] == event


def test_a_named_event_must_be_a_class():
    assert event_index((0, 1), "0") == 0
    with pytest.raises(sv.ArgumentError, match='Did you mean "benign"'):
        event_index(("benign", "malignant"), "Benign")
