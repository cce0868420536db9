"""What the keywords of `read` take."""

import numpy as np
import pandas as pd
import pytest

import diagnostics as dx

PETS = pd.DataFrame(
    {"label": ["cat", "dog"], "p_cat": [0.5, 0.75], "p_dog": [0.5, 0.25], "w1": 1, "w2": 2}
)


def test_names_may_come_as_an_index_or_an_array():
    run = dx.read(PETS, label=PETS.columns[:1], scores=PETS.columns[1:3])
    assert run.losses == pytest.approx(np.log([2, 4]))
    table = pd.DataFrame({"token_id": [2, 0], "nll": [0.5, 1.5]})
    run = dx.read(table, vocabulary=np.array(["a", " b", " c"]))
    assert [run.classes[index] for index in run.labels] == [" c", "a"]


@pytest.mark.parametrize("option", ["weight", "group"])
def test_values_in_place_of_a_name_are_refused(option):
    with pytest.raises(dx.InputError, match=f"{option}= takes a column's name"):
        dx.read(PETS, **{option: PETS.w1})


@pytest.mark.parametrize("option", ["weight", "predicted", "group", "document"])
def test_the_first_of_several_columns_is_not_taken_for_all(option):
    with pytest.raises(dx.InputError, match=f"{option}= takes one column, not 'w1', 'w2'"):
        dx.read(PETS, label="label", scores="p_dog", **{option: "w*"})
