"""The entropy explorer's lesson."""

import pandas as pd
import pytest

import diagnostics as dx
from diagnostics.views.charts import chart_spec
from diagnostics.views.sections.entropy import Lesson
from diagnostics.views.sections.entropy_examples import PRESETS


def lesson(p, q):
    unnamed = pd.DataFrame({"outcome": [None] * len(p), "P": p, "Q": q})
    return Lesson.of(unnamed, "bits")


def test_counts_are_rescaled():
    from_counts = lesson([3, 1], [0.5, 0.5])
    assert from_counts.rescaled
    assert from_counts.p.tolist() == [0.75, 0.25]
    assert not lesson([0.75, 0.25], [0.5, 0.5]).rescaled


@pytest.mark.parametrize(("p", "q"), [([], []), ([0, 0], [1, 1]), ([1, 1], [2, -1])])
def test_what_is_no_distribution_is_refused(p, q):
    with pytest.raises(dx.InputError, match="P and Q each need"):
        lesson(p, q)


def test_only_an_outcome_that_happens_can_be_ruled_out():
    assert "'outcome 2' cannot happen" in lesson([1, 1, 0], [1, 0, 0]).headline
    assert lesson([1, 1, 0], [1, 1, 0]).headline.startswith("Q equals P")


def test_the_best_questions_halve_the_odds():
    weather = Lesson.of(PRESETS["Weather against a uniform guess"], "bits")
    assert weather.questions.table().frame.questions.tolist() == [1, 3, 2, 3]
    assert "in 1.75 on average" in weather.questions.caption


def test_a_vocabulary_is_drawn_with_its_areas_intact(random):
    many = lesson(*random.dirichlet([1] * 6000, 2))
    spec = chart_spec(many.surprises.charts[0]())
    bars = pd.DataFrame(max(spec["datasets"].values(), key=len))
    area = ((bars.end - bars.start) * bars.assumed).sum()
    assert area == pytest.approx(dx.cross_entropy(many.p, many.q, unit="bits"))
