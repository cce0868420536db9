from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import diagnostics as dx
from benchmarks import data
from benchmarks.calibration_rates import GROUPINGS, grouped, share_flagged
from diagnostics import limits
from diagnostics.inputs.formats import source
from tests.helpers import assert_same


@pytest.mark.parametrize("grouping", GROUPINGS)
def test_groups_raise_no_false_alarms(random, grouping):
    assert share_flagged(partial(grouped, random, grouping, 30), runs=20) <= 0.1


def test_copies_of_rows_are_no_new_evidence(random):
    labels, z = data.calibrated(random, 800, 3)
    copies = np.repeat(np.arange(800), 10)
    once = dx.check_calibration(dx.Predictions.from_logits(labels, 1.2 * z))
    run = dx.Predictions.from_logits(labels[copies], 1.2 * z[copies], group=copies)
    often = dx.check_calibration(run)

    assert often.design_effect == pytest.approx(10, rel=0.01)
    assert often.ece_floor == pytest.approx(once.ece_floor, rel=0.05)
    assert often.spiegelhalter_z == pytest.approx(once.spiegelhalter_z, rel=0.01)
    assert often.kuiper.statistic == pytest.approx(once.kuiper.statistic, rel=0.01)
    assert often.cost == pytest.approx(once.cost, rel=0.01)
    p_values = [result.by_class.sort_index().p_value.tolist() for result in (once, often)]
    assert p_values[1] == pytest.approx(p_values[0], abs=0.02)
    bands = [result.diagram().band for result in (once, often)]
    widths = [(band.high - band.low).median() for band in bands]
    assert widths[1] == pytest.approx(widths[0], rel=0.15)


def test_a_fault_of_the_whole_model_is_not_taken_for_something_shared(random):
    labels, z = data.binary(random, 5000)
    hospital = np.argsort(np.argsort(z + random.normal(size=5000))) // 500  # unlike patients
    alone = dx.check_calibration(dx.Predictions.from_logits(labels, 1.3 * z + 0.4))
    result = dx.check_calibration(dx.Predictions.from_logits(labels, 1.3 * z + 0.4, group=hospital))
    assert result.design_effect == 1
    assert result.verdict_p_value == alone.verdict_p_value


def test_a_shared_offset_widens_a_test_more_than_one_bin(random):
    result = dx.check_calibration(grouped(random, "a shared offset", 15))
    sharing = result.evidence.of_target.sharing
    assert sharing.effect[0] > 2 * sharing.in_bins[0]


@pytest.mark.parametrize(("grouping", "groups"), [("nothing shared", 4), ("identical rows", 40)])
def test_too_few_groups_cannot_tell(random, grouping, groups):
    result = dx.check_calibration(grouped(random, grouping, groups))
    assert result.tone == "note"
    assert result.headline.startswith("Too few groups")


def test_a_stream_finds_the_same_groups_and_the_same_shift(random, tmp_path, monkeypatch):
    labels, z = data.calibrated(random, 2000, 3)
    patient = random.integers(0, 2000, 40_000)
    table = pd.DataFrame(softmax(z.astype(float) + np.array([0, 0, 1]), axis=1)).add_prefix("p_")
    path = tmp_path / "visits.parquet"
    table = table.assign(label=labels, patient=range(2000)).iloc[patient]
    table.to_parquet(path, index=False, row_group_size=9000)
    whole = dx.check_calibration(dx.read(path, group="patient"))
    monkeypatch.setattr(limits, "STREAM_ABOVE_BYTES", 0)
    monkeypatch.setattr(source, "PIECE_BYTES", 2**18)
    streamed = dx.check_calibration(dx.read(path, group="patient"))

    assert not streamed.in_memory
    assert whole.design_effect > 15
    assert streamed.design_effect == pytest.approx(whole.design_effect, rel=0.02)
    assert whole.prior_shift.bias["2"] == pytest.approx(-1, abs=0.25)
    assert_same(vars(streamed.prior_shift), vars(whole.prior_shift))
