import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import d2_log_loss_score, log_loss

import diagnostics as dx
from benchmarks import data
from diagnostics.checks.overview import overview
from diagnostics.checks.rows import RowFilter
from diagnostics.inputs.examples import EXAMPLES
from diagnostics.views.sections.loss_charts import brushed
from tests.helpers import codes, multilabel, pets


def check(labels, p, **options):
    return dx.check_loss(dx.Predictions.from_probabilities(labels, p, **options))


def test_an_infinite_loss_is_explained():
    result = check([1, 0], [0, 0.5])
    assert (result.loss, result.infinite_rows, codes(result)) == (np.inf, 1, ["infinite-loss"])
    assert result.finite_loss == pytest.approx(np.log(2))
    assert result.clipped_loss == pytest.approx(log_loss([1, 0], [0, 0.5]))
    assert result.to_dict()["loss"] == "inf"
    assert check([1, 0], [0, 0.5], weights=[0, 1]).loss == pytest.approx(np.log(2))


def test_skipped_rows_are_counted():
    result = check([1, None, -100, 0], [0.5, 0.5, 0.5, np.nan])
    assert (result.rows, result.skipped_rows, result.verdict) == (1, 3, "fail")
    assert codes(result) == ["missing-scores", "missing-labels"]


def test_tables_match_pandas():
    table = pets()
    result = dx.check_loss(dx.read(table))
    p = table.filter(like="p_").rename(columns=lambda name: name[2:])
    table = table.assign(
        loss=[-np.log(p.at[i, c]) for i, c in table.label.items()], said=p.idxmax(axis=1)
    )
    assert result.d2 == pytest.approx(d2_log_loss_score(table.label, p.sort_index(axis=1)))
    assert dict(zip(result.by_class["class"], result.by_class.loss, strict=True)) == pytest.approx(
        table.groupby("label").loss.mean().to_dict()
    )
    costliest = table[table.label != table.said].groupby(["label", "said"]).loss.sum().idxmax()
    assert tuple(result.confusions.iloc[0][:2]) == costliest
    assert result.worst_rows(5).id.tolist() == table.nlargest(5, "loss").id.tolist()
    assert result.from_grid.median == pytest.approx(table.loss.median(), rel=0.01)
    assert result.from_grid.worst_10_percent_share == pytest.approx(
        table.loss.nlargest(300).sum() / table.loss.sum(), rel=1e-3
    )


def test_multilabel_by_label():
    table = multilabel()
    by_label = dx.check_loss(dx.read(table)).by_class.set_index("class").loss.to_dict()
    assert by_label == pytest.approx(
        {c: log_loss(table[f"label_{c}"], table[f"p_{c}"]) for c in "abcd"}
    )


@pytest.mark.parametrize("log", [True, False])
def test_a_brush_selects_the_rows_of_its_bars(log):
    result = dx.check_loss(dx.read(pets()), unit="bits")
    bars = result.histogram(log=log)
    assert (bars.right + bars.wrong).sum() == 3000
    for first, last in ((0, 4), (5, 30)):
        chosen = brushed(result, log, bars.low[first] * 1.001, bars.high[last] * 0.999)
        assert result.select(chosen).matched == (bars.right + bars.wrong)[first : last + 1].sum()
    assert set(result.select(RowFilter(labels=(1,))).table.label) == {"dog"}


def test_the_interval_covers_the_true_loss(random):
    labels, logits = data.binary(random, 400 * 500)
    truth = dx.sample_losses(labels, logits=logits).mean()
    samples = zip(labels.reshape(400, -1), expit(logits).reshape(400, -1), strict=True)
    covered = [low < truth < high for low, high in (check(y, p).interval for y, p in samples)]
    assert 0.92 < np.mean(covered) < 0.98


@pytest.mark.parametrize("classes", [2, 10, 60])
def test_planted_faults_are_named(random, classes):
    labels, p = data.separated(random, 3000, classes, 4)
    assert codes(dx.check_loss(dx.Predictions.from_logits(labels, p)))[0] == "softmax-twice"
    assert codes(check(labels, softmax(p, axis=1)))[0] == "softmax-twice"
    assert codes(check(random.permutation(labels), p)) == ["rows-misaligned", "worse-than-prior"]
    assert codes(check(labels, np.tile(p[0], (3000, 1))))[0] == "constant-output"
    shifted = check((labels + 1) % classes, p)
    assert codes(shifted) == ["classes-permuted", "worse-than-prior"]
    assert shifted.class_mapping["1"] == "0"


def test_two_swapped_classes_and_a_second_sigmoid(random):
    labels, p = data.separated(random, 3000, 10, 4)
    assert check(labels, p[:, [0, 1, 5, 3, 4, 2, 6, 7, 8, 9]]).class_mapping == {"2": "5", "5": "2"}
    labels, logits = data.binary(random, 500, 3)
    assert codes(check(labels, expit(expit(logits))))[0] == "sigmoid-twice"


@pytest.mark.parametrize("classes", [2, 3, 10, 200])
def test_sound_models_raise_no_cause(random, classes):
    for rows in (10, 40, 300, 3000):
        for spread in (1.5, 3, 8):
            assert codes(
                dx.check_loss(
                    dx.Predictions.from_logits(*data.calibrated(random, rows, classes, spread))
                )
            ) in ([], ["no-skill"])


def test_the_examples_show_what_they_promise():
    summaries = [overview(dx.read(example.table())) for example in EXAMPLES]
    assert [s.trained for s in summaries] == [example.trained for example in EXAMPLES]
    assert [codes(s)[:1] for s in summaries] == [[], ["overconfident"], [], ["too-confident"]]
    assert [next(iter(s.results)) for s in summaries] == ["loss", "loss", "init", "init"]


def test_faults_are_named_in_mediocre_models_too(random):
    labels, z = data.calibrated(random, 2000, 10, 1.5)
    assert codes(check(labels, np.roll(softmax(z, axis=1), 1, axis=1)))[0] == "classes-permuted"
    assert codes(check(labels, softmax(softmax(z, axis=1), axis=1)))[0] == "softmax-twice"
